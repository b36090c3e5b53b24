import { expect, test } from "./fixtures.js";
import { bash, PROJECT, say } from "./stage.js";

test("a conversation moves in mid-turn after the user trusts the host, and the page follows it there and back", async ({
  user,
  stage,
  page,
}) => {
  await stage.order("installMework");
  await user.open();
  await stage.replies(bash("touch made"));
  await user.send("make it");
  await expect(page.getByRole("region", { name: "Approval" })).toBeVisible();

  await user.click("Move to a host");
  await expect(page.getByRole("combobox", { name: "Host" })).toHaveValue("devbox");
  await user.inspect("move");
  await user.click("Move");
  await expect(page.getByRole("dialog", { name: /^Trust SSH: devbox/ })).toContainText("Keys stay in its memory");
  await user.click("Trust");
  await expect(page.getByRole("main").getByText("Runs on devbox")).toBeVisible();
  await expect(page.getByRole("img", { name: "Runs on devbox" })).toBeVisible();
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await user.inspect("moved");

  await stage.replies(say("Made over there."));
  await user.click("Allow once");
  await expect(user.timeline).toContainText("Made over there.");
  await stage.order("killHostController");
  await expect.poll(() => stage.sh("pgrep -cf '[m]ework controller$' || :")).toBe("1\n");
  await user.turn("again");
  await page.reload();
  await user.click("Move back to this machine");
  await user.click("Move");
  await expect(page.getByText("Runs on devbox")).toHaveCount(0);
  await expect(page.getByRole("img", { name: "Runs on devbox" })).toHaveCount(0);
  await user.turn("and here");
});

test("a page that is opened on a host begins its conversations there", async ({ user, stage, page }) => {
  await stage.order("installMework");
  stage.append(".mework/config.toml", "[hosts.devbox]\ncontroller = true\n");
  await user.open("--on", "devbox", PROJECT);
  await user.turn("hello");
  await expect(page.getByRole("main").getByText("Runs on devbox")).toBeVisible();
  expect((await stage.json("conversation", "list"))[0].on).toBe("devbox");
});

test("a conversation on a host that is down says so, and opens when the link is back", async ({
  user,
  stage,
  page,
}) => {
  await stage.order("installMework");
  stage.append(".mework/config.toml", "[hosts.devbox]\ncontroller = true\n");
  await user.open();
  await user.turn("hello");
  const [{ id }] = await stage.json("conversation", "list");
  await stage.mework("conversation", "move", id, "devbox");
  await expect(page.getByRole("main").getByText("Runs on devbox")).toBeVisible();
  await stage.order("linkDown");
  await expect(page.getByText("Last seen on devbox")).toBeVisible();
  await user.inspect("last-seen");
  await page.reload();
  await expect(page.getByText("It runs on devbox, and opens when that can be reached.")).toBeVisible();
  await user.inspect("unreachable");
  await stage.order("linkUp");
  await expect(user.timeline).toContainText("hello");
  await expect(page.getByRole("main").getByText("Runs on devbox")).toBeVisible();
});
