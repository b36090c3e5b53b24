import { expect, test } from "./fixtures.js";
import { call } from "./stage.js";

// Bytes, characters and UTF-16 units each give another column after this.
const WIDE = "/* é中😀😀😀 */";
const MAIN = `#include "lib/maths.h"
static int half(int n) { return n / 2; }
int main(void) {
  ${WIDE} int sum = twice(1) + half(4);
  ${WIDE} return sum + missing;
}
`;
const HEADER = `${"// filler\n".repeat(200)}${WIDE} static int twice(int n) { return 2 * n; }\n`;

test.beforeEach(async ({ stage }) => {
  await stage.sh("command -v clangd || { echo 'these tests need clangd' >&2; exit 1; }");
  await stage.sh("cat >main.c", { input: MAIN });
  await stage.sh("mkdir lib; cat >lib/maths.h", { input: HEADER });
});

/** The Files panel's editor. */
function editorOn(page) {
  const region = page.getByRole("region", { name: "Editor" });
  return {
    status: region.getByRole("status"),
    marks: region.locator(".cm-lintRange-error"),
    text: (name) => region.getByRole("textbox", { name }),
    /** Of the first such word on the line. */
    async middleOf(word, line) {
      return region.locator(".cm-line", { hasText: line }).evaluate((element, word) => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (texts.nextNode() && !texts.currentNode.data.includes(word));
        const range = new Range();
        range.setStart(texts.currentNode, texts.currentNode.data.indexOf(word));
        range.setEnd(texts.currentNode, range.startOffset + word.length);
        const { x, y, width, height } = range.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
      }, word);
    },
    /** What the line has from the cursor on. */
    afterTheCursor: () =>
      page.evaluate(() => {
        const range = getSelection().getRangeAt(0).cloneRange();
        const line = getSelection().anchorNode.parentElement.closest(".cm-line");
        if (line) range.setEndAfter(line);
        return range.toString();
      }),
  };
}

async function openMain(user) {
  await user.page.keyboard.press("Alt+1");
  await user.click("main.c");
}

test("the editor starts clangd only when asked, and marks errors where they are", async ({ user, stage, page }) => {
  await stage.sh("echo text >notes.txt");
  const editor = editorOn(page);
  await user.open();
  await openMain(user);
  await expect(user.button("Start clangd")).toBeVisible();
  await user.inspect("editor-start");
  expect(await stage.sh("ps -e -o args")).not.toContain("clangd");
  await user.click("Start clangd");
  await expect(editor.marks).toHaveText("missing");
  await user.click("Errors 1 Warnings 0");
  await expect(page.getByRole("listbox", { name: "Problems" })).toContainText("undeclared identifier 'missing'");
  await user.inspect("editor-problems");

  // An editor that is opened on unsaved text has only the saved text's positions to go by.
  await editor.text("main.c").press("Control+Home");
  await page.keyboard.insertText("// not\n// saved\n");
  await expect(editor.status).toContainText("Save to check your changes");
  await user.click("notes.txt");
  await expect(editor.text("notes.txt")).toBeVisible();
  await expect(editor.status).toHaveCount(0);
  await user.click("main.c");
  await expect(editor.marks).toHaveText("missing");

  await editor.text("main.c").press("Control+Home");
  await page.keyboard.insertText("int missing;\n");
  await page.keyboard.press("Control+s");
  await expect(user.button("Errors 0 Warnings 0")).toBeVisible();
  await expect(editor.marks).toHaveCount(0);

  await stage.sh(String.raw`printf '\357\273\277int a = first;\r\nint b = second;\r\n' >main.c`);
  await expect(editor.marks).toHaveText(["first", "second"]);
});

