import { expect, test } from "./fixtures.js";
import { call, say } from "./stage.js";

const PASSWORD = " hünter 2 ";
const onATerminal = (command) => call("bash", { command, terminal: true });
const cardOn = (page) => page.getByRole("region", { name: "A command waits for input" });

test.beforeEach(async ({ user }) => {
  await user.open();
  await user.choose("Security level", "Full access");
});

test("a password reaches the command, and neither the model nor any store", async ({ user, stage, page }) => {
  const script = `
    IFS= read -rsp '<b>Password</b>: ' line
    printf '\\nSorry, try again.\\n'
    IFS= read -rsp 'Once more: ' line
    printf %s "$line" >typed
    echo "got $line"`;
  await stage.sh("cat >login", { input: script });
  await stage.replies(onATerminal("bash login"), say("Logged in."));
  await user.send("log in");
  const card = cardOn(page);
  const field = card.getByLabel("Hidden input");
  await expect(card).toContainText(/SSH: devbox.*bash login.*<b>Password<\/b>:/);
  await expect(field).toHaveAttribute("type", "password");
  await expect(user.message).toBeFocused();
  await expect(page).toHaveTitle("(1) Mework");
  await expect(user.sidebar.getByRole("link", { name: "log in Waiting for you" })).toBeVisible();

  await page.keyboard.press("Alt+A");
  await page.keyboard.type("mistyped");
  await page.keyboard.press("Enter");
  await expect(card).toContainText(/Sorry, try again.*Once more:/);
  await expect(field).toBeFocused();
  await expect(field).toHaveValue("");
  await page.keyboard.insertText(PASSWORD);
  await user.inspect("input-secret");
  const stored = await page.context().storageState({ indexedDB: true });
  const inThePage = (await page.content()) + (await page.evaluate("JSON.stringify(sessionStorage)"));
  expect(JSON.stringify(stored) + inThePage).not.toContain("nter 2");
  await page.keyboard.press("Enter");

  await expect(user.timeline).toContainText("Logged in.");
  await expect(page).toHaveTitle("Mework");
  expect(await stage.sh("cat typed")).toBe(PASSWORD);
  await expect(user.entry("bash login")).toContainText("got [hidden]");
  expect(JSON.stringify(await stage.order("requests"))).not.toMatch(/nter 2|mistyped/);
  await expect(user.message).toHaveValue("");
});

test("an answer is typed in the open, may be empty, and can be refused", async ({ user, stage, page }) => {
  const asks = (question) => `read -p '${question} ' line; echo "heard <$line>"`;
  await stage.sh("cat >setup", {
    input: [asks("Go on? [y/n]"), asks("Name:"), asks("Sure?"), "touch done"].join("\n"),
  });
  await stage.replies(onATerminal("bash setup"), say("I leave it."));
  await user.send("set up");
  const card = cardOn(page);
  const field = card.getByRole("textbox", { name: "Input", exact: true });
  await expect(card).toContainText(/Go on\? \[y\/n\].*The model sees what you type/);
  await field.fill("y".repeat(100_000));
  await field.press("Enter");
  await expect(page.getByRole("alert")).toContainText("one line of at most");
  await user.click("Dismiss");
  await field.fill("y");
  await field.press("Enter");

  await expect(card).toContainText("Name:");
  await page.reload();
  await user.click("Send the line");
  await expect(card).toContainText("Sure?");
  await user.inspect("input");
  await user.click("End the command");
  await expect(user.timeline).toContainText("I leave it.");
  await expect(card).toHaveCount(0);
  expect((await stage.lastRequest()).results.at(-1)).toMatch(/heard <y>.*heard <>.*The user ended it/s);
  expect(await stage.sh("ls")).toBe("setup\n");
});
