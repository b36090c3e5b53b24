// One run of the page's benchmark. It prints JSON.

import { chromium } from "@playwright/test";
import { launchOptions } from "./stage.js";

const [url, conversation, ending, browserIs] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
await page.goto(url);
await page.getByRole("heading", { level: 1 }).waitFor();
// A new browser is busy with itself for a moment, on the same cores.
if (browserIs === "idle") await page.waitForTimeout(2_000);

const open = await page.evaluate(async (conversation) => {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const isAtTheEnd = () => {
    const scroller = document.querySelector(".timeline > section");
    const last = [...document.querySelectorAll("article")].at(-1);
    const isInSight =
      last?.checkVisibility({ visibilityProperty: true }) && last.getBoundingClientRect().top < innerHeight;
    return (
      isInSight && scroller.scrollTop > 0 && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 2
    );
  };
  const started = performance.now();
  location.hash = `conversation=${conversation}`;
  while (!isAtTheEnd()) {
    if (performance.now() - started > 10_000) throw new Error("the end of the conversation did not come into sight");
    await nextFrame();
  }
  await nextFrame();
  return performance.now() - started;
}, conversation);

// The page's own observer reports only tasks over 50 ms, so a trace gives the figure.
await page.locator("#message").fill("go on");
await browser.startTracing(page, { categories: ["toplevel"] });
await page.keyboard.press("Enter");
await page.waitForFunction(
  (ending) => [...document.querySelectorAll("article")].at(-1)?.textContent.includes(ending),
  ending,
  { polling: 200 },
);
const { traceEvents } = JSON.parse(await browser.stopTracing());
const mainThreads = traceEvents.filter(({ args }) => args?.name === "CrRendererMain");
const tasks = traceEvents.filter(
  ({ pid, tid, dur }) => dur && mainThreads.some((main) => main.pid === pid && main.tid === tid),
);
const longestTask = tasks.reduce((longest, { dur }) => Math.max(longest, dur), 0) / 1000;
if (tasks.length === 0) throw new Error("the trace holds no task of the page");

const firstLoad = await page.evaluate(() =>
  performance.getEntries().reduce((sum, entry) => sum + (entry.encodedBodySize ?? 0), 0),
);
console.log(JSON.stringify({ open, longestTask, firstLoad }));
await browser.close();
