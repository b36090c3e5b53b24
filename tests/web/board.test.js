import { expect, test } from "./fixtures.js";
import { bash, call, finish, PROJECT } from "./stage.js";

const lane = (page, name) => page.getByRole("main").getByRole("region", { name, exact: true });

test("a P0 task is dispatched, sent back, edited, approved, steered by a lesson, and its cost is charted", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  await page.keyboard.press("Alt+b");
  await user.click("Dispatch a task");
  await user.dialog.getByLabel("Task", { exact: true }).fill("Retry <b>failed</b> card payments");
  await user.dialog.getByLabel("Worker", { exact: true }).fill("shop");
  await user.dialog.getByLabel("Workspace").fill("devbox:nowhere");
  await user.dialog.getByLabel("Priority").selectOption("P0");
  await user.click("Dispatch");
  await expect(user.dialog).toContainText("does not exist");
  await user.dialog.getByLabel("Workspace").fill(PROJECT);
  await user.inspect("dispatch");
  await user.click("Dispatch");
  await expect(lane(page, "Research")).toContainText("Retry <b>failed</b> card payments");

  await stage.replies(
    bash("ls"),
    finish("research", "## Facts\nIt charges once."),
    finish("plan", "1. Drop the table."),
  );
  await expect(lane(page, "Plan")).toContainText("Needs approval");
  await expect(page).toHaveTitle("(1) Mework");
  await page.reload();
  await user.click("Inbox 1");
  await user.inspect("inbox");
  await user.dialog.getByRole("button", { name: "Drop the table." }).click();
  await stage.replies(finish("plan", "## Steps\n1. Keep the table.\n2. Add `retry`."));
  await user.dialog.getByRole("textbox").fill("Lose no data.");
  await user.click("Send feedback");
  await expect.poll(async () => JSON.stringify(await stage.lastRequest())).toContain("Lose no data.");
  await expect(lane(page, "Plan")).toContainText("Needs approval");

  await page.keyboard.press("Alt+a");
  await expect(user.dialog).toContainText("Keep the table.");
  await user.inspect("plan-review");
  await stage.sh("echo '3. Slipped in.' >>_plan.md");
  await user.click("Approve the plan");
  await expect(user.dialog.getByRole("alert")).toContainText("has changed since you read it");
  await expect(user.dialog).toContainText("Slipped in.");
  await user.click("Edit the plan");
  await user.dialog.getByRole("textbox", { name: "_plan.md" }).fill("1. Only this.");
  await user.click("Save");
  await expect(user.dialog.getByRole("listitem")).toHaveText(["Only this."]);
  await user.settings("Lessons");
  await user.dialog.getByRole("textbox", { name: "_lessons.md" }).fill("Use pnpm.");
  await user.click("Save");
  await expect(user.button("Save")).toBeDisabled();
  await expect.poll(() => stage.sh("cat _lessons.md || :")).toBe("Use pnpm.");
  await user.inspect("lessons");
  await user.settings("Plan");
  await user.click("Approve the plan");
  await expect(lane(page, "Execute")).toContainText("Running");
  await expect.poll(async () => JSON.stringify(await stage.lastRequest())).toMatch(/Use pnpm\..*1\. Only this\./);

  await stage.mework("task", "dispatch", "--to", "shop", "--task", "Write the changelog");
  await expect(lane(page, "Queued")).toContainText("Workspace busy");
  await user.inspect("board");
  await stage.replies(finish("execute", "Added it."), call("verdict", { pass: true, report: "All 12 tests pass." }));
  await lane(page, "Ended").getByRole("button", { name: "Passed" }).click();
  await user.inspect("task");
  await user.settings("Verdict");
  await expect(user.dialog).toContainText("All 12 tests pass.");
  await user.settings("Cost and time");
  await expect(user.dialog.getByRole("row", { name: "Research" })).toContainText("$0.24");
  await user.settings("Overview");
  await user.button("Transcript").first().click();
  await expect(user.timeline).toContainText("_research.md");
  await expect(user.message).toBeHidden();
  await user.inspect("transcript");

  await page.goBack();
  await user.click("Cost and time");
  await expect(user.dialog.getByRole("table", { name: "By worker" })).toContainText("$0.72");
  await user.inspect("costs");
  await user.closeDialog();
  await lane(page, "Research").getByRole("button").click();
  await user.click("Cancel the task");
  await user.click("Cancel the task", user.dialog);
  await user.click("Try again");
  await expect(user.dialog).toContainText("Attempt 2");
});
