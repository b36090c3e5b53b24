import { existsSync } from "node:fs";
import { expect, test } from "./fixtures.js";
import { bash, PROJECT, say } from "./stage.js";

const skill = (name) => `---\ndescription: About ${name}\n---\nDo it well.\n`;
const HOOKS = '{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "name": "lint", "command": "true"}]}]}}';

test("P1, P2, P9, P10 and L1 to L7: tools, and the lock", async ({ user, stage, page }) => {
  await user.open();
  await user.click("More for this conversation");
  await user.pick("Conversation settings");
  await expect(user.dialog.getByRole("tab")).toHaveText([
    "Tools",
    "Advanced tools",
    "Skills",
    "MCP",
    "Language servers",
    "Hooks",
    "Agent roles",
    "Set-up",
    "Rules",
    "Presets",
  ]);
  const shells = JSON.parse(await stage.mework("connect", "devbox", "--json")).shells.map(({ name }) => name);
  const group = user.dialog.getByRole("region", { name: "Shell" });
  expect((await group.locator("label").allTextContents()).sort()).toEqual(shells.toSorted());
  await expect(user.dialog.getByRole("listitem").filter({ hasText: "Needs review" })).toHaveCount(shells.length + 14);
  await user.click("Turn on all of Shell");
  await expect(group.getByRole("checkbox", { checked: true })).toHaveCount(shells.length);
  await user.click("Turn off all of Shell");
  await expect(group.getByRole("checkbox", { checked: true })).toHaveCount(0);
  await user.closeDialog();
  const first = await user.turn("one");
  expect(first.tools).not.toContain("bash");

  await user.settings("Tools");
  await expect(user.row("bash")).not.toContainText("invalidates");
  await expect(user.row("grep")).toContainText("Changing it invalidates the cache");
  await user.inspect("settings-orange");
  await user.checkbox("grep").click();
  await expect(user.dialog).toContainText(/This change invalidates the cache.*costs about \$0\./);
  await user.inspect("cache-warning");
  await user.click("Cancel");
  await expect(user.checkbox("grep")).toBeChecked();
  await user.checkbox("grep").click();
  await user.click("Change anyway");
  await expect(user.dialog).toContainText("unless they are changed back: tool.grep");
  await user.toggle("find", false);
  await user.toggle("find", true);
  await user.settings("Advanced tools");
  await expect(user.row("Tool discovery")).toContainText("invalidates");
  await expect(user.row("Security level")).not.toContainText("invalidates");
  await user.inspect("settings-advanced");
  await user.closeDialog();

  await user.choose("Model", "lab/other");
  await user.settings("Tools");
  await expect(user.dialog).not.toContainText("invalidates");
  await user.closeDialog();
  await user.choose("Model", "lab/m");
  await expect(page.getByText("Put back, as this model's lock has them: tool.grep")).toBeVisible();
  expect((await user.turn("two")).body.tools).toEqual(first.body.tools);

  await user.choose("Model", "lab/fixed");
  await user.turn("three");
  await user.settings("Tools");
  await expect(user.checkbox("grep")).toBeDisabled();
  await expect(user.row("grep")).toContainText("Fixed for this model");
  await user.inspect("settings-gray");
  await user.closeDialog();
  await user.choose("Security level", "Full access");
});

test("L1: the marks go by themselves when the cache goes cold", async ({ user, stage, page }) => {
  stage.append(".mework/config.toml", "[providers.lab.models.brief]\nmid_conversation_tools = true\n");
  await page.clock.install();
  await user.open();
  await user.choose("Model", "lab/brief");
  await user.turn("one");
  await user.settings("Tools");
  await expect(user.row("grep")).toContainText("invalidates");
  stage.append(".mework/config.toml", "cache_minutes = 0\n");
  await page.clock.fastForward("31:00");
  await expect(user.row("grep")).not.toContainText("invalidates");
});

