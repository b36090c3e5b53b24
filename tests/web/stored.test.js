import { execFileSync } from "node:child_process";
import { expect, test } from "./fixtures.js";
import { call, PICTURE } from "./stage.js";

const widthOf = (image) => image.evaluate((element) => element.naturalWidth);

/** Stops the controller, and changes its database. */
async function spoil(stage, sql) {
  await stage.mework("shutdown");
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
  execFileSync("python3", ["-c", script, `${stage.variables.HOME}/.mework/data/mework.db`, sql]);
}

test("an image comes apart from its timeline, and stays through an edit and a branch", async ({ user, page }) => {
  const withImages = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => payload.includes(PICTURE) && withImages.push(JSON.parse(payload))),
  );
  await user.open();
  const file = { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PICTURE, "base64") };
  await page.locator("input[type=file]").setInputFiles(file);
  await user.turn("look");
  await page.reload();
  const image = (within) => within.getByRole("img", { name: "Image" });
  await expect.poll(() => widthOf(image(user.timeline))).toBe(3);
  await image(user.timeline).click();
  await expect.poll(() => widthOf(image(user.dialog))).toBe(3);
  await user.closeDialog();

  await user.entry("dot.png").click({ button: "right" });
  await user.pick("Edit");
  await user.dialog.getByRole("textbox", { name: "Text", exact: true }).fill("look again");
  await user.click("Save");
  await user.entry("look again").click({ button: "right" });
  await user.pick("Branch from this message");
  await expect(user.message).toHaveValue("look again");
  await expect.poll(() => widthOf(image(page.locator(".chips")))).toBe(3);
  expect(JSON.stringify((await user.turn("once more")).body)).toContain(PICTURE);

  expect(withImages.length).toBeGreaterThan(0);
  for (const update of withImages) expect(update).toEqual({ done: { media_type: "image/png", base64: PICTURE } });
});

test("a lost image and a bad row are named, and the rest is shown", async ({ user, stage, page }) => {
  await stage.sh("cat >dot.png", { input: Buffer.from(PICTURE, "base64") });
  await user.open();
  await user.turn("apples", call("read", { path: "dot.png" }));
  await user.click("New task");
  await expect(user.entry("apples")).toHaveCount(0);
  await user.turn("pears");
  await page.goto("about:blank");
  await spoil(stage, "DELETE FROM images; UPDATE conversations SET body = 'junk' WHERE body ->> 'title' = 'pears'");

  await user.open();
  await expect(page.getByRole("status").filter({ hasText: "can't be read" })).toContainText("mework repair");
  await user.sidebar.getByRole("link", { name: "apples" }).click();
  await expect(user.entry("dot.png").getByRole("img", { name: /has no image.*mework repair/ })).toBeVisible();
  await user.inspect("lost-image");
});
