import { execFileSync } from "node:child_process";
import { expect, test } from "./fixtures.js";

test.use({
  stageOptions: {
    isBare: true,
    sshdConfig: "UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive",
    // RFC 4226's test secret, whose first code is 755224.
    setup: `echo 'HOTP tester - 3132333435363738393031323334353637383930' >/run/codes
      printf 'auth required pam_oath.so usersfile=/run/codes\\naccount required pam_permit.so\\nsession required pam_permit.so\\n' >/run/pam
      mount --bind /run/pam /etc/pam.d/sshd
      echo 'from the host' >project/notes.txt`,
  },
});

test("with no config, a user reaches a host, opens a folder, adds a model and has a turn", async ({
  user,
  stage,
  page,
}) => {
  execFileSync("ssh-keygen", ["-q", "-p", "-a", "1", "-N", "open sesame", "-f", stage.userKey]);
  await stage.order("nameHost", `IdentityFile ${stage.userKey}`);
  await page.goto(await stage.mework("open", "--no-browser"));
  await expect(page.getByRole("button", { name: "SSH: devbox" })).toBeVisible();
  await user.inspect("welcome");

  await page.getByRole("button", { name: "SSH: devbox" }).click();
  await expect(user.dialog).toContainText("SHA256:");
  await user.inspect("host-key");
  await user.click("Trust and connect");
  await page.getByLabel(/passphrase/i).fill("open sesame");
  await page.keyboard.press("Enter");
  await page.getByLabel(/One-time password/).fill("755224");
  await stage.order("slowLink", 4e6);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("progressbar", { name: "Installing Mework on SSH: devbox" })).toBeVisible();
  await stage.order("slowLink");

  await expect(user.button("project")).toBeVisible();
  await page.getByRole("textbox", { name: "Folder" }).fill("~/project");
  await user.inspect("folders");
  await user.click("Open this folder");
  await expect(user.sidebar.getByRole("img", { name: "Connected" })).toBeVisible();

  // Files and terminals need no model.
  await user.click("Files");
  await user.click("notes.txt");
  await expect(user.panel).toContainText("from the host");
  await user.click("Terminal");
  await expect(user.panel).toContainText("tester@");
  await user.click("Close the panel");
  await user.send("too early");
  await expect(user.dialog).toContainText("Models and providers");
  await page.getByRole("tab", { name: "Add a provider" }).click();
  await page.getByLabel("Name").fill("lab");
  await page.getByLabel("Base URL").fill(stage.modelUrl);
  await user.click("Add");
  await expect(page.getByRole("tab", { name: "lab", selected: true })).toBeVisible();
  await page.getByRole("textbox", { name: "API key" }).fill("sk-pasted-into-the-page");
  await user.click("Save the key");
  await expect(user.dialog.getByRole("alert")).toContainText("keyring");
  await page.getByLabel("Keep the key").selectOption("memory");
  await user.click("Save the key");
  await expect(user.dialog).toContainText("From $LAB_API_KEY");
  await user.click("List the provider's models");
  await user.click("Add m");
  await user.click("Properties of m");
  await page.getByLabel("Cache lifetime (minutes)").fill("7");
  await page.getByLabel("Context window (tokens)").fill("32000");
  await page.getByLabel("Mid-conversation tools").selectOption("true");
  await page.getByLabel("Input", { exact: true }).fill("3");
  await page.getByLabel("Output").fill("15");
  await user.inspect("model-properties");
  await user.click("Save");
  await expect(user.row("m")).toContainText("32K · $3 / $15");
  await user.inspect("providers");
  await user.closeDialog();

  await expect(user.message).toHaveValue("too early");
  const config = stage.read(".mework/config.toml");
  expect(config).toMatch(/context_window = 32000\ncache_minutes = 7\nmid_conversation_tools = true/);
  expect(config).not.toContain("sk-pasted");
  expect((await user.turn("hello")).key).toBe("Bearer sk-pasted-into-the-page");
  await expect(page.getByTitle("Context and cost")).toContainText("/ 32K tokens · $0.000");
});
