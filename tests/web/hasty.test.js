// A seeded user who doubles clicks, goes Back and reloads. PAGE_SEEDS=1,2,3 runs others.

import { expect, test } from "./fixtures.js";
import { bash, say } from "./stage.js";

function generator(seed) {
  let state = seed;
  return (below) => {
    state = (state * 1103515245 + 12345) % 2 ** 31;
    return Math.floor(state / 2 ** 16) % below;
  };
}

for (const seed of (process.env.PAGE_SEEDS ?? "1").split(",").map(Number)) {
  test(`a hasty user causes nothing unintended and loses no text (seed ${seed})`, async ({ user, stage, page }) => {
    const random = generator(seed);
    const click = (control) =>
      random(3) ? user.clickTwice(control, () => page.waitForTimeout(random(300))) : user.clickOn(control);
    /** Goes away and comes back. A dialog's text is kept by saying no to the browser's question. */
    const stray = async () => {
      const title = await page.locator("h1").textContent();
      const way = random(3);
      if (way === 0) return;
      if (way === 1) {
        const asks = await page.locator(".dialog").count();
        page.removeAllListeners("dialog");
        page.on("dialog", (question) => (asks ? question.dismiss() : question.accept()));
        const asked = asks && page.waitForEvent("dialog");
        await (asks ? page.evaluate(() => void setTimeout(() => location.reload())) : page.reload());
        await asked;
      } else {
        await page.goBack();
        await expect(page.locator("h1")).toContainText("bystander");
        await page.goForward();
      }
      await expect(page.locator("h1")).toHaveText(title);
    };
    await user.open();
    await user.turn("bystander");
    const bystander = user.shown;
    const untouched = await stage.mework("conversation", "show", bystander);
    await user.startNew();
    await user.turn("subject");

    const wanted = ["subject"];
    const made = [];
    const card = page.getByRole("region", { name: "Approval" });
    const queued = page.getByRole("region", { name: "Queue" }).getByRole("listitem");
    for (const round of [1, 2]) {
      await stage.replies({ calls: ["a", "b"].flatMap((name) => bash(`echo ran >>${name}${round}`).calls) });
      await user.message.fill(`message ${round}`);
      await stray();
      await click(user.button("Send"));
      await expect(card).toContainText(`a${round}`);
      for (const [at, text] of [`kept ${round}`, `dropped ${round}`].entries()) {
        await user.message.fill(text);
        await click(user.button("Queue"));
        await expect(queued).toHaveCount(at + 1);
      }
      await click(user.button("Delete", queued.last()));
      await expect(queued).toHaveCount(1);
      await stage.replies(say("Went on."), say(`Had ${round}.`));
      for (const name of [`a${round}`, `b${round}`]) {
        await expect(card).toContainText(name);
        const allows = random(2) === 0;
        if (allows) made.push(`${name}:ran`);
        else await card.getByRole("textbox").fill(`not ${name}`);
        await stray();
        await click(user.button(allows ? "Allow once" : "Deny"));
        if (allows) continue;
        await expect(user.timeline).toContainText(`not ${name}`);
        // A reason holds back the rest of the reply.
        break;
      }
      await expect(user.timeline).toContainText(`Had ${round}.`);
      await expect(user.button("Send")).toBeVisible();

      await user.click("More for this message", user.entry(`kept ${round}`));
      await user.pick("Edit");
      await user.dialog.getByLabel("Text").fill(`edited ${round}`);
      await stray();
      await click(user.button("Save"));
      await expect(page.locator(".dialog")).toHaveCount(0);
      wanted.push(`message ${round}`, `edited ${round}`);
    }
    const { timeline, queue } = await stage.json("conversation", "show", user.shown);
    expect(timeline.filter(({ kind }) => kind === "user").map(({ text }) => text)).toEqual(wanted);
    expect(queue).toEqual([]);
    await expect(user.message).toHaveValue("");
    expect((await stage.sh("grep -r ran || :")).split("\n").filter(Boolean).sort()).toEqual(made.sort());
    expect(await stage.mework("conversation", "show", bystander)).toBe(untouched);
  });
}
