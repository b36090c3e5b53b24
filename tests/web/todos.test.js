import { expect, test } from "./fixtures.js";
import { bash, call } from "./stage.js";

const STEPS = ["Read the parser", "Fix <b>it</b>", "Run the tests"];
const todo = (...statuses) => call("todo", { todos: statuses.map((status, at) => ({ content: STEPS[at], status })) });

test("the to-do list follows the turn, makes room for a card, and goes when all is done", async ({
  user,
  stage,
  page,
}) => {
  await user.open();
  const list = page.getByRole("region", { name: "To-do list" });
  const step = (status) => list.getByRole("listitem").filter({ has: page.getByRole("img", { name: status }) });
  await stage.replies(
    todo("in_progress", "pending", "pending"),
    bash("touch asked"),
    todo("completed", "in_progress", "pending"),
    { text: "Fixing it now", hangsAfter: "Fixing" },
  );
  await user.send("fix the parser");
  await expect(page.getByRole("region", { name: "Approval" })).toBeVisible();
  await expect(list).toHaveText(/^\s*0 of 3 done\s*Read the parser\s*$/);

  await user.click("Allow once");
  await expect(step("Completed")).toHaveText(STEPS[0]);
  await expect(step("In progress")).toHaveText(STEPS[1]);
  await expect(step("Not started")).toHaveText(STEPS[2]);
  await user.entry("1 of 3 done").getByRole("button", { name: "todo" }).click();
  await expect(user.entry("1 of 3 done")).toContainText("Run the tests");
  await user.inspect("todos");
  await user.click("Stop");
  await expect(user.timeline).toContainText("Stopped.");

  await page.reload();
  await expect(list.getByRole("listitem")).toHaveText(STEPS);
  await list.getByRole("button").click();
  await expect(list.getByRole("listitem")).toHaveCount(0);
  await user.turn("the rest", todo("completed", "completed", "completed"));
  await expect(list).toHaveCount(0);
});
