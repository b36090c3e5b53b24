// What has been typed is sent, kept or asked about.

import { expect, test } from "./fixtures.js";
import { bash, call, finish, PROJECT, say, write } from "./stage.js";

test("a comment outlasts the turn's end and a reload, and follows its line", async ({ user, stage, page }) => {
  await user.open();
  await user.choose("Security level", "Full access");
  await stage.replies(write("a.py", "def one():\n    pass\ndef two():\n    pass\n"));
  await user.send("write it");
  await page.keyboard.press("Alt+2");
  await user.click("Comment on line 4");
  await page.keyboard.type("Half a");
  await stage.replies(say("Written."));
  await expect(user.button("Review the changed files (1)")).toBeVisible();
  await page.keyboard.type(" thought");
  await page.reload();
  await expect(user.panel.getByRole("textbox", { name: "Comment" })).toHaveValue("Half a thought");
  await user.click("Add the comment");
  await user.panel.getByLabel("Which changes").selectOption("1");

  await user.turn("more", bash("sed -i '1i import os\\nimport sys' a.py; echo b >b.py"));
  await user.click("Review the changed files (2)");
  await expect(user.panel.getByLabel("Which changes")).toHaveValue("2");
  await expect(user.panel.getByRole("region", { name: "A comment whose line is not shown" })).toContainText(
    "Half a thought",
  );
  await user.inspect("comment-elsewhere");
  await user.panel.getByLabel("Which changes").selectOption("all");
  await expect(user.panel.locator(".line:has(+ .comment) button")).toHaveText("6");
  await stage.replies(say("Addressed."));
  await user.click("Send to the model");
  await expect(user.timeline).toContainText("a.py:6");
});

test("unsent text follows a handoff, and outlasts its conversation's deletion without reaching another", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  await user.turn("bystander");
  await user.startNew();
  await user.turn("subject");
  const first = user.shown;
  await page.getByRole("button", { name: /tokens/ }).click();
  await user.pick("Hand off to a fresh context");
  await user.message.fill("Whatever you do,");
  await stage.replies(
    call("create_handoff_note", { name: "state", content: "Dug.", description: "So far" }),
    call("handoff", {}),
    say("Going on."),
  );
  await expect(user.timeline).toContainText("Going on.");
  await page.keyboard.type(" keep the tests");
  await expect(user.message).toHaveValue("Whatever you do, keep the tests");
  await expect.poll(async () => (await stage.json("conversation", "show", first)).composer.text).toBe("");

  await expect(user.button("Send")).toBeVisible();
  await stage.mework("conversation", "delete", user.shown);
  await expect(user.dialog.getByRole("textbox")).toBeFocused();
  await page.keyboard.type(".\n");
  await expect(user.dialog.getByRole("textbox")).toHaveValue("Whatever you do, keep the tests.\n");
  await user.inspect("deleted");
  await expect(page.locator("#message")).toHaveValue("");
});

test("a message takes ticked options along and answers a plan, and the plan stays readable", async ({
  user,
  stage,
  page,
}) => {
  const options = ["SQLite", "Postgres"].map((label) => ({ label }));
  const plan = (text) => [call("plan", { action: "write", content: text }), call("exit_plan_mode", {})];
  await user.open();
  await user.click("Plan");
  await expect(user.button("Plan")).toHaveAttribute("aria-pressed", "true");
  await stage.replies(call("ask_user", { questions: [{ question: "Which?", options }] }), ...plan("# Drop it"));
  await user.send("design it");
  await page.getByRole("radio", { name: "Postgres" }).check();
  await user.send("and be quick");
  const card = page.getByRole("region", { name: "Plan" });
  await expect(card).toContainText("Drop it");
  expect((await stage.lastRequest()).results.join()).toContain("→ Postgres");
  await expect(user.message).toHaveValue("");

  await stage.replies(...plan("# Keep it\n1. Add an **index**"));
  await user.send("no, keep the table");
  await expect(card).toContainText("Keep it");
  expect(JSON.stringify(await stage.lastRequest())).toContain("no, keep the table");
  await card.getByRole("textbox").fill("and a test");
  await user.click("Approve the plan");
  await stage.replies(say("Carried out."));
  await user.click("Approve the plan", user.dialog);
  await expect(user.timeline).toContainText("Carried out.");
  await expect(user.message).toHaveValue("and a test");
  await user.click("More for this conversation");
  await user.pick("Show the plan");
  await expect(user.dialog.locator("strong")).toHaveText("index");
  await user.inspect("plan");
});

