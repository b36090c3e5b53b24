import { expect, test } from "./fixtures.js";
import { bash, COMMIT_ALL, call } from "./stage.js";

test("every control is within reach in a low window, a narrow one and on a phone", async ({ user, stage, page }) => {
  const overflowing = () =>
    page.evaluate(() => {
      const isScrolledTo = (element) => element.closest(".lanes, .tabs, .xterm, .cm-editor");
      const all = [...document.querySelectorAll("button, input, select, textarea")];
      const shown = all.filter(
        (element) => element.checkVisibility({ visibilityProperty: true }) && !isScrolledTo(element),
      );
      const boxes = shown.map((element) => [element.ariaLabel ?? element.textContent, element.getBoundingClientRect()]);
      return boxes.filter(([, { left, right }]) => left < 0 || right > innerWidth + 1).map(([name]) => name);
    });
  const fits = async (name) => {
    expect(await overflowing(), name).toEqual([]);
    if (process.env.SCREENSHOTS) await user.inspect(`narrow-${name}`);
  };
  await stage.sh(`echo one >a.txt; ${COMMIT_ALL}; echo two >a.txt`);
  await page.setViewportSize({ width: 1024, height: 600 });
  await user.open();
  const todos = ["one", "two", "three", "four", "five"].map((content) => ({ content, status: "pending" }));
  await stage.replies(call("todo", { todos }), bash(`touch x\n${"echo a long command\n".repeat(80)}`));
  await user.send("go");
  await user.click("There is more below");
  for (const text of ["one", "two", "three", "four"]) await user.send(text);
  await user.message.fill("a\nb\nc\nd");
  for (const name of ["Stop", "Allow once"]) await expect(user.button(name)).toBeInViewport({ ratio: 1 });
  await fits("low");

  await page.setViewportSize({ width: 1000, height: 700 });
  await user.click("Files");
  await expect(user.sidebar).toHaveCount(0);
  await user.click("Sidebar");
  await expect(user.sidebar).toBeVisible();
  await fits("drawer");
  await user.click("Close the sidebar");
  await user.click("Sidebar");
  await user.message.press("Escape");
  await expect(user.sidebar).toHaveCount(0);
  await expect(user.button("Allow once")).toBeVisible();

  await page.setViewportSize({ width: 390, height: 760 });
  await user.click("a.txt");
  await expect(page.getByRole("textbox", { name: "a.txt" })).toBeVisible();
  await fits("files");
  for (const [name, sign] of [
    ["Changes", "0 of 1 staged"],
    ["Terminal", "tester@"],
    ["Tasks", "bash"],
  ]) {
    await user.click("Close the panel");
    await user.click(name);
    await expect(user.panel).toContainText(sign);
    await fits(name);
  }
  await user.click("Close the panel");
  for (const name of ["Stop", "Allow once"]) await expect(user.button(name)).toBeInViewport({ ratio: 1 });
  await fits("card");
  for (const name of ["Advanced tools", "Rules", "Presets"]) {
    await user.settings(name);
    await fits(name);
  }
  await user.closeDialog();
  await user.click("Sidebar");
  await user.sidebar.getByRole("button", { name: "Task board" }).click();
  await fits("board");
  await user.click("Dispatch a task");
  await fits("dispatch");
});
