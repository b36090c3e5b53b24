// Stages a small piece of work in `mework chat`, and saves screens of it. See scripts/screenshots.

import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "@playwright/test";
import { Emulator } from "./emulator.js";
import { WRITE_PAGING } from "./paging.js";
import { bash, call, launchOptions, Stage } from "./stage.js";

const [folder, colorScheme, only] = process.argv.slice(2);

const PROJECT = `mkdir -p ../api; cd ../api; git init -qb main; echo __pycache__ >.gitignore
${WRITE_PAGING}
cat >test_paging.py <<'END'
import time, unittest
from paging import pages

class Paging(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(pages([], 2), [])

    def test_short_last_page(self):
        time.sleep(3)
        self.assertEqual(pages([1, 2, 3], 2), [[1, 2], [3]])
END
git add .; git -c user.name=t -c user.email=t@t commit -qm start`;

const SUMMARY = `**Fixed.** \`pages\` now rounds up, and both tests pass.

| Items | Size | Pages before | Pages now |
|---|---|---|---|
| 100 | 25 | 4 | 4 |
| 101 | 25 | 4 | **5** |

- An empty list still has no pages.
- A \`size\` of 0 raises \`ZeroDivisionError\`, as it did before.`;

const stage = await Stage.start({ isBare: true });
await stage.order("addHost", "devbox");
stage.append(
  ".mework/config.toml",
  `[providers.lab]
protocol = "openai-chat"
base_url = "${stage.modelUrl}"
[providers.lab.models.coder]
context_window = 200000
price = { input = 30.0, output = 150.0 }
`,
);
await stage.sh(PROJECT);
await stage.mework("connect", "devbox");
await stage.replies(
  {
    calls: [
      ["grep", { pattern: "def pages" }],
      ["read", { path: "paging.py" }],
      ["read", { path: "test_paging.py" }],
    ],
  },
  {
    text: "Floor division drops a last page that isn't full.",
    ...call("edit", { path: "paging.py", old_text: "len(items) // size", new_text: "(len(items) + size - 1) // size" }),
  },
  bash("python3 -m unittest -v"),
  { text: SUMMARY, pace: 80 },
);

const browser = await chromium.launch(launchOptions);
const terminal = await Emulator.start(browser, [stage.program, "chat", "-w", "devbox:api"], {
  env: stage.variables,
  cwd: stage.variables.HOME,
  rows: 42,
  cols: 96,
  colorScheme,
});

/** The pause lets the screen settle. It also outlasts the moment in which a new card takes no key. */
async function save(name, ready) {
  await terminal.waitFor(ready);
  await sleep(600);
  if (!only) await terminal.save(`${folder}/chat-${name}-${colorScheme}.png`);
  if (only === name) await terminal.save(`${folder}/chat.png`);
}

await save("start", /SSH: devbox.*main/);
terminal.press("/");
await save("menu", /\/model/);
terminal.press("\x7f");
await terminal.waitFor(/Type a message/);
terminal.press("The last page of results goes missing");
await terminal.waitFor(/goes missing/);
terminal.press("\r");
await save("diff-card", /size - 1[\s\S]*Yes/);
terminal.press("\r");
await save("command-card", /unittest -v[\s\S]*Yes/);
terminal.press("\r");
await save("running", /test_empty/);
await save("streaming", /101/);
await save("end", /as it did before[\s\S]*Type a message/);

if (!only) {
  terminal.press("\x0f");
  await save("transcript", /def pages/);
  terminal.press("\x0f");
  await terminal.waitFor(/Type a message/);
  await terminal.resize(10, 40);
  await save("small", /Type a message/);
  await stage.replies(call("edit", { path: "paging.py", old_text: "at most size", new_text: "at most size items" }));
  terminal.press("Mend the docstring");
  await terminal.waitFor(/Mend the docstring/);
  terminal.press("\r");
  await save("small-card", /Yes/);
}
await terminal.end();
await browser.close();
await stage.end();