test("F12 and Ctrl-click go to a definition, through unsaved text in either file", async ({ user, page }) => {
  const editor = editorOn(page);
  const clickOn = async (word, line) => page.mouse.click(...(await editor.middleOf(word, line)));
  await user.open();
  await openMain(user);
  await user.click("Start clangd");
  await expect(editor.marks).toHaveText("missing");
  await editor.text("main.c").press("Control+Home");
  await page.keyboard.insertText("// unsaved\nint typed;\n");

  await clickOn("half", "int sum");
  await page.keyboard.press("F12");
  await expect.poll(editor.afterTheCursor).toBe("half(int n) { return n / 2; }");
  await clickOn("typed", "int typed");
  await page.keyboard.press("F12");
  await expect(page.getByText("Save the file first")).toBeVisible();
  await clickOn("missing", "return sum");
  await page.keyboard.press("F12");
  await expect(page.getByText("No definition was found.")).toBeVisible();

  // Under a resting pointer, the error's tooltip comes up and covers the line above.
  await page.mouse.move(0, 0, { steps: 5 });
  await expect(page.locator(".cm-tooltip")).toHaveCount(0);

  const goToTwice = async () => {
    await page.keyboard.down("ControlOrMeta");
    await clickOn("twice", "int sum");
    await page.keyboard.up("ControlOrMeta");
    await expect(editor.text("maths.h")).toBeFocused();
    await expect.poll(editor.afterTheCursor).toBe("twice(int n) { return 2 * n; }");
    await expect(editor.status).toContainText("clangd");
    await expect(page.locator(".cm-activeLine")).toBeInViewport({ ratio: 0.9 });
  };
  await goToTwice();
  await expect(user.button("maths.h")).toHaveAttribute("aria-current", "true");
  await user.inspect("editor-definition");

  await editor.text("maths.h").press("Control+Home");
  await page.keyboard.insertText("#pragma once\n\n");
  await user.click("main.c");
  await expect(editor.text("main.c")).toContainText("int typed;");
  await goToTwice();
});

test("the model's server serves the editor too, and its rename is one diff", async ({ user, page }) => {
  const editor = editorOn(page);
  await user.open();
  await user.choose("Security level", "Full access");
  await openMain(user);
  await expect(user.button("Start clangd")).toBeVisible();
  const twice = { path: "main.c", line: 4, symbol: "twice" };
  await user.turn(
    "rename",
    call("lsp", { action: "definition", ...twice }),
    call("lsp", { action: "rename", ...twice, symbol: "half", new_name: "halved" }),
  );
  await user.entry("definition of twice in main.c").getByRole("button", { name: "lsp" }).click();
  await expect(user.entry("definition of twice")).toContainText("lib/maths.h:201");
  await expect(user.entry("rename half → halved").locator(".line.added")).toContainText(["int halved", "halved(4)"]);
  await expect(editor.text("main.c")).toContainText("halved(4)");
  await expect(editor.marks).toHaveText("missing");
  await user.inspect("lsp-calls");
});

test("a server in lsp.json is selected in the settings, and one that fails is named", async ({ user, stage, page }) => {
  const lspServers = {
    mine: { command: "clangd", extensionToLanguage: { ".c": "c" } },
    broken: { command: "false", extensionToLanguage: { ".h": "c" } },
    unfinished: { command: "clangd" },
  };
  const declare = () => stage.sh("mkdir -p .mework; cat >.mework/lsp.json", { input: JSON.stringify({ lspServers }) });
  await declare();
  const editor = editorOn(page);
  await user.open();
  await user.settings("Language servers");
  await expect(user.row("unfinished")).toContainText("it needs extensionToLanguage");
  await expect(user.checkbox("unfinished")).toBeDisabled();
  for (const name of ["mine", "broken"]) await user.toggle(name, true);
  await expect(user.dialog).toContainText("2 selected");
  await user.inspect("settings-language-servers");
  await user.click("Delete unfinished");
  await user.click("Delete");
  await expect(user.row("unfinished")).toHaveCount(0);
  await user.closeDialog();

  // Opening a file must not bring up the question about a changed server by itself.
  lspServers.mine.args = ["--log=error"];
  await declare();
  await openMain(user);
  await expect(editor.status).toContainText("This file was not checked");
  await user.inspect("editor-not-checked");
  await user.click("Try again");
  await expect(user.dialog).toContainText("clangd --log=error");
  await user.click("Continue");
  await user.click("Start mine");
  await expect(editor.marks).toHaveText("missing");

  await user.click("lib");
  await user.click("maths.h");
  await user.click("Start broken");
  await expect(page.getByRole("alert")).toContainText("the language server broken");
  await expect(editor.text("maths.h")).toContainText("filler");
});