test("P3 to P8: the catalog, by workspace", async ({ user, stage, page }) => {
  stage.append(".mework/skills/tidy/SKILL.md", skill("tidy"));
  stage.append("local/.mework/skills/near/SKILL.md", skill("near"));
  stage.append("bin/xdg-open", '#!/bin/sh\necho "$1" >"$HOME/opened"\n', 0o755);
  await stage.sh(
    `mkdir -p .mework/skills/far; printf -- '${skill("far")}' >.mework/skills/far/SKILL.md; echo '${HOOKS}' >.mework/hooks.json`,
  );
  await stage.sh(`echo '{"mcpServers": {"db": {"command": "false"}, "kept": {"command": "true"}}}' >.mework/mcp.json`);
  await user.open(PROJECT, "./local");

  await user.settings("Skills");
  await expect(user.dialog.getByRole("heading", { level: 3 })).toHaveText([
    "Global",
    "1/home/tester/projectSSH: devbox",
    `2${stage.variables.HOME}/localLocal`,
  ]);
  for (const name of ["tidy", "far"]) await user.toggle(name, true);
  await expect(user.dialog).toContainText("2 selected");
  await user.click("Open the global config folder");
  await expect
    .poll(() => existsSync(`${stage.variables.HOME}/opened`) && stage.read("opened"))
    .toBe(`${stage.variables.HOME}/.mework\n`);

  await user.settings("MCP");
  await user.click("Delete db");
  await expect(user.dialog).toContainText("deleted from disk: /home/tester/project/.mework/mcp.json on SSH: devbox");
  await user.click("Delete");
  await expect(user.row("kept")).toBeVisible();
  await expect(user.row("db")).toHaveCount(0);
  expect(JSON.parse(await stage.sh("cat .mework/mcp.json"))).toEqual({ mcpServers: { kept: { command: "true" } } });
  await user.settings("Hooks");
  await user.dialog.getByRole("checkbox").click();
  await expect(user.dialog).toContainText("1 selected");

  await user.settings("Skills");
  await stage.sh("rm -r .mework/skills/far");
  await expect(user.row("far")).toContainText("Dangling");
  await user.inspect("settings-skills");
  await user.click("Open the config folder of /home/tester/project");
  await expect(user.button("hooks.json", user.panel)).toBeVisible();
  await user.send("go");
  await expect(page.getByRole("alert")).toContainText("far");
  await user.settings("Skills");
  await user.checkbox("far").click();
  await expect(user.row("far")).toHaveCount(0);
  await user.closeDialog();
  await user.turn("go");
  await expect(user.entry("Hook")).toContainText(/lint.*Passed.*SSH: devbox/);

  await user.click("Close the panel");
  await stage.order("linkDown");
  await expect(user.sidebar.getByRole("img", { name: "Connected", exact: true })).toHaveCount(1);
  await user.settings("Skills");
  await expect(user.dialog.getByRole("region", { name: "SSH: devbox" }).getByRole("alert")).toContainText(
    "SSH: devbox",
  );
  await expect(user.checkbox("near")).toBeEnabled();
  await expect(user.dialog).not.toContainText("Dangling");
});

