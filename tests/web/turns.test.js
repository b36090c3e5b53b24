import { expect, test } from "./fixtures.js";
import { bash, call, say, write } from "./stage.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const untilFile = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
const isTyped = ({ role, content }) => role === "user" && !String(content).startsWith("<mework-notice>");
const userTexts = ({ body }) => body.messages.filter(isTyped).map(({ content }) => content);

test("a turn streams, asks, shows live output, a diff and an image, and notifies", async ({ user, stage, page }) => {
  await page.addInitScript(() => {
    window.notified = [];
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "granted";
      constructor(title, { body }) {
        window.notified.push(`${title}: ${body}`);
      }
      close() {}
    };
  });
  await stage.sh(`echo ${PIXEL} | base64 -d >dot.png`);
  await user.open();
  await user.inspect("draft");
  await stage.replies(
    {
      reasoning: "The tests come first.",
      text: "Running **the tests**.",
      ...bash(`echo "on $(id -un)"; ${untilFile("go")}`),
    },
    write("notes.md", "first\nsecond\n"),
    call("read", { path: "dot.png" }),
    { text: "Like this:\n\n```rust\nfn main() {}\n```\n\nand more to come", hangsAfter: "more" },
  );
  await user.send("fix the build");

  const card = page.getByRole("region", { name: "Approval" });
  await expect(card).toContainText("SSH: devbox");
  await expect(user.sidebar.getByRole("link", { name: "fix the build Waiting for you" })).toBeVisible();
  expect(await page.evaluate("notified")).toEqual(["Waiting for you: fix the build"]);
  await expect(user.message).toBeFocused();
  await expect(user.entry("Reasoning")).toContainText("The tests come first.");
  await expect(user.timeline.locator("strong")).toHaveText("the tests");
  await user.inspect("approval");
  await page.keyboard.press("Alt+A");
  await page.keyboard.press("Enter");

  await expect(user.entry("bash")).toContainText("on tester");
  await expect(user.entry("bash")).not.toContainText("SSH: devbox");
  await stage.sh("touch go");
  await expect(card.locator(".added")).toHaveCount(2);
  await user.click("Always allow");
  await page.getByRole("menuitem", { name: "in this conversation" }).click();
  await expect(user.entry("notes.md").locator(".line.added")).toHaveText(["1first", "2second"]);
  await expect(user.entry("dot.png").getByRole("img", { name: "Image" })).toBeVisible();
  await expect(user.timeline.locator(".hljs-keyword")).toHaveText("fn");
  await expect(user.timeline).toContainText("and more");
  await user.inspect("streaming");
  await user.message.press("Escape");
  await expect(user.timeline).toContainText("Stopped.");

  await stage.replies(bash("touch denied"), say("As you wish."));
  await user.send("again");
  await card.getByRole("textbox").fill("not now");
  await user.click("Deny");
  await expect(user.timeline).toContainText("As you wish.");
  expect((await stage.lastRequest()).results.at(-1)).toContain("not now");
  expect(await stage.sh("ls")).toBe("dot.png\ngo\nnotes.md\n");

  // The second refusal is of the request without its image.
  const refusal = { status: 400, text: "no such model" };
  await stage.replies(refusal, refusal, say("Second time lucky."));
  await user.send("once more");
  await expect(user.timeline.getByRole("alert")).toContainText("no such model");
  await user.click("Try again");
  await expect(user.timeline).toContainText("Second time lucky.");
});

