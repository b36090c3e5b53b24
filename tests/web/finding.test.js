// Working with files, and finding one's way to a file or a message.

import { readFileSync } from "node:fs";
import { expect, test } from "./fixtures.js";
import { call, say } from "./stage.js";

test("files are made, renamed with their unsaved text, moved, uploaded, downloaded, deleted and brought back", async ({
  user,
  stage,
  page,
}) => {
  const choose = async (name, action) => {
    await user.button(name).click({ button: "right" });
    await user.pick(action);
  };
  const answer = async (text) => {
    await user.dialog.getByRole("textbox").fill(text);
    await user.dialog.locator("[type=submit]").click();
  };
  const upload = async (buffer) => {
    const chooser = page.waitForEvent("filechooser");
    await user.click("Upload");
    await (await chooser).setFiles({ name: "logo.bin", mimeType: "application/octet-stream", buffer });
  };
  await stage.sh("echo one >a.txt; echo other >b.txt");
  await user.open();
  await page.keyboard.press("Alt+1");
  await user.click("New folder");
  await answer("docs");
  await user.click("b.txt");
  await user.click("a.txt");
  await page.getByRole("textbox", { name: "a.txt" }).press("Control+End");
  await page.keyboard.insertText("two\n");
  await choose("a.txt", "Rename");
  await answer("b.txt");
  await expect(user.dialog.getByRole("alert")).toContainText("exists already");
  await answer("c.txt");
  await choose("c.txt", "Move");
  await answer("~/shared");
  await expect(user.dialog.getByRole("alert")).toContainText("inside the workspace");
  await answer("docs");
  await expect(user.panel.locator(".editor > header")).toContainText("docs/c.txt");
  await user.click("Show b.txt");
  await user.inspect("tabs");
  await user.click("Close c.txt");
  await user.click("Cancel");
  await user.click("Show c.txt, not saved");
  await user.click("Save");
  await expect.poll(() => stage.sh("cat docs/c.txt b.txt")).toBe("one\ntwo\nother\n");

  const bytes = Buffer.from([0xef, 0xbb, 0xbf, 0, 13, 10, 255]);
  await upload(Buffer.from("old"));
  await expect(user.button("logo.bin")).toBeVisible();
  await upload(bytes);
  await user.click("Replace");
  await expect.poll(() => stage.sh("cat logo.bin 2>&1 || :", { encoding: "buffer" })).toEqual(bytes);
  const download = page.waitForEvent("download");
  await choose("logo.bin", "Download");
  expect(readFileSync(await (await download).path())).toEqual(bytes);

  await choose("docs", "Delete");
  await expect(user.button("Show c.txt")).toHaveCount(0);
  await user.panel.getByRole("button", { name: "Set aside for 30 days (2)" }).click();
  await user.click("Bring back docs");
  await expect.poll(() => stage.sh("cat docs/c.txt 2>&1 || :")).toBe("one\ntwo\n");
});

test("a name, a text and a reply's path:line each open the editor, and a search opens at its match", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir -p src/deep; seq -f 'line %g' 200 >src/deep/main.rs; echo 'an École' >notes.md");
  const line = page.locator(".cm-activeLine");
  await user.open();
  await page.keyboard.press("Alt+p");
  await page.keyboard.type("main:150");
  await page.keyboard.press("Enter");
  await expect(line).toHaveText("line 150");
  await page.keyboard.press("Control+Shift+f");
  await page.keyboard.type("école");
  await user.panel.getByRole("button", { name: "an École" }).click();
  await expect(line).toHaveText("an École");
  await user.inspect("search-in-files");

  const reads = { calls: [...call("read", { path: "notes.md" }).calls, ...call("grep", { pattern: "École" }).calls] };
  await stage.replies(
    reads,
    say("At the **École** `normale`: see src/deep/main.rs:42, `main.rs:7:3` or example.com:8080. 请看配置。"),
  );
  await user.send("where?");
  await user.click("src/deep/main.rs:42");
  await expect(line).toHaveText("line 42");
  await user.click("main.rs:7:3");
  await expect(line).toHaveText("line 7");
  await expect(user.timeline.locator(".place")).toHaveCount(2);
  await user.timeline.getByRole("button", { name: "2 reads and searches" }).click();
  await expect(user.entry("grep")).toBeVisible();
  await user.inspect("reads-and-places");

  await user.turn("go on", { text: ["", ""].fill("Filler.\n\n".repeat(80)).join("A zebra.\n\n"), ...call("ls", {}) });
  await user.startNew();
  const search = user.sidebar.getByRole("searchbox");
  await search.fill("配置");
  await expect(user.sidebar.locator("mark")).toHaveText("配置");
  await search.fill("école normale");
  await expect(user.sidebar.locator("mark")).toHaveText("École");
  await user.sidebar.locator("mark").click();
  await expect(user.entry("At the École")).toBeInViewport();
  await user.inspect("search-match");
  await search.fill("zebra");
  await user.sidebar.locator("mark", { hasText: "zebra" }).click();
  await expect(user.timeline.getByText("A zebra.")).toBeInViewport();
});