test("a phase gets messages and asks before Esc, and edits of its plan and lessons are not lost", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh("echo 'Old lesson.' >_lessons.md");
  await stage.mework("task", "dispatch", "--to", "shop", "-w", PROJECT, "--priority", "P0", "--task", "Fix it");
  await user.open();
  await page.keyboard.press("Alt+b");
  const openTask = () => page.getByRole("main").getByRole("button", { name: "Fix it" }).click();
  const tab = (name) => user.dialog.getByRole("tab", { name, exact: true }).click();
  await openTask();
  await user.click("Transcript");
  await expect.poll(async () => (await stage.order("requests")).length).toBe(1);
  await user.send("look at the logs too");
  await expect(page.getByText("Goes in after these calls")).toBeVisible();
  await user.message.press("Escape");
  await user.click("Cancel", page.getByRole("dialog", { name: "Cancel this task?" }));
  await stage.replies(finish("research", "Facts."));
  await expect.poll(async () => JSON.stringify(await stage.lastRequest())).toContain("look at the logs too");
  await user.message.fill("too late");
  await stage.replies(finish("research", "More facts."), finish("plan", "1. Guess."));
  await expect(page.getByText("This phase has ended, and takes")).toBeVisible();
  await expect(user.message).toHaveValue("too late");

  await page.keyboard.press("Alt+b");
  await expect(page.getByRole("main")).toContainText("Needs approval");
  await openTask();
  await user.dialog.getByRole("textbox").fill("Do not guess.");
  await user.click("Approve the plan");
  await user.click("Cancel", page.getByRole("dialog", { name: "Approve without your feedback?" }));
  await stage.replies(finish("plan", "1. Measure."));
  await user.click("Send feedback");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect.poll(async () => JSON.stringify(await stage.json("inbox"))).toContain("Measure");
  await openTask();
  await user.click("Edit the plan");
  await user.dialog.getByLabel("_plan.md").fill("1. Measure twice.");
  await tab("Lessons");
  await user.dialog.getByLabel("_lessons.md").fill("My own lesson.");
  await tab("Plan");
  await expect(user.button("Approve the plan")).toHaveCount(0);
  await user.click("Save");
  const verdict = (pass, report) => call("verdict", { pass, report });
  await stage.replies(
    finish("execute", "Done."),
    verdict(false, "It measured once."),
    finish("execute", "Again."),
    verdict(true, "Good."),
  );
  await user.click("Edit the plan");
  await user.dialog.getByLabel("_plan.md").fill("1. Measure thrice.");
  await stage.mework("task", "approve", (await stage.json("task", "list"))[0].id);
  await expect(user.dialog).toContainText(/decided on elsewhere.*thrice/);
  await user.click("Discard");
  await expect(user.dialog).toContainText("Measure twice.");
  await user.closeDialog();
  await expect(page.getByRole("region", { name: "Ended" })).toContainText("Passed");

  await openTask();
  const row = (text) => user.dialog.getByRole("listitem").filter({ hasText: text });
  await expect(row("Verify")).toHaveText([/Failed/, /Passed/]);
  await user.inspect("task-runs");
  await user.click("Report", row("Failed"));
  await expect(user.dialog).toContainText("It measured once.");
  await user.closeDialog();
  await user.click("Feedback", row("Sent back"));
  await expect(user.dialog).toContainText("Do not guess.");
  await user.closeDialog();
  await tab("Lessons");
  await user.click("Save");
  await expect
    .poll(() => stage.sh("cat _lessons.md"))
    .toMatch(/^My own lesson\.\n\n### Fix it.*\nIt measured once\.\n$/);
});
