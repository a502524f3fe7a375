"use strict";

const { assert, eventually, printed, report, test } = require("./harness.js");

test(async ({ page, open, says, shown, position, fact }) => {
  const { findings, kernels, ranks } = report();
  await says(".name.group", "rank 0");
  await says(".name.group", "rank 1");
  await says("#notes", "Imported from a PyTorch trace");
  await open("Overview");
  const figures = (rows) => rows.map((row) => row.slice(-5));
  assert.deepEqual(figures(await shown("Kernels")), figures(printed("KERNEL")));
  assert.deepEqual(await shown("Calls"), printed("CALL"));

  await says(".finding", findings[0].message);
  await page.locator(".finding button").first().click();
  const moment = await position();
  assert.deepEqual([moment.view, Number(moment.at)], ["timeline", findings[0].worst[0].start_ns]);
  assert.ok(moment.from < moment.at && moment.width < findings[0].worst[0].cost_ns * 5);

  // The longest collective is of one rank, and so is its call.
  await page.goBack();
  await page.getByRole("button", { name: kernels[0].name.split("(")[0] }).click();
  await says("#details", `(${kernels[0].max_ns.toLocaleString("en-US")} ns)`);
  const process = await fact("Process");
  await page.keyboard.press("[");
  await says("#heading h2", "cudaLaunchKernel");
  assert.equal(await fact("Process"), process);
  await page.locator("#tracks").focus();
  await page.keyboard.press("ArrowUp");
  await eventually(async () => assert.equal(await page.locator("#heading small").textContent(), "Range"));

  await page.keyboard.press("Escape");
  await page.getByRole("searchbox").fill("NCCLKERNEL");
  const collectives = kernels
    .filter((kernel) => kernel.name.includes("ncclKernel"))
    .reduce((all, kernel) => all + kernel.count, 0);
  await says("#search output", `${collectives} matches`);

  await open("3D");
  const computed = Object.fromEntries((await shown("Least like the others")).map(([name, time]) => [name, time]));
  assert.deepEqual(
    computed,
    Object.fromEntries(ranks.map((rank) => [`rank ${rank.rank}`, `${Math.round(rank.compute_ns / 1e6)} ms`])),
  );
  await open("Data movement");
  assert.equal(await page.locator("canvas.movement").count(), 2);
  await says(".tiles", "Hidden behind compute45%");
  assert.deepEqual(
    (await shown("Transfers")).map((row) => row.slice(1)).sort(),
    printed("TRANSFER")
      .filter(([name]) => name !== "fill")
      .map((row) => row.slice(1))
      .sort(),
  );
  await page.locator("canvas.movement").last().click();
  assert.equal((await position()).view, "timeline");
});
