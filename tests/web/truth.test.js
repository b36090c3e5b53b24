// The page says what is so.

import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "./fixtures.js";
import { bash, COMMIT_ALL, call, say } from "./stage.js";

test.describe(() => {
  test.use({ stageOptions: { hasOwnNetwork: true } });

  test("Open it passes a port that is taken on ::1 and carries WebSockets, and Stop it stops a shared server", async ({
    user,
    stage,
    page,
  }) => {
    const squatter = createServer((_, response) => response.end("<h1>Another program</h1>")).listen(0, "::1");
    await once(squatter, "listening");
    const { port } = squatter.address();
    const server = `
      const page = '<h1></h1><script>new WebSocket("ws://" + location.host).onmessage = ({data}) => document.querySelector("h1").append(data)</script>';
      require("http").createServer((_, response) => response.setHeader("content-type", "text/html").end(page)).on("upgrade", ({headers}, socket) => {
        const key = require("crypto").createHash("sha1").update(headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
        socket.on("error", () => {}).write("HTTP/1.1 101 OK\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\nSec-WebSocket-Accept: " + key + "\\r\\n\\r\\n");
        socket.write(Buffer.from([0x81, 13, ...Buffer.from("From the host")]));
      }).listen(${port}, "127.0.0.1")`;
    await stage.sh("cat >server.js", { input: server });
    const configurations = [{ name: "site", runtimeExecutable: "node", args: ["server.js"], port }];
    await stage.sh("mkdir .mework; cat >.mework/launch.json", { input: JSON.stringify({ configurations }) });
    // The model's own browser has no part in this.
    stage.append(".mework/config.toml", '[preview]\nbrowser = "/bin/false"\n[approvals]\nlevel = "full"\n');
    await user.open();
    await user.turn("start", call("preview_start", { name: "site" }));
    await user.startNew();
    await user.turn("share", call("preview_start", { name: "site" }));
    await page.keyboard.press("Alt+4");
    const opened = page.context().waitForEvent("page");
    await user.click("Open it");
    await expect((await opened).getByRole("heading")).toHaveText("From the host");
    await (await opened).close();
    squatter.close();

    await user.click("Stop it");
    await user.click("Stop it", user.dialog);
    await expect(user.panel).toContainText("Stopped");
    expect(await stage.sh("pgrep -cx node || :")).toBe("0\n");
    await user.sidebar.getByText("start").click();
    await expect(user.panel).toContainText("Stopped");
  });
});

test("a subagent's card names its machine and role, and its row says that it waits", async ({ user, stage, page }) => {
  const spawn = call("agent_spawn", { name: "ann", prompt: "Job ann", agent_type: "implementer" });
  await stage.order("cast", { delegate: [spawn, say("Started.")], "Job ann": [bash("touch x; sleep 621")] });
  await user.open();
  await user.send("delegate");
  const card = page.getByRole("region", { name: "Approval" });
  await expect(card).toContainText(/Role: implementer.*SSH: devbox/);
  await user.inspect("spawn-card");
  await user.click("Allow once");
  await page.keyboard.press("Alt+4");
  await expect(user.panel).toContainText("Waiting for you");
  await user.click("Allow once");
  await expect(user.panel).toContainText("Running");
});

test("the panels follow a folder that is made anew, quick saves and a link that comes back", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh(`mkdir -p dist/sub; echo one >notes.txt; ${COMMIT_ALL}`);
  await user.open();
  await page.keyboard.press("Alt+1");
  await user.click("dist");
  await user.click("sub");
  for (const name of ["x", "y"]) {
    await stage.sh(`rm -rf dist; mkdir -p dist/sub; touch dist/sub/${name}`);
    await expect(user.button(name)).toBeVisible();
  }
  await stage.sh("touch dist/sub/z");
  await expect(user.button("z")).toBeVisible();

  await user.click("notes.txt");
  await page.getByRole("textbox", { name: "notes.txt" }).press("Control+End");
  await stage.order("delayLink", 150);
  await page.evaluate(() => {
    window.alerts = [];
    const note = () =>
      document.querySelector("[role=alert]") && alerts.push(document.querySelector("[role=alert]").textContent);
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
  });
  for (const text of ["two", "", " three"]) {
    await page.keyboard.type(text);
    await page.keyboard.press("Control+s");
  }
  await expect.poll(() => stage.sh("cat notes.txt")).toBe("one\ntwo three");
  await expect(user.button("Show notes.txt")).toBeVisible();
  expect(await page.evaluate("alerts")).toEqual([]);
  await stage.order("delayLink", 0);

  for (const [keys, sign] of [
    ["Alt+2", "two three"],
    ["Alt+3", "tester@"],
  ]) {
    await page.keyboard.press("Alt+4");
    await expect(user.panel).toContainText("None is open");
    await stage.mework("disconnect", "devbox");
    await stage.order("linkDown");
    await page.keyboard.press(keys);
    await expect(user.panel.getByRole("alert").first()).toContainText("SSH: devbox");
    await stage.order("linkUp");
    await expect(user.panel).toContainText(sign);
    await expect(user.panel.getByRole("alert")).toHaveCount(0);
  }
});

test("a failure is in the user's language, and offers the page's own remedy", async ({ user, stage, page }) => {
  stage.append(
    ".mework/config.toml",
    '[providers.bare]\nprotocol = "openai-chat"\nbase_url = "http://127.0.0.1:1"\napi_key_env = "NOT_SET"\nmodels.m = {}\n',
  );
  await user.open();
  await user.click("Theme and language");
  await user.pick("简体中文");
  const message = page.locator("#message");
  await stage.replies({ status: 401, text: "no such key" });
  await message.fill("hello");
  await message.press("Enter");
  await expect(page.getByRole("alert")).toContainText("lab/m 拒绝了密钥");
  await stage.mework("conversation", "set", user.shown, "model=bare/m");
  await message.fill("again");
  await message.press("Enter");
  const toast = page.locator(".toast");
  await expect(toast).toHaveText("bare 需要 API 密钥，但 $NOT_SET 未设置。模型与提供商");
  await expect(message).toHaveValue("again");
  await user.inspect("remedy");
  await user.click("模型与提供商", toast);
  await expect(user.dialog).toContainText("bare");
});
