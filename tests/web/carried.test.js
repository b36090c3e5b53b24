// Which settings go from one conversation to the next, and the rules that hold in them.

import { expect, test } from "./fixtures.js";
import { bash, PROJECT, say, write } from "./stage.js";

test("an untouched draft takes the project's preset and shows it, and last used follows each change", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("mkdir -p ../other .mework/skills/tidy; cat >.mework/skills/tidy/SKILL.md", {
    input: "---\ndescription: Tidies\n---\nTidy.",
  });
  await stage.mework("preset", "add", "careful", "tool.write=off");
  await stage.mework("preset", "default", "careful", "-w", "devbox:other");
  await user.open(PROJECT);
  await expect(user.button("Preset: mework")).toBeVisible();
  await user.choose("Security level", "Full access");
  await user.settings("Skills");
  await user.toggle("tidy", true);
  await user.closeDialog();
  await user.turn("first");
  await user.settings("Skills");
  await user.click("Delete tidy");
  await user.click("Delete");
  await expect(user.row("tidy")).toContainText("Dangling");
  await user.settings("Agent roles");
  await user.click("Add a role");
  await user.dialog.getByLabel("Name").fill("critic");
  await user.click("Save");
  await user.settings("Presets");
  await user.click("Rename careful");
  await user.dialog.getByLabel("Name").fill("wary");
  await user.click("Save");
  await expect(user.button("Apply wary")).toBeVisible();
  await user.closeDialog();

  await user.startNew("New conversation in project");
  await expect(user.button("Preset: The settings last used")).toBeVisible();
  await expect(user.button("Security level: Full access")).toBeVisible();
  const { settings } = await stage.json("conversation", "show", user.shown);
  expect(settings.skills).toEqual([]);
  expect(settings.roles.map(({ name }) => name)).toContain("critic");
  await user.message.fill("fix a typo");
  await expect
    .poll(async () => (await stage.json("conversation", "show", user.shown)).composer.text)
    .toBe("fix a typo");
  await user.startNew("New conversation in other");
  await expect(user.button("Preset: wary")).toBeVisible();
  await expect(user.message).toHaveValue("fix a typo");
  await expect(user.button("Security level: Manual")).toBeVisible();

  await user.entry("System prompt").click({ button: "right" });
  await user.pick("Edit");
  await user.dialog.getByLabel("Text").fill("My own prompt.");
  await user.click("Save");
  await user.choose("Security level", "Full access");
  await user.click("Preset: wary");
  await user.pick("lean");
  await user.click("Cancel", page.getByRole("dialog", { name: "Replace the timeline?" }));
  await user.startNew("New conversation in project");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("project / New task");
  await expect(user.timeline).toContainText("My own prompt.");
  await user.startNew("New conversation in other");
  await expect(user.button("Security level: Manual")).toBeVisible();
});

test("an edited hook can be selected again under a gray lock", async ({ user, stage }) => {
  const declare = (command) => {
    const hooks = { Stop: [{ hooks: [{ type: "command", name: "check", command }] }] };
    return stage.sh("mkdir -p .mework; cat >.mework/hooks.json", { input: JSON.stringify({ hooks }) });
  };
  await declare("true");
  await user.open();
  await user.choose("Model", "lab/fixed");
  await user.settings("Hooks");
  const rows = user.dialog.getByRole("listitem");
  await rows.getByRole("checkbox").click();
  await expect(user.dialog).toContainText("1 selected");
  await user.closeDialog();
  await user.turn("first");
  await declare("touch checked");
  await user.settings("Hooks");
  await rows.filter({ hasText: "Dangling" }).getByRole("checkbox").click();
  await expect(rows).toHaveCount(1);
  await user.closeDialog();
  await user.turn("second");
  await user.settings("Hooks");
  await rows.getByRole("checkbox").click();
  await expect(user.dialog).toContainText("1 selected");
  await user.closeDialog();
  await user.turn("third");
  expect(await stage.sh("ls")).toBe("checked\n");
});

test("rules are added, shown where they were made and used, and revoked", async ({ user, stage, page }) => {
  stage.append(".mework/config.toml", '[approvals]\ndeny = ["bash:shred"]\n');
  await user.open();
  await user.settings("Rules");
  const rule = user.dialog.getByRole("textbox", { name: "Rule" });
  await rule.fill("bsh:make");
  await user.click("Add");
  await expect(user.dialog.getByRole("alert")).toContainText("did you mean bash");
  await rule.fill("edit:notes/**");
  await user.click("Add");
  await expect(user.dialog.getByRole("region", { name: "In this conversation" })).toContainText("edit:notes/**");
  await user.closeDialog();

  await stage.replies(bash("mkdir one"), bash("mkdir two"), write("notes/a", "a"), bash("shred notes/a"), say("Made."));
  await user.send("make them");
  await user.click("Always allow");
  await page.getByRole("menuitem", { name: "in this project" }).click();
  await expect(user.timeline).toContainText("Made.");
  await expect(user.entry("mkdir one")).toContainText("New rule: bash:mkdir");
  await expect(user.entry("mkdir two")).toContainText("By rule: bash:mkdir");
  await expect(user.entry("notes/a")).toContainText("By rule: edit:notes/**");
  await expect(user.entry("shred")).toContainText(/By rule: bash:shred.*Denied/);
  await user.inspect("rules-in-the-timeline");

  await user.settings("Rules");
  await expect(user.dialog.getByRole("region", { name: "Everywhere" })).toContainText("bash:shred");
  await user.inspect("rules");
  await user.click("Revoke bash:mkdir");
  await expect(user.dialog.getByRole("region", { name: "In this project" })).toContainText("None");
  await user.closeDialog();
  await stage.replies(bash("mkdir three"));
  await user.send("one more");
  await expect(page.getByRole("region", { name: "Approval" })).toContainText("mkdir three");
});
