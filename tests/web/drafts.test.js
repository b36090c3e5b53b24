import { expect, test } from "./fixtures.js";
import { PROJECT } from "./stage.js";

test("S1 to S4: New task, +, default presets and the one draft; search", async ({ user, stage, page }) => {
  await stage.sh("mkdir ../other");
  await stage.mework("preset", "add", "bold", "security=full");
  await stage.mework("open", "--no-browser", "devbox:other");
  await user.open(PROJECT);
  const level = (name) => expect(user.button(`Security level: ${name}`)).toBeVisible();
  const title = page.getByRole("heading", { level: 1 });
  await expect(user.timeline.getByRole("article").first()).toContainText("System prompt");

  await user.choose("Security level", "Accept edits");
  await user.message.fill("half a thought");
  await user.click("New conversation in other");
  await expect(title).toHaveText("other / New task");
  await page.keyboard.press("Alt+N");
  await expect(user.message).toHaveValue("half a thought");
  await level("Accept edits");
  await expect(user.sidebar.getByRole("link", { name: "Draft" })).toHaveCount(1);
  await user.turn("about apples");

  await user.click("New conversation in other");
  await expect(title).toHaveText("other / New task");
  await level("Accept edits");
  await user.turn("about pears");

  await user.click("New task");
  await expect(title).toHaveText("other / New task");
  await level("Manual");
  await user.turn("about plums");

  await user.click("More for project");
  await user.pick("Default conversation preset", "bold");
  await expect.poll(() => stage.mework("project")).toContain("bold");
  await user.click("New conversation in project");
  await expect(title).toHaveText("project / New task");
  await level("Full access");

  await page.keyboard.press("Alt+Shift+ArrowUp");
  await expect(title).toHaveText("other / about apples");
  await page.keyboard.press("Control+K");
  await page.keyboard.type("done with about PEARS");
  await expect(user.sidebar.getByRole("link")).toHaveText([/^about pears/]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(title).toHaveText("other / about pears");
  await user.click("More for this conversation");
  await user.pick("Delete");
  await user.click("Delete", user.dialog);
  await expect(title).toHaveText("project / New task");

  await user.click("Open a folder");
  await page.getByRole("textbox", { name: "Host" }).fill("devbox:other");
  await page.keyboard.press("Enter");
  await expect(title).toHaveText("other / New task");
});

test("S5, S6 and R8: the timeline is edited, branched and forked by right-click", async ({ user, page }) => {
  await user.open();
  await user.turn("one");
  await user.turn("two");
  const on = async (text, ...items) => {
    await user.entry(text).click({ button: "right" });
    await user.pick(...items);
  };
  const save = async (fields) => {
    for (const [label, text] of Object.entries(fields))
      await user.dialog.getByRole("textbox", { name: label, exact: true }).fill(text);
    await user.click("Save");
    await expect(page.getByRole("dialog")).toHaveCount(0);
  };
  await on("Done with one.", "Edit");
  await save({ Text: "Reworded." });
  await on("Reworded.", "Insert above", "Tool call");
  await user.inspect("message-editor");
  await save({ Tool: "read", "Arguments, as JSON": '{"path": "a.txt"}', Result: "by hand" });
  await on("Reworded.", "Insert below", "System prompt");
  await save({ Text: "Be brief." });
  await user.entry("Done with two.").click({ button: "right" });
  await user.inspect("entry-menu");
  await user.pick("Delete");
  await user.click("Delete", user.dialog);
  await expect(user.entry("Done with two.")).toHaveCount(0);

  const { body, results } = await user.turn("three");
  expect(results).toEqual(["by hand"]);
  expect(JSON.stringify(body.messages)).toMatch(/"one".*by hand.*Reworded.*Be brief.*two.*three/);
  expect(JSON.stringify(body.messages)).not.toContain("Done with");

  const title = page.getByRole("heading", { level: 1 });
  await on("Reworded.", "Fork");
  await expect(title).toContainText("one (fork)");
  await expect(user.timeline.getByRole("article").last()).toHaveText("Reworded.");
  await user.settings("Tools");
  await expect(user.row("grep")).toContainText("invalidates the cache");
  await user.closeDialog();

  await page.goBack();
  await on("three", "Branch from this message");
  await expect(title).toContainText("one (branch)");
  await expect(user.message).toHaveValue("three");
  await expect(user.timeline.getByRole("article").last()).toHaveText("two");
  await user.settings("Tools");
  await expect(user.row("grep")).not.toContainText("invalidates the cache");
});
