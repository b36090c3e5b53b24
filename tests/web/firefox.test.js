// The main flows in Firefox, with the key in a real keyring. Playwright drives only its own build, so Puppeteer does.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { launch } from "puppeteer-core";
import { expect, noteHeldBackClicks, test } from "./fixtures.js";
import { COMMIT_ALL, onPath, PROJECT, say, write } from "./stage.js";

/** Returns its processes. */
async function startKeyring(variables) {
  const bus = spawn("dbus-daemon", [
    "--session",
    "--nofork",
    "--print-address",
    `--address=unix:path=${variables.HOME}/bus`,
  ]);
  variables.DBUS_SESSION_BUS_ADDRESS = String(await once(bus.stdout, "data")).trim();
  const keyring = spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], {
    env: variables,
  });
  keyring.stdin.end("password");
  const names = ["--session", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"];
  await expect
    .poll(() => String(execFileSync("dbus-send", names, { env: variables })))
    .toContain("org.freedesktop.secrets");
  return [keyring, bus];
}

test("in Firefox, a key goes to the keyring, and a turn, its card, a commit, the editor and a terminal work", async ({
  stage,
}) => {
  await stage.sh(COMMIT_ALL);
  await stage.mework("shutdown");
  const daemons = await startKeyring(stage.variables);
  const executablePath = ["firefox-esr", "firefox"].flatMap(onPath).find(existsSync);
  const browser = await launch({ browser: "firefox", executablePath, timeout: test.info().timeout });
  try {
    const [page] = await browser.pages();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.setDefaultTimeout(test.info().project.use.actionTimeout);
    await page.evaluateOnNewDocument(noteHeldBackClicks);
    await page.setViewport({ width: 1280, height: 720 });
    const sees = (text) => page.waitForFunction((text) => document.body.textContent.includes(text), {}, text);
    const click = async (name, count = 1) => {
      const find = (name) =>
        [...document.querySelectorAll("button:enabled, input:enabled")].findLast(
          (control) =>
            (control.ariaLabel ?? control.textContent.trim()) === name && !control.closest("[aria-disabled]"),
        );
      const control = await page.waitForFunction(find, {}, name);
      try {
        await control.click({ count });
      } catch (error) {
        // A reply is drawn anew when it ends, and its links with it.
        if (await control.evaluate(({ isConnected }) => isConnected)) throw error;
        return click(name, count);
      }
      if (await page.evaluate("window.wasHeldBack")) await click(name, count);
    };
    const type = async (selector, text) => (await page.waitForSelector(selector)).type(text);

    await page.goto(await stage.mework("open", "--no-browser", PROJECT));
    await click("Models and providers");
    await type("input[type=password]", "from-the-keyring\n");
    await sees("From keyring");
    await click("Close");

    await stage.replies(write("note.txt", "hello\n"), say("It is in **note.txt:1**."));
    await type("#message", "write it");
    await page.reload();
    await click("Send", 2);
    await click("Allow once", 2);
    await click("note.txt:1");
    expect((await stage.lastRequest()).key).toBe("Bearer from-the-keyring");
    await page.waitForFunction(() => document.activeElement.matches(".cm-content"));
    await page.keyboard.type("oh ");
    await click("Save");
    await expect.poll(() => stage.sh("cat note.txt")).toBe("oh hello\n");

    await click("Changes");
    await click("Not committed: 1");
    await click("Stage all");
    await sees("1 of 1 staged");
    await type(".commit textarea", "Greet");
    await click("Commit");
    await sees("Committed as");
    await click("Terminal");
    await sees("tester@");
    await page.keyboard.type("git log -1 --format='<%s>'\n");
    await sees("<Greet>");
    await type("#search", "NOTE");
    await page.waitForSelector(".sidebar mark");
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/firefox.png` });
    expect(faults).toEqual([]);
    expect(stage.read(".mework/config.toml")).not.toContain("from-the-keyring");
  } finally {
    await browser.close();
    for (const daemon of daemons) daemon.kill();
  }
});
