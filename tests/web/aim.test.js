// An action reaches what the user saw, and nothing else.

import { expect, test } from "./fixtures.js";
import { bash, PROJECT, say } from "./stage.js";

test("a second click neither approves the next call, stops the turn nor deletes the next message", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir kept");
  await user.open();
  await stage.replies({ calls: [...bash("touch first").calls, ...bash("rm -r kept").calls] });
  await user.message.fill("tidy up");
  await user.clickTwice(user.button("Send"), () => user.button("Stop").waitFor());
  const card = page.getByRole("region", { name: "Approval" });
  await expect(card).toContainText("touch first");

  for (const text of ["one", "two", "three"]) await user.send(text);
  const queued = page.getByRole("region", { name: "Queue" }).getByRole("listitem");
  await expect(queued).toHaveCount(3);
  await user.clickTwice(user.button("Delete", queued.last()), () => expect(queued).toHaveCount(2));
  await user.click("Edit", queued.last());
  await user.dialog.getByLabel("Text").fill("two, amended");
  await user.click("Save");
  await expect(queued).toHaveText([/one/, /two, amended/]);

  // The page clicks by itself as soon as the next card is there, which no machine is too slow for.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(".card")?.textContent.includes("rm -r")) return;
      observer.disconnect();
      const click = new MouseEvent("click", { detail: 1, bubbles: true, cancelable: true });
      document.querySelector(".card .primary").dispatchEvent(click);
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await user.clickTwice(user.button("Allow once"), () => expect(card).toContainText("rm -r kept"));
  await stage.replies(say("Fine."), say("Had one."), say("Had two."));
  await user.click("Deny");
  await expect(user.timeline).toContainText("Had two.");
  expect(await stage.sh("ls")).toBe("first\nkept\n");
  expect(JSON.stringify(await stage.lastRequest())).toMatch(/"one".*"two, amended"/);
  await expect(user.entry("rm -r kept")).toContainText("Denied");
  await expect(user.entry("rm -r kept")).not.toContainText("Failed");
  await expect(user.entry("rm -r kept")).not.toContainText("SSH: devbox");
});

test("a dialog stays with its conversation through Back and a deletion, and Esc asks before it drops text", async ({
  user,
  stage,
  page,
}) => {
  const edit = async (text, replacement) => {
    await user.entry(text).click({ button: "right" });
    await user.pick("Edit");
    await user.dialog.getByLabel("Text").fill(replacement);
  };
  await user.open();
  await user.turn("apples");
  const first = user.shown;
  await user.startNew();
  await user.turn("bananas");
  const second = user.shown;
  await edit("bananas", "cherries");
  await page.keyboard.press("Escape");
  await user.click("Cancel", page.getByRole("dialog", { name: "Discard the changes?" }));
  await page.goBack();
  await expect(page.locator(".timeline")).toContainText("apples");
  await user.click("Save");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect(await stage.mework("conversation", "show", second)).toContain("cherries");

  await user.settings("Agent roles");
  await user.click("Add a role");
  await user.dialog.getByLabel("Name").fill("critic");
  await page.goForward();
  await expect(page.locator(".dialog")).toHaveCount(1);
  await page.keyboard.press("Escape");
  await user.click("Cancel", page.getByRole("dialog", { name: "Discard the changes?" }));
  await user.click("Save");
  await expect(page.locator(".dialog")).toHaveCount(0);
  const roles = async (id) => JSON.stringify((await stage.json("conversation", "show", id)).settings.roles);
  expect(await roles(first)).toContain("critic");
  expect(await roles(second)).not.toContain("critic");

  await edit("cherries", "dates");
  await stage.mework("conversation", "delete", second, "--yes");
  await expect(page.locator(".timeline")).toContainText("apples");
  await user.click("Save");
  await expect(user.dialog.getByRole("alert")).toHaveText("That conversation no longer exists.");
  await expect(user.dialog.getByLabel("Text")).toHaveValue("dates");
  expect(await stage.mework("conversation", "show", first)).not.toMatch(/cherries|dates/);
});

