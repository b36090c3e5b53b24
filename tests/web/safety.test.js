import { request } from "node:http";
import { expect, test } from "./fixtures.js";
import { bash, call, PROJECT, say } from "./stage.js";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>";

function ask(url, path, headers = {}, body = undefined) {
  return new Promise((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    const answered = (response) => resolve(response.resume());
    request(new URL(path, url), { method, headers, agent: false }, answered)
      .on("error", reject)
      .on("upgrade", answered)
      .end(body);
  });
}

test("only this page, with its token, reaches the API", async ({ user, stage, page, browser }) => {
  const url = await stage.mework("open", "--no-browser", PROJECT);
  await page.goto(url);
  await expect(user.message).toBeVisible();
  expect(page.url()).not.toContain("code=");
  expect(await page.context().cookies()).toEqual([]);

  const token = await page.evaluate("localStorage.token");
  const json = { "content-type": "application/json" };
  const signed = { ...json, authorization: `Bearer ${token}` };
  const status = async (...request) => (await ask(url, ...request)).statusCode;
  const command = (headers) => status("/api/command", headers, '{"command": "projects"}');
  expect(await command(signed)).toBe(200);
  expect(await command(json)).toBe(401);
  expect(await command({ ...signed, origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await command({ ...signed, host: "rebound.example" })).toBe(403);
  expect(await status("/", { host: "rebound.example" })).toBe(403);
  expect(await status("/api/socket", { "sec-websocket-protocol": "mework, bearer.wrong" })).toBe(401);
  expect(await status("/api/socket", { "sec-websocket-protocol": `mework, bearer.${token}`, origin: "null" })).toBe(
    403,
  );
  expect(await status("/api/token", {}, url.split("code=")[1])).toBe(401);
  expect((await ask(url, "/")).headers["content-security-policy"]).toContain("default-src 'none'; script-src 'self';");

  const stranger = await browser.newPage();
  await stranger.goto(url);
  await expect(stranger.getByRole("alert")).toContainText("not signed in");
  await stranger.close();
});

test("a key that is held in memory reaches no command, even once its provider is gone", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  const headers = { authorization: `Bearer ${await page.evaluate("localStorage.token")}` };
  const api = async (data) =>
    (await page.request.post(new URL("/api/command", page.url()).href, { headers, data })).json();
  expect(await api({ command: "hold_key", name: "lab", key: "sk-held-in-memory" })).toEqual({ done: null });
  expect(await api({ command: "remove_provider", name: "lab" })).toEqual({ done: null });
  const { done } = await api({ command: "tool", workspace: ".", name: "bash", arguments: '{"command": "env"}' });
  expect(done.text).toContain(`HOME=${stage.variables.HOME}`);
  expect(done.text).not.toContain("sk-held");
});

test("markup from a model, a file's name or a tool stays text", async ({ user, stage, page }) => {
  const name = "<img src=x onerror=alert(1)>.txt";
  await stage.sh(`echo '${MARKUP}' >'${name}'`);
  await user.open();
  const links =
    "![pixel](https://images.example/a.png) [run](javascript:alert(1)) <a href='https://a.example'>raw</a> &lt;3";
  await stage.replies(call("read", { path: name }), bash("echo \u202eevil"), say(`${MARKUP}\n\n${links}`));
  await user.send(MARKUP);
  await expect(page.getByRole("region", { name: "Approval" })).toContainText("echo ‹U+202E›evil");
  await user.click("Deny");
  await expect(user.entry("pixel")).toContainText(`${MARKUP}Image: pixel run <a href='https://a.example'>raw</a> <3`);
  await user.entry("read").getByRole("button").first().click();
  await expect(user.entry("read").locator("pre").last()).toContainText(MARKUP);
  await user.click("Files");
  await user.click(name);
  await expect(page.getByRole("region", { name: "Editor" })).toContainText(MARKUP);

  await expect(page.locator("#root :is(img[src], script, iframe)")).toHaveCount(0);
  expect(await user.timeline.getByRole("link").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    "https://images.example/a.png",
  ]);
});

test("a reload and a killed controller lose neither the draft nor a waiting card", async ({
  user,
  stage,
  page,
  context,
}) => {
  await user.open();
  await stage.replies(bash("touch approved"), say("Went on."));
  await user.send("ask me");
  const card = page.getByRole("region", { name: "Approval" });
  await expect(card).toBeVisible();
  await page.keyboard.press("Alt+N");
  await expect(card).toHaveCount(0);
  await user.message.fill("typed just now");
  await page.reload();
  await expect(user.message).toHaveValue("typed just now");

  await stage.order("killController");
  await expect(page.getByRole("alert")).toContainText("The controller is not running");
  await user.message.fill("typed while it was away");
  await user.inspect("offline");
  // The new tab's token serves the old tab too.
  const second = await context.newPage();
  await second.goto(await stage.mework("open", "--no-browser"));
  const untouched = second.getByRole("textbox", { name: "Message" });
  await expect(untouched).toHaveValue("typed while it was away");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(user.message).toHaveValue("typed while it was away");
  await untouched.focus();
  await user.message.fill("typed in the first tab");
  await expect(untouched).toHaveValue("typed in the first tab");
  await second.close();

  await expect(user.sidebar.getByRole("link", { name: "ask me Waiting for you" })).toBeVisible();
  await page.keyboard.press("Alt+A");
  await user.click("Allow once");
  await expect(user.timeline).toContainText("Went on.");
  expect(await stage.sh("ls")).toBe("approved\n");
});

test("the page is in Chinese and dark when asked, and stays so", async ({ user, page }) => {
  await user.open();
  await user.click("Theme and language");
  await user.pick("Dark");
  await user.click("Theme and language");
  await user.pick("简体中文");
  await page.reload();
  await expect(user.button("新建任务")).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(23, 25, 27)");
  await expect(user.button("安全层级: 手动")).toBeVisible();
  await user.settings("高级工具");
  await expect(user.checkbox("技能按需加载")).toBeChecked();
  await user.inspect("chinese");
});
