import { expect, test } from "./fixtures.js";
import { bash, call, launchOptions, say } from "./stage.js";

const spawn = (name) => ["agent_spawn", { name, prompt: `Job ${name}: <b>tidy</b> up`, agent_type: "implementer" }];
const wait = call("task_wait", { timeout_seconds: 600 });

test("subagents outlive Stop, their cards reach the page, and the Tasks panel ends them", async ({
  user,
  stage,
  page,
}) => {
  await stage.order("cast", {
    delegate: [{ calls: [spawn("ann"), spawn("bob"), ["fork", { prompt: "Fix the typo." }], ...wait.calls] }],
    "Job ann": [call("report_progress", { text: "Half way" }), bash("touch begun; sleep 621")],
    "Job bob": [call("report_progress", { text: "Just begun" }), bash("touch begun; sleep 621")],
    "Fix the typo.": [say("The typo is fixed.")],
  });
  const sleepers = () => stage.sh("pgrep -cx sleep || :");
  const card = page.getByRole("region", { name: "Approval" });
  const task = (name) => user.panel.getByRole("listitem").filter({ hasText: `Job ${name}` });
  await user.open();
  await user.choose("Security level", "Accept edits");
  await user.send("delegate");
  await page.keyboard.press("Alt+4");
  await expect(task("bob")).toContainText("Just begun");
  await user.click("Stop");
  await expect(user.button("Send")).toBeVisible();
  await user.inspect("subagent-cards");
  for (const more of [2, 1]) {
    await expect(page.getByRole("main")).toContainText(`More cards wait: ${more}`);
    await expect(card).toContainText(/(ann|bob).*SSH: devbox.*sleep 621/);
    await user.click("Allow once");
  }
  await expect.poll(sleepers).toBe("2\n");

  await task("ann").getByRole("button").first().click();
  await expect(task("ann")).toContainText("<b>tidy</b>");
  await user.inspect("subagents");
  await user.click("Show its transcript");
  await expect(user.timeline).toContainText("sleep 621");
  await expect(user.message).toBeHidden();
  await user.inspect("subagent-transcript");
  await user.click("Back to the conversation");
  for (const name of ["ann", "bob"]) {
    await user.click("Stop it", task(name));
    await expect(task(name)).toContainText("Stopped");
  }
  await expect.poll(sleepers).toBe("0\n");

  await expect(card).toContainText("Fix the typo.");
  await user.click("Allow once");
  await user.sidebar.getByText("Fix the typo.").click();
  await expect(user.timeline).toContainText("The typo is fixed.");
});

test.describe(() => {
  test.use({ stageOptions: { hasOwnNetwork: true } });

  test("a workflow shows its steps, and a remote dev server opens with one click", async ({ user, stage, page }) => {
    const configurations = [
      { name: "site", runtimeExecutable: "python3", args: ["-um", "http.server", 8321], port: 8321 },
    ];
    await stage.sh("echo '<h1>From the host</h1>' >index.html; mkdir .mework; cat >.mework/launch.json", {
      input: JSON.stringify({ configurations }),
    });
    stage.append(".mework/config.toml", `[preview]\nbrowser = "${launchOptions.executablePath}"\n`);
    const script = "phase('Looking'); return parallel(['Look left', 'Look right'].map((job) => () => agent(job)))";
    const begin = {
      calls: [
        ["workflow", { name: "Look around", script }],
        ...wait.calls,
        ["preview_start", { name: "site" }],
        ["preview_screenshot", {}],
      ],
    };
    await stage.order("cast", { "show me": [begin, say("It is up.")] });
    await user.open();
    await user.choose("Security level", "Full access");
    await user.send("show me");
    await expect(user.timeline).toContainText("It is up.");
    await page.keyboard.press("Alt+4");
    await user.panel.getByRole("button", { name: "Look around" }).click();
    await expect(user.panel.getByRole("button", { name: "Look right" })).toContainText("Completed");
    await expect(user.entry("preview_screenshot").locator("img")).toBeVisible();
    await user.inspect("workflow-and-preview");

    const opened = page.context().waitForEvent("page");
    await user.click("Open it");
    await expect((await opened).getByRole("heading")).toHaveText("From the host");
  });
});

test("roles and web services are set on the page, and reach the model", async ({ user, stage }) => {
  await user.open();
  await user.settings("Agent roles");
  await user.inspect("roles");
  await user.click("Add a role");
  await user.dialog.getByLabel("Name", { exact: true }).fill("explorer");
  await user.dialog.getByLabel("Description").fill("Finds fault.");
  await user.click("Save", user.dialog);
  await expect(user.dialog).toContainText("two roles are named explorer");
  await user.dialog.getByLabel("Name", { exact: true }).fill("critic");
  await user.inspect("role");
  await user.click("Save", user.dialog);
  await expect(user.row("critic")).toContainText("Finds fault.");

  await user.settings("Advanced tools");
  await user.dialog.getByLabel("Web search").selectOption("SearXNG");
  await expect(user.row("Web search")).toContainText("Not set up");
  await user.inspect("web-rows");
  await user.click("Services and limits");
  await user.dialog.getByLabel("SearXNG's address").fill("http://127.0.0.1:8888");
  await user.dialog.getByLabel("Results of a search").fill("51");
  await user.click("Save", user.dialog);
  await expect(user.dialog).toContainText("from 1 to 50");
  await user.dialog.getByLabel("Results of a search").fill("7");
  await user.click("Save", user.dialog);
  await expect.poll(() => stage.read(".mework/config.toml")).toContain("results = 7");
  await user.inspect("web-services");
  await user.closeDialog();
  await expect(user.row("Web search")).not.toContainText("Not set up");
  await user.closeDialog();

  const request = await user.turn("hello");
  expect(JSON.stringify(request.body)).toContain("- critic: Finds fault.");
  expect(request.tools).toContain("web_search");
});