test("W1 to W4: the queue, Steer, Stop, and the Tasks panel", async ({ user, stage, page }) => {
  await user.open();
  await user.choose("Security level", "Full access");
  const queue = page.getByRole("region", { name: "Queue" }).getByRole("listitem");
  await stage.replies(bash(`echo busy; ${untilFile("go")}`));
  await user.send("first");
  await expect(user.timeline.locator(".live-output")).toHaveText("busy");
  for (const text of ["second", "unwanted", "urgent", "third"]) await user.send(text);
  await expect(queue).toHaveCount(4);
  await user.click("Delete", queue.filter({ hasText: "unwanted" }));
  await user.click("Steer", queue.filter({ hasText: "urgent" }));
  await expect(queue).toContainText(["second", "Goes in after these calls", "third"]);
  await user.inspect("queue");

  await stage.replies(say("One."), say("Two."), say("Three."));
  await stage.sh("touch go");
  await expect(user.timeline).toContainText("Three.");
  expect((await stage.order("requests")).map((request) => userTexts(request).at(-1))).toEqual([
    "first",
    "urgent",
    "second",
    "third",
  ]);

  await stage.replies(call("bash", { command: "echo serving; sleep 601", run_in_background: true }), {
    calls: [...bash("echo waiting; sleep 602").calls, ...bash("touch never").calls],
  });
  await user.send("serve");
  await expect(user.timeline.locator(".live-output").first()).toHaveText("waiting");
  await user.send("later");
  await expect(queue).toHaveCount(1);
  await user.click("Stop");
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("paused");
  await expect(user.entry("touch never").locator(".badge")).toHaveText("Not run");
  const sleepers = () => stage.sh("pgrep -ax sleep | cut -d' ' -f3");
  await expect.poll(sleepers).toBe("601\n");

  await user.click("More for this conversation");
  await user.pick("Tasks");
  await user.panel.getByRole("button", { name: "sleep 601" }).click();
  await expect(user.panel.locator(".live-output")).toHaveText("serving");
  await user.inspect("tasks");
  await user.click("Stop it");
  await expect(user.panel).toContainText("Stopped");
  expect(await sleepers()).toBe("");

  await stage.replies(say("Four."), say("Five."));
  await user.send("go on");
  await expect(user.timeline).toContainText("Five.");
  expect(userTexts(await stage.lastRequest()).slice(-2)).toEqual(["go on", "later"]);
});

test("W5 and Plan: questions and a plan are answered in cards", async ({ user, stage, page }) => {
  const options = (...labels) => labels.map((label) => ({ label, description: `Use ${label}` }));
  const questions = call("ask_user", {
    questions: [
      { question: "Which database?", header: "Store", options: options("SQLite", "Postgres") },
      { question: "Which clients?", header: "Clients", options: options("Web", "Phone"), multiSelect: true },
    ],
  });
  await user.open();
  await user.choose("Reasoning effort", "High");
  await user.click("Plan");
  await expect(user.button("Plan")).toHaveAttribute("aria-pressed", "true");
  const plan = (text) => [call("plan", { action: "write", content: text }), call("exit_plan_mode", {})];
  await stage.replies(questions, ...plan("# Steps\n1. Add a table"), ...plan("# Steps\n1. Add an index"), questions);
  await user.send("design it");

  await page.getByRole("radio", { name: "Postgres" }).check();
  await page.getByRole("checkbox", { name: "Web" }).check();
  await page.getByLabel("Your own answer").last().fill("Watch");
  await page.reload();
  await user.inspect("questions");
  await user.click("Answer");
  const card = page.getByRole("region", { name: "Plan" });
  await expect(card).toContainText("Add a table");
  const request = await stage.lastRequest();
  expect(request.results.join()).toMatch(/Postgres.*Web.*Watch/s);
  expect(request.body.reasoning_effort).toBe("high");
  await user.inspect("plan");
  await card.getByRole("textbox").fill("an index instead");
  await user.click("Send feedback");
  await expect(card).toContainText("Add an index");
  await user.click("Approve the plan");
  await expect(user.button("Plan")).toHaveAttribute("aria-pressed", "false");

  await expect(page.getByRole("region", { name: "Questions" })).toBeVisible();
  const requests = (await stage.order("requests")).length;
  await user.click("Close, and end the turn");
  await expect(user.button("Send")).toBeVisible();
  expect(await stage.order("requests")).toHaveLength(requests);
});

