// A program on a pseudo-terminal, drawn by xterm.js in a browser, which also answers its queries.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const modules = resolve(import.meta.dirname, "../../local/web/node_modules/@xterm");

/** Node has no pseudo-terminals. This relays one until its input ends, and reads new sizes from descriptor 3. */
const RELAY = `
import os, pty, select, sys, termios
child, terminal = pty.fork()
if child == 0:
    termios.tcsetwinsize(0, (int(sys.argv[1]), int(sys.argv[2])))
    os.execvp(sys.argv[3], sys.argv[3:])
while True:
    source = select.select([3, 0, terminal], [], [])[0][0]
    try:
        data = os.read(source, 65536)
    except OSError:
        break
    if not data:
        break
    if source == 3:
        termios.tcsetwinsize(terminal, [int(number) for number in data.split()[-2:]])
    else:
        os.write(terminal if source == 0 else 1, data)
`;

const STYLE = ".xterm { font-variant-ligatures: none } .xterm .xterm-viewport, .xterm .scrollbar { display: none }";
const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

function theme(background, foreground, usual, bright) {
  const colours = { background, foreground, cursor: foreground, cursorAccent: background };
  for (const [at, name] of COLOURS.entries()) {
    colours[name] = `#${usual.split(" ")[at]}`;
    colours[`bright${name[0].toUpperCase()}${name.slice(1)}`] = `#${bright.split(" ")[at]}`;
  }
  return colours;
}

const THEMES = {
  dark: theme(
    "#0d1117",
    "#e6edf3",
    "484f58 ff7b72 3fb950 d29922 58a6ff bc8cff 39c5cf b1bac4",
    "6e7681 ffa198 56d364 e3b341 79c0ff d2a8ff 56d4dd ffffff",
  ),
  light: theme(
    "#ffffff",
    "#1f2328",
    "24292f cf222e 116329 9a6700 0969da 8250df 1b7c83 6e7781",
    "57606a a40e26 1a7f37 633c01 218bff a475f9 3192aa 8c959f",
  ),
};

export class Emulator {
  static async start(browser, command, { env, cwd, rows, cols, colorScheme }) {
    const emulator = new Emulator();
    const page = await browser.newPage({ viewport: { width: 1200, height: 1200 }, deviceScaleFactor: 2 });
    const theme = THEMES[colorScheme];
    await page.setContent(`<main style="width: fit-content; padding: 16px; background: ${theme.background}"></main>`);
    await page.addStyleTag({ path: `${modules}/xterm/css/xterm.css` });
    await page.addStyleTag({ content: STYLE });
    await page.addScriptTag({ path: `${modules}/xterm/lib/xterm.js` });
    await page.addScriptTag({ path: `${modules}/addon-unicode11/lib/addon-unicode11.js` });
    await page.exposeFunction("send", (keys) => emulator.press(keys));
    await page.evaluate(
      (options) => {
        window.terminal = new Terminal({ ...options, fontFamily: "JetBrains Mono", allowProposedApi: true });
        terminal.loadAddon(new Unicode11Addon.Unicode11Addon());
        terminal.unicode.activeVersion = "11";
        terminal.open(document.querySelector("main"));
        terminal.focus();
        terminal.onData(send);
      },
      { rows, cols, theme, fontSize: 15, drawBoldTextInBrightColors: false },
    );

    emulator.page = page;
    emulator.relay = spawn("python3", ["-c", RELAY, rows, cols, ...command], {
      env: { ...env, TERM: "xterm-256color", COLORTERM: "truecolor", LANG: "C.UTF-8" },
      cwd,
      stdio: ["pipe", "pipe", "inherit", "pipe"],
    });
    emulator.shown = emulator.#show();
    return emulator;
  }

  async #show() {
    for await (const text of this.relay.stdout.setEncoding("utf8")) {
      await this.page.evaluate((text) => terminal.write(text), text);
    }
  }

  press(keys) {
    if (this.relay.stdin.writable) this.relay.stdin.write(keys);
  }

  screen() {
    return this.page.evaluate(() => {
      const buffer = terminal.buffer.active;
      const row = (_, at) => buffer.getLine(buffer.baseY + at).translateToString(true);
      return Array.from({ length: terminal.rows }, row).join("\n");
    });
  }

  async waitFor(pattern) {
    const deadline = Date.now() + 60_000;
    while (!pattern.test(await this.screen())) {
      if (Date.now() > deadline) throw new Error(`gave up waiting for ${pattern} on:\n${await this.screen()}`);
      await sleep(20);
    }
  }

  async resize(rows, cols) {
    await this.page.evaluate(([rows, cols]) => terminal.resize(cols, rows), [rows, cols]);
    this.relay.stdio[3].write(`${rows} ${cols}\n`);
  }

  async save(path) {
    await this.page.locator("main").screenshot({ path });
  }

  async end() {
    const exited = once(this.relay, "exit");
    this.relay.stdin.end();
    await Promise.all([exited, this.shown]);
    await this.page.close();
  }
}