test("R1 to R7: presets and their templates", async ({ user, stage, page }) => {
  await stage.sh(`mkdir -p .mework/skills/far ../bare; printf -- '${skill("far")}' >.mework/skills/far/SKILL.md`);
  await stage.mework("open", "--no-browser", "devbox:bare");
  await user.open();
  await user.choose("Security level", "Full access");
  await user.turn("one", bash("echo real result"));
  const exported = (name) => stage.mework("preset", "export", name);
  const name = async (text) => {
    await user.dialog.getByLabel("Name").fill(text);
    await user.click("Save");
    await expect(user.row(text)).toBeVisible();
  };

  await user.settings("Presets");
  await user.click("Save as preset");
  await user.checkbox("Use the current context as the template").check();
  await name("recorded");
  expect(await exported("recorded")).toMatch(/security = "full".*real result/s);
  for (const name of ["mework", "lean"]) {
    await expect(user.row(name)).toContainText("Built in");
    await expect(user.button(`Delete ${name}`)).toBeDisabled();
  }
  await user.inspect("presets");

  await user.click("Open preset", user.row("mework"));
  await expect(user.button("Save as new preset")).toBeVisible();
  await expect(user.button("Save preset")).toHaveCount(0);
  await user.toggle("grep", false);
  await user.click("Save as new preset");
  await name("mine");
  expect(await exported("mine")).not.toMatch(/"fork", "grep"/);
  expect(await exported("mework")).toMatch(/"fork", "grep"/);

  await user.click("Open preset", user.row("mine"));
  await expect(user.button("Save preset")).toBeVisible();
  await user.settings("Skills");
  await expect(user.dialog.getByRole("heading", { level: 3 })).toHaveText([
    "Global",
    "/home/tester/projectSSH: devbox",
  ]);
  await user.toggle("far", true);
  await user.settings("Conversation template");
  await user.click("Add a message");
  await user.pick("Tool call");
  await user.dialog.getByRole("textbox", { name: "Tool", exact: true }).fill("bash");
  await user.dialog.getByLabel("Arguments, as JSON").fill('{"command": "touch never"}');
  await user.click("Save");
  await expect(user.dialog.getByRole("article")).toHaveCount(2);
  await user.inspect("template");
  expect(await exported("mine")).toContain("touch never");
  expect(await exported("mine")).not.toContain("far@");
  await user.click("Save preset");
  await expect.poll(() => exported("mine")).toContain("far@");

  await user.click("Apply mine");
  await expect(user.dialog).toContainText("Replace the timeline?");
  await user.click("Replace");
  await expect(page.getByText("mine is applied.")).toBeVisible();
  await user.click("Delete mine");
  await user.click("Delete");
  await expect(user.row("mine")).toHaveCount(0);
  await user.closeDialog();
  await expect(user.timeline.getByRole("article")).toContainText(["System prompt", "touch never"]);
  expect((await user.turn("two")).tools).not.toContain("grep");
  expect(await stage.sh("ls")).toBe("");
});

test("a new task offers the project's set-up once, and the settings account for its files", async ({
  user,
  stage,
  page,
}) => {
  const settings = {
    hooks: { Stop: [{ hooks: [{ command: "touch stopped" }] }] },
    permissions: { allow: ["Bash(make:*)"], deny: ["Read(./.env)"] },
    statusLine: {},
  };
  await stage.sh(`mkdir -p .claude/commands .claude/agents; cd .claude; echo '${JSON.stringify(settings)}' >settings.json
    printf -- '---\\ndescription: Fixes a bug\\nargument-hint: <number>\\n---\\nFix bug $ARGUMENTS.' >commands/fix.md
    printf -- '---\\ndescription: Finds fault\\ncolor: red\\n---\\nBe harsh.' >agents/critic.md; echo Rules >CLAUDE.md`);
  await user.open(PROJECT);
  await expect(page.getByRole("region", { name: "Set-up" })).toContainText("not in use: 2");
  await user.inspect("set-up-bar");
  await user.click("See them");
  await expect(user.dialog).toContainText("touch stopped");
  await user.inspect("set-up-offer");
  await user.click("Use them");
  await expect(page.getByRole("region", { name: "Set-up" })).toHaveCount(0);

  await stage.replies(say("Fixed."));
  await page.getByRole("textbox", { name: "Message" }).fill("/f");
  await expect(page.getByRole("option")).toContainText("Fixes a bug");
  await page.keyboard.press("Tab");
  await page.keyboard.type("12\n");
  await expect.poll(() => stage.sh("ls")).toContain("stopped");
  expect(JSON.stringify(await stage.lastRequest())).toContain("Fix bug 12.");

  await user.settings("Set-up");
  await expect(user.row("allow Bash(make:*)")).toContainText("In use");
  await expect(user.row("critic")).toContainText("color");
  await expect(user.row("statusLine of settings.json")).toContainText("Left out");
  await user.inspect("settings-set-up");
  await user.click("Choose what to use");
  await user.click("Don't use");
  await user.click("Change anyway");
  await expect(user.row("allow Bash(make:*)")).toContainText("Not accepted");
});
