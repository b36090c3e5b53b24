// The stand-in model refuses any history that its vendor would.

import { expect, test } from "./fixtures.js";
import { call, PICTURE } from "./stage.js";

const APPENDED = { chat: /"name":"task_dispatch"/, anthropic: /tool_addition/, responses: /additional_tools/ };

for (const protocol of Object.keys(APPENDED)) {
  test.describe(() => {
    test.use({ stageOptions: { protocol } });

    test(`an image, an appended tool, an edit and a fork go from the page over ${protocol}`, async ({ user, page }) => {
      await user.open();
      await page
        .locator("input[type=file]")
        .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PICTURE, "base64") });
      await user.turn("look", { reasoning: "Let me see.", text: "Listing.", ...call("ls", {}) });
      await user.settings("Tools");
      await user.toggle("task_dispatch", true);
      await user.closeDialog();
      expect(JSON.stringify((await user.turn("again")).body)).toMatch(APPENDED[protocol]);

      await user.entry("Listing.").click({ button: "right" });
      await user.pick("Edit");
      await user.dialog.getByLabel("Text").fill("Reworded.");
      await user.click("Save");
      const original = user.shown;
      await user.entry("Done with again.").click({ button: "right" });
      await user.pick("Fork");
      await expect(page.getByRole("navigation").getByRole("link")).toHaveCount(2);
      await expect.poll(() => user.shown).not.toBe(original);
      await expect(page.getByRole("heading", { level: 1 })).toContainText("fork");
      const { body, tools } = await user.turn("in the fork");
      for (const part of [PICTURE, "Reworded."]) expect(JSON.stringify(body)).toContain(part);
      expect(JSON.stringify(body)).not.toContain("Listing.");
      expect(tools).toContain("task_dispatch");
    });
  });
}
