import { expect, test } from "./fixtures.js";
import { bash, say, write } from "./stage.js";

test("Files follows the disk, and the editor keeps line ends and refuses to overwrite a newer file", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir src; printf '\\357\\273\\277fn main() {}\\r\\n' >src/main.rs; printf 'a\\0b' >blob");
  await user.open();
  await page.keyboard.press("Alt+1");
  await user.click("blob");
  await expect(user.panel).toContainText("not UTF-8 text");
  await user.click("src");
  await user.click("main.rs");
  await stage.sh("touch src/new.rs");
  await expect(user.button("new.rs")).toBeVisible();

  const editor = page.getByRole("textbox", { name: "main.rs" });
  const type = async (text) => {
    await editor.press("Control+End");
    await page.keyboard.insertText(text);
  };
  await type("// mine\n");
  await editor.press("Control+s");
  await expect.poll(() => stage.sh("cat src/main.rs")).toBe("\ufefffn main() {}\r\n// mine\r\n");
  await stage.sh("echo '// theirs' >src/main.rs");
  await expect(editor).toHaveText("// theirs");

  await type("// mine again");
  await stage.sh("echo '// newer' >src/main.rs");
  await expect(user.panel.getByRole("alert")).toContainText("has changed on disk");
  await user.click("Save");
  await expect(user.button("Save")).toBeEnabled();
  await user.inspect("files");
  expect(await stage.sh("cat src/main.rs")).toBe("// newer\n");
  await user.click("Overwrite");
  await expect.poll(() => stage.sh("cat src/main.rs")).toBe("// theirs\n// mine again");

  await user.click("New file");
  await page.getByLabel("Name").fill("blob");
  await page.keyboard.press("Enter");
  await expect(user.dialog.getByRole("alert")).toContainText("exists already");
  await page.getByLabel("Name").fill("docs/a.md");
  await page.keyboard.press("Enter");
  await expect(user.button("docs")).toBeVisible();
});

test("Changes shows a turn or the workspace, sends comments, and undoes and redoes a file or a turn", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh(
    "git init -q; seq 3 >old.txt; seq 2 >gone.txt; git add .; git -c user.name=t -c user.email=t@t commit -qm all; echo mine >by-hand.txt",
  );
  await user.open();
  await user.choose("Security level", "Full access");
  await user.turn("one", write("new.txt", "fresh\n"), bash("sed -i s/2/two/ old.txt; rm gone.txt"));
  await user.click("Review the changed files (3)");
  const files = user.panel.locator(".changed-file .mono");
  await expect(files).toHaveText(["gone.txt", "new.txt", "old.txt"]);

  await user.message.fill("still typing");
  await user.click("Comment on line 2", page.getByRole("region", { name: "old.txt" }));
  await page.keyboard.type("Why a word?");
  await user.click("Add the comment");
  await user.inspect("changes");
  await stage.replies(say("No reason."));
  await user.click("Send to the model");
  await expect(user.timeline).toContainText("No reason.");
  expect((await stage.lastRequest()).body.messages.at(-1).content).toContain(
    "/home/tester/project/old.txt:2 on SSH: devbox\n> two\nWhy a word?",
  );
  await expect(user.message).toHaveValue("still typing");

  await page.getByLabel("Which changes").selectOption("workspace");
  await expect(files).toHaveText(["by-hand.txt", "gone.txt", "new.txt", "old.txt"]);
  await expect(page.getByRole("region", { name: "old.txt" }).locator(".line")).toHaveText(["11", "22", "2two", "33"]);
  await page.getByLabel("Which changes").selectOption("1");
  await user.click("Undo new.txt");
  await user.click("Undo", user.dialog);
  await expect.poll(() => stage.sh("ls")).toBe("by-hand.txt\nold.txt\n");
  await expect(page.getByRole("region", { name: "new.txt" })).toContainText("Undone");
  await user.inspect("partly undone");
  await stage.sh("echo later >>old.txt");
  await user.click("Undo");
  await user.click("Undo", user.dialog);
  await expect(user.dialog).toContainText("old.txt was changed since");
  await user.click("Go on");
  await expect.poll(() => stage.sh("git status --short")).toBe("?? by-hand.txt\n");

  await user.click("Redo new.txt");
  await expect.poll(() => stage.sh("ls")).toBe("by-hand.txt\ngone.txt\nnew.txt\nold.txt\n");
  await expect(page.getByRole("region", { name: "new.txt" })).not.toContainText("Undone");
  await user.click("Redo");
  await expect.poll(() => stage.sh("cat old.txt; ls")).toBe("1\ntwo\n3\nlater\nby-hand.txt\nnew.txt\nold.txt\n");
});

test("a terminal runs on the host in any shell, and survives a reload, a cut link and a flood", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  await user.click("Terminal");
  const screen = page.locator(".screen:visible .xterm-rows");
  const run = async (command, output) => {
    await page.keyboard.insertText(command);
    await page.keyboard.press("Enter");
    if (output) await expect(screen).toContainText(output);
  };
  await expect(screen).toContainText("tester@");
  await run("kept=$((6 * 7)); echo $(id -un) in $PWD", "tester in /home/tester/project");

  await page.reload();
  await expect(screen).toContainText("tester in /home/tester/project");
  await screen.click({ force: true });
  await run("echo reloaded $kept", "reloaded 42");

  await stage.order("linkDown");
  await expect(page.getByText("Reconnecting to SSH: devbox")).toBeVisible();
  await expect(user.sidebar.getByRole("img", { name: "Reconnecting" })).toBeVisible();
  await run("echo once >>typed; echo back $kept");
  await stage.order("linkUp");
  await expect(screen).toContainText("back 42");
  expect(await stage.sh("cat typed")).toBe("once\n");
  await user.inspect("terminal");
  await run("seq 100000; echo after $kept", "after 42");

  // As another tab would.
  await stage.sh("stty -F /dev/$(ps -o tty= -C bash | grep pts | head -1) rows 99");
  await run("");
  await run("echo rows $(stty size)", `rows ${await screen.locator("> div").count()} `);

  await user.click("New terminal");
  await user.pick("sh");
  await expect(screen).toHaveText(/^\$/);
  await run("echo second $((1 + 1))", "second 2");
  await run("exit");
  await expect(screen).toContainText("after 42");
  await page.keyboard.press("Alt+I");
  await expect(user.message).toBeFocused();
  await user.click("Close terminal 1");
  await user.click("End it");
  await expect.poll(() => stage.mework("jobs", "--json")).toBe("[]");
});
