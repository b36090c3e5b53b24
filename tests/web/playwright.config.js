import { defineConfig } from "@playwright/test";
import { launchOptions, target } from "./stage.js";

const patience = Number(process.env.TEST_PATIENCE_SECONDS ?? 60) * 1000;

export default defineConfig({
  testMatch: "*.test.js",
  outputDir: `${target}/page-tests`,
  fullyParallel: true,
  workers: "100%",
  forbidOnly: true,
  reporter: "list",
  timeout: patience * 6,
  expect: { timeout: patience },
  use: {
    launchOptions,
    viewport: { width: 1280, height: 720 },
    locale: "en-US",
    actionTimeout: patience,
    screenshot: "only-on-failure",
  },
});
