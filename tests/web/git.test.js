import { expect, test } from "./fixtures.js";
import { COMMIT_ALL, call, finish, say, write } from "./stage.js";

test("Changes stages, discards and brings back, commits with a suggested message, and pushes", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh(`echo one >a; echo one >b; ${COMMIT_ALL}; git init -q --bare ../remote; git remote add origin ../remote
    echo two >a; echo two >b; echo new >c`);
  await user.open();
  await page.keyboard.press("Alt+2");
  await expect(user.panel.getByRole("region", { name: "Git" })).toContainText("main");
  await user.click("Discard b");
  await expect(user.panel.getByRole("region", { name: "b", exact: true })).toHaveCount(0);
  expect(await stage.sh("cat b")).toBe("one\n");
  await page.reload();
  await user.panel.getByRole("button", { name: "Set aside" }).click();
  await user.clickOn(user.panel.getByRole("checkbox", { name: "Stage a", exact: true }));
  await expect(user.panel).toContainText("1 of 2 staged");
  await user.inspect("git");
  await user.click("Bring back b");
  await expect(user.panel).toContainText("1 of 3 staged");
  expect(await stage.sh("cat b")).toBe("two\n");

  await stage.replies(say("Count to two"));
  await user.click("Suggest a message");
  await expect(user.panel.getByLabel("Commit message")).toHaveValue("Count to two");
  await stage.sh("git add c");
  await user.click("Commit");
  await expect(user.panel.getByRole("alert")).toContainText("changed meanwhile");
  await expect(user.panel).toContainText("2 of 3 staged");
  await user.click("Commit");
  await expect(page.getByText(/Committed as \w+/)).toBeVisible();
  await user.click("Push");
  await expect(page.getByText("Pushed to origin/main.")).toBeVisible();
  expect(await stage.sh("git -C ../remote show --name-only --format=%s main")).toBe("Count to two\n\na\nc\n");
});

test("a new task's switch gives it a worktree, which is kept and merged, and a task's is discarded", async ({
  user,
  stage,
  page,
}) => {
  await stage.sh(`echo .env >.gitignore; echo SECRET=1 >.env; ${COMMIT_ALL}`);
  await user.open();
  await user.choose("Security level", "Accept edits");
  await user.click("Worktree");
  await user.click("Copy in");
  await user.pick(".env");
  await expect(user.button("Copy in")).toHaveCount(0);
  await user.inspect("worktree-draft");
  const { results } = await user.turn("Add a note", call("read", { path: ".env" }), write("note", "hello\n"));
  expect(results[0]).toContain("SECRET=1");
  expect(await stage.sh("ls")).toBe("");
  await user.click("Finish");
  await expect(user.dialog.getByRole("region", { name: "note" })).toContainText("hello");
  await user.inspect("worktree-finish");
  await user.click("Discard");
  await user.click("Cancel");
  await user.click("Keep");
  await page.keyboard.press("Alt+1");
  await user.click("note", user.panel);
  await user.panel.getByRole("textbox", { name: "note" }).fill("unsaved");
  await user.click("Finish");
  await expect(user.dialog).toContainText("Save or close these first: note");
  await expect(user.button("Merge into main")).toBeDisabled();
  await user.click("Keep");
  await user.panel.getByRole("textbox", { name: "note" }).fill("hello\n");
  await user.click("Finish");
  await user.click("Merge into main");
  await expect(user.button("Finish")).toHaveCount(0);
  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect(await stage.sh("cat note; git log -1 --format=%s; git branch")).toBe("hello\nAdd a note\n* main\n");

  await page.keyboard.press("Alt+b");
  await user.click("Dispatch a task");
  await user.dialog.getByLabel("Task", { exact: true }).fill("Try a thing");
  await user.dialog.getByLabel("Worker", { exact: true }).fill("shop");
  await user.dialog.getByLabel("Workspace").fill("devbox:project");
  await user.dialog.getByRole("checkbox", { name: "Worktree" }).check();
  await user.inspect("dispatch-worktree");
  await stage.replies(finish("research", "a"), finish("plan", "b"), write("thing", "tried\n"), finish("execute", "c"));
  await stage.replies(call("verdict", { pass: true, report: "Good." }));
  await user.click("Dispatch");
  await page.getByRole("region", { name: "Ended" }).getByRole("button").click();
  await user.dialog.getByRole("tab", { name: "Changes" }).click();
  await expect(user.dialog.getByRole("region", { name: "thing" })).toContainText("tried");
  await user.inspect("task-changes");
  await user.click("Finish");
  await user.click("Discard");
  await user.click("Discard", page.getByRole("dialog", { name: /^Discard mework/ }));
  await expect(page.getByText(/is discarded/)).toBeVisible();
  expect(await stage.sh("ls; git branch")).toBe("note\n* main\n");
});

test("unsaved text goes to the project's file when its worktree is merged elsewhere", async ({ user, stage, page }) => {
  await stage.sh(`echo old >note; ${COMMIT_ALL}`);
  await user.open();
  await user.click("Worktree");
  await expect(user.button("Finish")).toBeVisible();
  await page.keyboard.press("Alt+1");
  await user.click("note", user.panel);
  await user.panel.getByRole("textbox", { name: "note" }).fill("new");
  await stage.mework("conversation", "finish", user.shown, "--merge");
  await expect(user.button("Finish")).toHaveCount(0);
  await user.click("Save");
  await expect.poll(() => stage.sh("cat note")).toBe("new");
});
