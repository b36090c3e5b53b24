import { expect, test } from "./fixtures.js";

test("a well-known provider is added with a click, and offers only its model's efforts", async ({ user, page }) => {
  await user.open();
  await user.click("Models and providers", user.sidebar);
  await page.getByRole("tab", { name: "Add a provider" }).click();
  await user.click("Add Azure OpenAI");
  await user.inspect("vendors");
  await page.getByLabel("The endpoint of your Azure OpenAI").fill("https://shop.openai.azure.com");
  await user.click("Save the address");
  await expect(page.getByLabel("Base URL")).toHaveValue("https://shop.openai.azure.com/openai/v1");

  await page.getByRole("tab", { name: "Add a provider" }).click();
  await user.click("Add Mistral");
  await expect(user.dialog).toContainText("$MISTRAL_API_KEY is not set");
  await page.getByLabel("Keep the key").selectOption("memory");
  await page.getByRole("textbox", { name: "API key" }).fill("never-sent");
  await user.click("Save the key");
  await expect(user.dialog).toContainText("From $MISTRAL_API_KEY");
  await user.closeDialog();
  await user.choose("Model", "mistral/mistral-small-latest");
  await expect(async () => {
    await page.keyboard.press("Escape");
    await page.getByTitle("Reasoning effort").click();
    await expect(page.getByRole("menu").locator("[role^=menuitem]")).toHaveText(["Default effort", "None", "High"], {
      timeout: 1000,
    });
  }).toPass();
});

test("Test shows a line for each step, and a failed turn keeps its cause", async ({ user, stage, page }) => {
  await user.open();
  await stage.order("reply", { status: 400, text: "It <b>broke</b>" });
  await user.send("hello");
  await expect(page.getByRole("main").getByRole("alert")).toContainText("It <b>broke</b>");
  await stage.order("killController");
  await user.open();
  await page.getByText("hello").first().click();
  await expect(page.getByRole("main").getByRole("alert")).toContainText("It <b>broke</b>");

  await stage.order("cast", {});
  await user.click("Models and providers", user.sidebar);
  await user.click("Test m");
  const result = page.getByRole("dialog", { name: "Test lab/m" });
  await expect(result).toContainText("it made no call");
  await expect(result).toContainText(/requests, \d+ tokens in/);
  await user.inspect("model-test");
});
