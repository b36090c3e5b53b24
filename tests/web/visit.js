// Opens the page at an address, and prints the timeline of the conversation "make it".

import { chromium } from "@playwright/test";
import { launchOptions } from "./stage.js";

const browser = await chromium.launch(launchOptions);
const page = await browser.newPage();
page.setDefaultTimeout(180_000);
await page.goto(process.argv[2]);
await page.getByRole("navigation").getByText("make it").click();
const timeline = page.getByRole("region", { name: "Timeline" }).filter({ hasText: "Done." });
console.log(await timeline.textContent());
await browser.close();