test("the composer completes remote paths, takes pasted files and workspaces, and waits for an IME", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir -p src/deep node_modules ../other; touch src/deep/parser.rs node_modules/parser.js");
  await user.open();
  await user.message.pressSequentially("look at @pars");
  await expect(page.getByRole("option")).toHaveText(["src/deep/parser.rs"]);
  await user.inspect("completion");
  await user.message.press("Enter");
  await expect(user.message).toHaveValue("look at @src/deep/parser.rs ");

  const input = await page.context().newCDPSession(page);
  await input.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await input.send("Input.insertText", { text: "你好" });
  await expect(user.message).toHaveValue("look at @src/deep/parser.rs 你好");

  await user.message.evaluate((area, pixel) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(
      new File([Uint8Array.from(atob(pixel), (byte) => byte.charCodeAt(0))], "shot.png", { type: "image/png" }),
    );
    clipboardData.items.add(new File(["a pasted log"], "log.txt"));
    area.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, PIXEL);
  await user.click("Add a workspace");
  await user.dialog.getByRole("button", { name: "SSH: devbox" }).click();
  await user.click("other");
  await user.click("Open this folder");
  await expect(user.button("Remove /home/tester/other")).toBeVisible();
  await page.reload();
  await expect(user.button("Remove log.txt")).toBeVisible();

  await stage.replies(say("Seen."));
  await user.click("Send");
  await expect(user.timeline).toContainText("Seen.");
  await expect(user.entry("look at").getByRole("img", { name: "Image" })).toBeVisible();
  const sent = JSON.stringify((await stage.order("requests")).map(({ body }) => body.messages));
  for (const part of ["parser.rs 你好", "a pasted log", "Image #1", "/home/tester/other"]) expect(sent).toContain(part);
});

test("a reader keeps their place when a reply ends and across a switch, and a long card says that it hides more", async ({
  user,
  stage,
  page,
}) => {
  const lines = (count) => Array.from({ length: count }, (_, at) => `L${at}`);
  await user.open();
  await stage.replies({ text: `${lines(120).join("\n\n")} ${"and on ".repeat(60)}`, pace: 20 });
  await user.send("write a lot");
  const line = user.timeline.getByText("L60", { exact: true });
  await expect(user.timeline.getByText("L119")).toBeInViewport();
  await user.timeline.hover();
  await page.mouse.wheel(0, -1_600);
  await expect(line).toBeInViewport();
  await expect(user.button("Send")).toBeVisible();
  await expect(user.entry("L119")).toBeVisible();
  await expect(line).toBeInViewport();

  await page.keyboard.press("Alt+N");
  await expect(line).toHaveCount(0);
  await page.goBack();
  await expect(line).toBeInViewport();

  await stage.replies(bash(`${lines(40).join("\n")}\nrm a.txt`));
  await user.send("go");
  await expect(user.entry("bash")).toBeInViewport();
  await expect(user.button("There is more below")).toBeVisible();
  await user.click("There is more below");
  await user.inspect("long-card");
  await expect(user.button("Allow once")).toBeInViewport();
});

test("a card switches to the sandbox, whose connections ask, and the level's menu says what it enforces", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  await stage.replies(bash("pwd"), bash("touch a ../b"), bash("curl -sS https://packages.test"), say("Finished."));
  await user.send("build it");

  const card = page.getByRole("region", { name: "Approval" });
  await user.click("Always allow");
  await page.getByRole("menuitem", { name: "Commands that only read" }).click();
  await expect(card).toContainText("touch a");
  await user.inspect("sandbox-offer");
  await user.click("Switch to sandboxed");
  await expect(card).toContainText("waits to connect");
  await user.inspect("sandbox-connection");
  await user.click("Deny");
  await expect(user.timeline).toContainText("Finished.");
  expect(await stage.sh("ls . ..")).toBe(".:\na\n\n..:\nproject\n");

  await user.click("Security level: Sandboxed");
  await expect(page.getByRole("menu")).toContainText("Sandbox on SSH: devbox: namespaces and seccomp confine");
  await user.inspect("sandbox-menu");
});
