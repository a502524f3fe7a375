"use strict";

const { assert, eventually, test } = require("./harness.js");

// Three launches of 64 work-items, of which two were instrumented. Item n turns the loop n times.
const TRIPS = (64 * 63) / 2;

test(async ({ page, open, says, shown }) => {
  const counts = async () => Object.fromEntries((await shown("Source")).map((row) => [row.at(-2), row[0]]));
  const launches = (count) =>
    eventually(async () => {
      const [each, inner] = [64 * count, TRIPS * count].map((figure) => figure.toLocaleString("en-US"));
      const { 2: first, 4: hot, 5: last } = await counts();
      assert.deepEqual([first, hot, last], [each, inner, each]);
    });
  await open("Overview");
  await page.getByRole("table", { name: "Inside kernels" }).getByRole("button", { name: "sum" }).click();
  await launches(1);
  await says(".source", "source operations, not machine instructions");
  await says(".caveat", "instrumented");
  await says(".hottest", "all += a[i] * a[i] + 3;");
  await says(".code", "// <b id=planted>");
  const heats = await page
    .locator(".listing tbody tr")
    .evaluateAll((rows) => rows.map((row) => parseInt(row.style.getPropertyValue("--heat") || "0")));
  assert.ok(heats[3] > heats[2] && heats[2] > heats[4] && heats[4] > 0, `${heats}`);
  await page.getByRole("button", { name: "All launches" }).click();
  await launches(2);

  // The table of kernels has only clean times, so its row leads to the launch that ran as it was.
  await open("Overview");
  await page.getByRole("table", { name: "Kernels", exact: true }).getByRole("button", { name: "sum" }).click();
  await says(".source", "Its instrumented launches");
  assert.equal(await page.locator(".caveat").count(), 0);
  await launches(2);
});
