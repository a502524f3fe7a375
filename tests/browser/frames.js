"use strict";

const { assert, isOrange, printed, report, test } = require("./harness.js");

test(async ({ page, open, settled, says, shown, pixels, position }) => {
  const { comparison, cpu } = report("--frames", "41");
  const samples = cpu.functions.find((row) => row.name === "planted_stall").total_samples;
  await says(".caption", "60, median");
  await settled();

  // The tallest of the orange bars.
  const [[x, y]] = await pixels("#frames", isOrange);
  await page.mouse.click(x + 2, y + 20);
  await says("#heading h2", "Frame 41");
  await says(".verdict", "CPU: planted_stall +");
  const { from, to } = await position();
  assert.ok(
    from < comparison.start_ns &&
      to > comparison.start_ns + comparison.duration_ns &&
      to - from < comparison.duration_ns * 2,
  );
  const [[name, , , , count]] = await shown("Functions");
  assert.deepEqual([name, Number(count)], ["planted_stall", comparison.functions[0].count]);

  await page.locator("#heading").getByRole("button", { name: "Flame graph" }).click();
  await page.getByRole("button", { name: `all, ${cpu.samples} samples` }).waitFor();
  const stall = page.getByRole("button", { name: `planted_stall, ${samples} samples` });
  await page.getByRole("button", { name: "Against the median frame" }).click();
  await says(".verdict", `the mean of ${comparison.baseline_count} frames near the median`);
  const colour = (box) => box.evaluate((element) => element.style.background.match(/\d+/g).map(Number));
  assert.ok(isOrange(...(await colour(stall))));
  assert.ok(!isOrange(...(await colour(page.getByRole("button", { name: /^main, / })))));
  assert.deepEqual((await shown("Changed most"))[0], ["planted_stall", count, "0", `+${count}`]);

  await page.getByRole("table").getByRole("button", { name: "planted_stall" }).click();
  await says("#details", "Stack of its first sample");
  await page.keyboard.press(".");
  await says("#heading h2", "Frame 41");
  await page.keyboard.press(".");
  await says("#heading h2", "Frame 42");

  await open("Overview");
  assert.deepEqual(await shown("Calls"), printed("CALL"));
  const [slowest] = await shown("Slow frames");
  assert.deepEqual([slowest[0], slowest[1]], ["Frame 41", printed("HITCH").find((row) => row.includes("frame 41"))[1]]);
});
