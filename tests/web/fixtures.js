import { test as base, expect } from "@playwright/test";
import axe from "axe-core";
import { PROJECT, Stage, say } from "./stage.js";

export { expect };

/** Runs in the page. A menu opens at the press, so its click does not matter. */
export function noteHeldBackClicks() {
  const note = ({ target, detail, isTrusted }) => {
    if (isTrusted && detail === 1)
      window.wasHeldBack = !!target.closest("[data-settling]") && !target.closest("[aria-haspopup]");
  };
  addEventListener("click", note, { capture: true });
}

/** What a user does on the page, in the page's own words. */
class User {
  constructor(page, stage) {
    Object.assign(this, { page, stage });
    this.message = page.getByRole("textbox", { name: "Message" });
    this.timeline = page.getByRole("region", { name: "Timeline" });
    this.sidebar = page.getByRole("navigation");
    this.panel = page.getByRole("complementary");
    this.dialog = page.getByRole("dialog").last();
  }

  async open(...workspaces) {
    await this.page.goto(
      await this.stage.mework("open", "--no-browser", ...(workspaces.length > 0 ? workspaces : [PROJECT])),
    );
    await expect(this.message).toBeFocused();
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  click(name, within) {
    return this.clickOn(this.button(name, within));
  }

  /** The page holds back a click on a control that has changed just as it came. A user then clicks again. */
  async clickOn(control) {
    do await control.click();
    while (await this.page.evaluate("window.wasHeldBack"));
  }

  /** Two clicks at one point. The second comes when `between` has, and is a double click's. */
  async clickTwice(control, between) {
    await this.clickOn(control);
    await between?.();
    await this.page.mouse.down({ clickCount: 2 });
    await this.page.mouse.up({ clickCount: 2 });
  }

  /** The id of the conversation that is shown. */
  get shown() {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get("conversation");
  }

  /** Goes to the draft, and waits until it is shown. */
  async startNew(button = "New task") {
    await this.page.getByRole("button", { name: button }).click();
    await expect(this.page.getByRole("heading", { level: 1 })).toContainText("New task");
    await expect(this.message).toBeFocused();
  }

  /** An item of the open menu, or of its submenus in turn. */
  async pick(...names) {
    const menu = this.page.getByRole("menu").last();
    for (const name of names)
      await menu
        .getByRole("menuitem", { name, exact: true })
        .or(menu.getByRole("menuitemcheckbox", { name, exact: true }))
        .click();
    await expect(this.page.getByRole("menu")).toHaveCount(0);
  }

  async choose(setting, value) {
    await this.page.getByRole("button", { name: `${setting}:` }).click();
    await this.pick(value);
    await expect(this.button(`${setting}: ${value}`)).toBeVisible();
  }

  async send(text) {
    // The last conversation stays until the next has arrived, and would get the text.
    await expect(this.page.getByRole("main")).toHaveAttribute("aria-busy", "false");
    await this.message.fill(text);
    await this.message.press("Enter");
  }

  /** A whole turn of these replies. Returns its last request. */
  async turn(text, ...replies) {
    await this.stage.replies(...replies, say(`Done with ${text}.`));
    await this.send(text);
    await expect(this.timeline.getByRole("article").filter({ hasText: `Done with ${text}.` })).toBeVisible();
    await expect(this.button("Send")).toBeVisible();
    return this.stage.lastRequest();
  }

  entry(text) {
    return this.timeline.getByRole("article").filter({ hasText: text }).first();
  }

  async settings(page) {
    if (!(await this.page.getByRole("dialog").count())) await this.page.keyboard.press("Control+Shift+Comma");
    await this.dialog.getByRole("tab", { name: page, exact: true }).click();
  }

  checkbox(name) {
    return this.dialog.getByRole("checkbox", { name, exact: true });
  }

  row(name) {
    return this.dialog.getByRole("listitem").filter({ has: this.page.getByText(name, { exact: true }) });
  }

  /** A box is ticked only once the controller has the change. */
  async toggle(name, checked) {
    await this.checkbox(name).click();
    await expect(this.checkbox(name)).toBeChecked({ checked });
  }

  async closeDialog() {
    const before = await this.page.locator(".dialog").count();
    await this.click("Close", this.dialog);
    await expect(this.page.locator(".dialog")).toHaveCount(before - 1);
  }

  /** Runs axe on the screen as it is. With SCREENSHOTS naming a folder, it also saves the screen there. */
  async inspect(name) {
    if (!(await this.page.evaluate("'axe' in window"))) await this.page.evaluate(axe.source);
    for (const colorScheme of ["dark", "light"]) {
      await this.page.emulateMedia({ colorScheme });
      if (process.env.SCREENSHOTS)
        await this.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png` });
      const options = {
        resultTypes: ["violations"],
        preload: false,
        ...(colorScheme === "dark" && { runOnly: ["color-contrast"] }),
      };
      const { violations } = await this.page.evaluate((options) => axe.run(options), options);
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      expect
        .soft(
          serious.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        )
        .toEqual([]);
    }
  }
}

export const test = base.extend({
  stageOptions: [{}, { option: true }],

  stage: async ({ stageOptions }, use) => {
    const stage = await Stage.start(stageOptions);
    if (!stageOptions.isBare) await stage.furnish();
    await use(stage);
    await stage.end();
  },

  /** Any script error, breach of the content policy or request to another origin fails the test. */
  user: async ({ stage, page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Content Security Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) => /^(http:\/\/127\.0\.0\.1:\d+\/|blob:|data:)/.test(request.url()) || faults.push(request.url()),
    );
    await page.addInitScript(noteHeldBackClicks);
    await use(new User(page, stage));
    expect(faults).toEqual([]);
  },
});
