"use strict";

const { assert, isBlue, report, test } = require("./harness.js");

test(async ({ page, open, settled, says, pixels, position, point }) => {
  const { name: html } = report().kernels.find((kernel) => kernel.count === 1);
  const isText = async (selector) => {
    await says(selector, html);
    assert.equal(await page.locator('#planted, img[src="x"]').count(), 0);
  };
  await isText("#notes summary");
  await isText(".name.counter");
  await page.locator("#notes summary").click();
  await says("#notes li", "drawn hatched: estimated");

  // One microsecond in an hour, in both themes.
  await page.keyboard.press("0");
  const queue = page.locator(".name.queue").first();
  assert.ok((await position()).width > 3600e9);
  const [x, y] = await point(queue, 1800.1e9);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await settled();
    const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(paper === "rgb(255, 255, 255)", colorScheme === "light");
    const found = await pixels("#tracks", isBlue, Math.round(y), 1);
    assert.ok(found.length > 0 && found.every(([its]) => Math.abs(its - x) < 2), `${found} should be at ${x}`);
  }
  await page.mouse.move(...(await point(page.locator(".name.counter"), 900e9)));
  await says("#tooltip", "75.5 watts");
  await page.mouse.move(x + 1, y);
  await isText("#tooltip");
  await page.mouse.click(x + 1, y);
  await isText("#heading h2");
  await says("#details", "1.00 µs (1,000 ns)");
  await page.keyboard.press("f");
  assert.ok((await position()).width < 3000);
  await page.keyboard.press("m");
  await isText("#details table");
  await open("Flame graph");
  await isText(".flames");
  await open("Overview");
  await isText("table");
  await page.getByRole("searchbox").fill("onerror");
  await isText(".suggestions");

  // With the keyboard alone, from a fresh page.
  await page.goto(page.url().split("#")[0]);
  await settled();
  while (!(await page.evaluate(() => document.activeElement.id === "tracks"))) await page.keyboard.press("Tab");
  for (const [key, spoken] of [
    ["ArrowRight", "Launch call launch"],
    ["ArrowDown", `Kernel ${html}, 1.00 µs`],
    ["[", "Launch call launch"],
    ["ArrowLeft", "Wait wait"],
  ]) {
    await page.keyboard.press(key);
    await says("#spoken", spoken);
    await says("#heading h2", spoken.includes(html) ? html : spoken.split(" ").at(-1));
  }
  await page.keyboard.press("?");
  await says("dialog", "Zoom to the selection");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Switch between light and dark" }).press("Enter");
  await page.reload();
  await settled();
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
});