test("a second folder gets a second worker, and New task stays in the user's project", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir ../shop ../depot");
  await stage.mework("worker", "add", "shop", "-w", "devbox:shop");
  await user.open();
  await user.turn("mine");
  await page.keyboard.press("Alt+b");
  await user.click("Dispatch a task");
  await user.dialog.getByLabel("Task", { exact: true }).fill("Count the stock");
  await user.dialog.getByLabel("Worker", { exact: true }).fill("shop");
  await user.click("One more folder, with a worker of its own");
  await user.dialog.getByLabel("Folder 2").fill("devbox:depot");
  await user.click("Dispatch");
  await expect(page.getByRole("main").getByRole("listitem")).toHaveCount(2);
  const workers = await stage.json("worker", "list");
  expect(workers.map(({ name, workspace }) => `${name} ${workspace.path}`)).toEqual([
    "shop /home/tester/shop",
    "shop-2 /home/tester/depot",
  ]);
  await user.startNew();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("project / New task");
});

test("a provider's name, key, price and default stay its own", async ({ user, stage, page }) => {
  const add = async (name, address) => {
    await user.dialog.getByRole("tab", { name: "Add a provider" }).click();
    await user.dialog.getByLabel("Name").fill(name);
    await user.dialog.getByLabel("Base URL").fill(address);
    await user.click("Add");
  };
  const address = stage.read(".mework/config.toml").match(/base_url = "(.*)"/)[1];
  await user.open(PROJECT);
  await user.click("Models and providers");
  await add("lab", `${address}/elsewhere`);
  await expect(user.dialog.getByRole("alert")).toContainText("There is a provider called lab already");
  expect(stage.read(".mework/config.toml")).not.toContain("elsewhere");

  for (const [name, key] of [
    ["智谱", "key-of-the-first"],
    ["通义", "key-of-the-second"],
  ]) {
    await add(name, address);
    await user.dialog.getByLabel("Keep the key").selectOption("memory");
    await user.dialog.getByLabel("API key").fill(key);
    await user.click("Save the key");
    await expect(user.dialog).toContainText("From $");
    await user.dialog.getByLabel("A model's id").fill("m");
    await user.click("Add");
    await expect(user.button("Test m")).toBeVisible();
  }
  await user.click("Properties of m");
  await user.dialog.getByLabel("Input").fill("3");
  await user.click("Save");
  await expect(user.dialog.getByRole("alert")).toContainText("Give both the input and the output price");
  await user.click("Cancel");
  await user.closeDialog();
  await user.choose("Model", "智谱/m");
  expect((await user.turn("hello")).key).toBe("Bearer key-of-the-first");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a key waits for the list of what was typed, and Alt+B stays in a terminal, whose × asks", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("touch config.toml cargo.lock");
  await user.open();
  await user.message.fill("请看@c");
  await expect(page.getByRole("option")).toHaveText([/cargo.lock/, /config.toml/]);
  await stage.order("delayLink", 300);
  await page.keyboard.type("onf");
  await page.keyboard.press("Enter");
  await expect(user.message).toHaveValue("请看@config.toml ");
  await stage.order("delayLink", 0);

  await user.click("Terminal");
  const screen = page.locator(".screen:visible .xterm-rows");
  await expect(screen).toContainText("tester@");
  await page.keyboard.insertText("sleep 4321");
  await page.keyboard.press("Alt+b");
  await page.keyboard.insertText("5");
  await page.keyboard.press("Enter");
  const sleeps = () => stage.sh("pgrep -ax sleep | cut -d' ' -f3");
  await expect.poll(sleeps).toBe("54321\n");
  await user.click("Close terminal 1");
  await user.click("Cancel");
  expect(await sleeps()).toBe("54321\n");
  await user.click("Close terminal 1");
  await user.click("End it");
  await expect.poll(sleeps).toBe("");
});
