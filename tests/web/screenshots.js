// Stages a small piece of work, and saves screens of it. See scripts/screenshots.

import { readdirSync, readFileSync } from "node:fs";
import { chromium } from "@playwright/test";
import { WRITE_PAGING } from "./paging.js";
import { bash, call, launchOptions, Stage, say } from "./stage.js";

const [folder, locale, colorScheme, only] = process.argv.slice(2);
const dictionaries = new URL("../../local/web/src/text/chinese/", import.meta.url);
const chinese = {};
for (const name of readdirSync(dictionaries)) {
  const source = readFileSync(new URL(name, dictionaries), "utf8");
  Object.assign(chinese, ...Object.values(await import(`data:text/javascript,${encodeURIComponent(source)}`)));
}
const t = (text) => (locale === "zh-CN" ? chinese[text] : text);

const stage = await Stage.start({ isBare: true });
await stage.order("addHost", "devbox");
const price = "price = { input = 30.0, output = 150.0 }";
const model = `[providers.lab.models.coder]\ncontext_window = 200000\nmid_conversation_tools = true\n${price}`;
stage.append(
  ".mework/config.toml",
  `[providers.lab]\nprotocol = "openai-chat"\nbase_url = "${stage.modelUrl}"\n${model}\n`,
);
await stage.sh(`mkdir -p ../api/.mework/skills/release; cd ../api; git init -q; echo __pycache__ >.gitignore
printf -- '---\\ndescription: Tags and publishes a release\\n---\\nTag it.\\n' >.mework/skills/release/SKILL.md
${WRITE_PAGING}
cat >test_paging.py <<'END'
import unittest
from paging import pages

class Paging(unittest.TestCase):
    def test_last_page_may_be_short(self):
        self.assertEqual(pages([1, 2, 3], 2), [[1, 2], [3]])
END
git add .; git -c user.name=t -c user.email=t@t commit -qm start`);

const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({
  viewport: { width: 1280, height: 720 },
  locale,
  colorScheme,
  reducedMotion: "reduce",
});
const press = (name, role = "button") =>
  page
    .getByRole(role, { name: t(name), exact: true })
    .last()
    .click();
const save = async (name, ready) => {
  await page.locator(ready).last().waitFor();
  if (!only || only === name)
    await page.screenshot({ path: `${folder}/${only ? name : `${name}-${locale}-${colorScheme}`}.png` });
};

await page.goto(await stage.mework("open", "--no-browser"));
await save("welcome", ".choices .dot");
await page.getByRole("button", { name: "SSH: devbox" }).click();
await page.getByRole("button", { name: "api" }).click();
await save("folders", ".choices p");
await press("Open this folder");
await save("draft", ".hints");

await stage.replies(
  call("read", { path: "paging.py" }),
  {
    text: "Floor division drops a last page that isn't full.",
    ...call("edit", { path: "paging.py", old_text: "len(items) // size", new_text: "-(-len(items) // size)" }),
  },
  bash("python3 -m unittest"),
  say("Fixed: `pages` now rounds up, and the test passes."),
  bash("git commit -am 'Keep a short last page'"),
);
await page.locator("#message").fill("The last page of results goes missing");
await page.keyboard.press("Enter");
await save("approval", ".card .diff");
await press("Allow once");
await page.locator(".card").getByText("unittest").first().waitFor();
await press("Allow once");
await page.locator(".turn-status .quiet").click();
await page.locator("#message").fill("Commit it");
await page.keyboard.press("Enter");
await page.locator(".changed-file .diff").waitFor();
await save("page", ".card");

for (const [panel, ready] of [
  ["Terminal", ".xterm-rows :text('tester')"],
  ["Tasks", ".tasks li"],
  ["Files", ".tree li"],
]) {
  await press(panel);
  await save(panel.toLowerCase(), ready);
}
await page.locator(".tree").getByText("paging.py", { exact: true }).click();
await save("editor", ".cm-line .hljs-keyword");
await press("Models and providers");
await save("providers", ".dialog .rows li");
await press("Close");
await page.keyboard.press("Control+Shift+Comma");
for (const tab of ["Skills", "Advanced tools", "Presets", "Tools"]) {
  await press(tab, "tab");
  await save(tab.toLowerCase().replace(" ", "-"), "[role=tabpanel]:visible .rows li");
}
await page.getByRole("checkbox", { name: "grep" }).click();
await save("cache-warning", ".dialog.small");
await press("Cancel");
await press("Presets", "tab");
await press("Open preset");
await press("Conversation template", "tab");
await save("template", ".dialog article");
await browser.close();
await stage.end();
