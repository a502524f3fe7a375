"use strict";

const { assert, eventually, isOrange, test } = require("./harness.js");

// Two ranks of 12 steps, both with pid 7. Rank 1's kernel takes 5 ms, and rank 0's 9 ms. Rank 1's step 7 is slow.
const DELAY_MS = 100;

/** Answers of `api/longest` wait until `release` is called. */
let release;
const released = new Promise((resolve) => (release = resolve));
const before = (page) =>
  page.route(/\/api\/(pick|step|event|longest)\?/, async (route) => {
    const isHeld = route.request().url().includes("longest");
    await (isHeld ? released : new Promise((resolve) => setTimeout(resolve, DELAY_MS)));
    await route.continue();
  });

test(
  async ({ page, open, says, settled, position }) => {
    const whose = page.getByRole("combobox", { name: "Whose frames" });
    await whose.selectOption("rank 1");
    await settled();
    await page.reload();
    assert.equal(await whose.inputValue(), "rank 1");

    await page.getByRole("searchbox").fill("frame 2");
    await says("#search output", "1 match");
    await page.keyboard.press("Enter");
    await says("#heading h2", "Frame 2");
    await says(".verdict", "GPU time: 5.00 ms");
    await page.locator("#tracks").focus();
    for (let press = 0; press < 9; press++) await page.keyboard.press(".");
    await says("#heading h2", "Frame 11");

    await page.keyboard.press("Escape");
    await whose.selectOption("rank 0");
    await open("Overview");
    await page.getByRole("table", { name: "Slow frames of rank 1" }).getByRole("button", { name: "Frame 7" }).click();
    await says("#heading small", "40.0 ms");
    assert.equal(await whose.inputValue(), "rank 1");

    await open("Flame graph");
    await page.getByRole("button", { name: "Against the median frame" }).click();
    await says(".verdict", "Orange grew");
    const box = (name) => page.locator(".flames").getByRole("button", { name });
    const colour = (name) => box(name).evaluate((element) => element.style.background.match(/\d+/g).map(Number));
    assert.deepEqual([isOrange(...(await colour("culprit"))), isOrange(...(await colour("constant")))], [true, false]);
    await box("culprit").click();
    await eventually(async () => assert.equal(await box("constant").count(), 0));
    await page.goBack();
    await box("constant").waitFor();

    // An answer that comes after the user has gone elsewhere moves nothing.
    await open("Overview");
    const answered = page.waitForResponse(/api\/longest/);
    await page.getByRole("button", { name: "gemm" }).click();
    await open("3D");
    release();
    await answered;
    assert.equal((await position()).view, "busy");
  },
  { before },
);
