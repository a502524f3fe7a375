"use strict";

const { assert, eventually, printed, report, test } = require("./harness.js");

const near = (found, wanted, slack) => assert.ok(Math.abs(found - wanted) <= slack, `${found} should be ${wanted}`);

test(async ({ page, open, position, says, fact, shown, point, drag }) => {
  const [queue, kernel] = [page.locator(".name.queue"), report().kernels[0]];
  await open("Overview");
  assert.deepEqual(await shown("Kernels"), printed("KERNEL"));
  assert.deepEqual(await shown("Calls"), printed("CALL"));
  assert.deepEqual(
    (await shown("Transfers")).map((row) => row.slice(1)),
    printed("TRANSFER").map((row) => row.slice(1)),
  );

  // A row leads to its longest instance, and the arrows to its call and back.
  await page.getByRole("button", { name: "churn" }).click();
  await says("#details", `(${kernel.max_ns.toLocaleString("en-US")} ns)`);
  const atKernel = await position();
  await page.locator(".arrows button").click();
  await says("#heading h2", "clEnqueueNDRangeKernel");
  assert.equal(await fact("work_dim"), "1");
  assert.equal(await fact("Status"), "CL_SUCCESS");
  assert.match(await fact("Called from"), /^launch \(common\.h:\d+\)$/);
  const atCall = await position();
  await page.keyboard.press("]");
  await says("#heading h2", "churn");
  assert.equal((await position()).event, atKernel.event);

  await page.goBack();
  await says("#heading h2", "clEnqueueNDRangeKernel");
  await page.reload();
  await says("#heading h2", "clEnqueueNDRangeKernel");
  assert.deepEqual(await position(), atCall);
  await page.goBack();
  assert.deepEqual(await position(), atKernel);

  // The wheel keeps the time under the pointer, and a drag carries it along.
  const middle = (atKernel.from + atKernel.to) / 2;
  await page.keyboard.press("Escape");
  const start = await point(queue, middle + kernel.max_ns / 4);
  await page.mouse.move(...start);
  await says("#tooltip", `${printed("KERNEL")[0][5]}churn`);
  await page.mouse.wheel(0, -200);
  await eventually(async () => assert.ok((await position()).width < atKernel.width * 0.7));
  near((await point(queue, middle + kernel.max_ns / 4))[0], start[0], 1.5);
  await drag(start, [start[0] + 100, start[1]]);
  near((await point(queue, middle + kernel.max_ns / 4))[0], start[0] + 100, 1.5);
  await page.mouse.click(...(await point(queue, middle)));
  await eventually(async () => assert.equal((await position()).event, atKernel.event));

  const before = await position();
  for (const [key, has] of [
    ["w", (now, then) => now.width < then.width],
    ["a", (now, then) => now.from < then.from && Math.abs(now.width - then.width) <= 1],
    ["d", (now, then) => now.from > then.from && Math.abs(now.width - then.width) <= 1],
    ["s", (now, then) => now.width > then.width],
    ["0", (now) => now.from < 0 && now.to > report().elapsed_ns],
  ]) {
    const then = await position();
    await page.keyboard.press(key);
    assert.ok(has(await position(), then), key);
  }

  // A span's statistics are those of the same filter.
  const [ruler, all] = [await page.locator("#ruler").boundingBox(), await position()];
  const x = ruler.x + ((before.from - all.from) / all.width) * ruler.width;
  await drag([Math.max(ruler.x + 30, x - 20), ruler.y + 10], [ruler.x + ruler.width - 2, ruler.y + 10]);
  const [from, to] = (await position()).span.split("_");
  const filter = ["--from", `${from}ns`, "--to", `${to}ns`];
  await says("#heading", "Span of");
  assert.deepEqual(await shown("Kernels"), printed("KERNEL", ...filter));
  assert.deepEqual(await shown("Calls"), printed("CALL", ...filter));
  assert.notDeepEqual(printed("CALL", ...filter), printed("CALL"));

  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  await page.keyboard.type("writebuf");
  await says("#search output", "4 matches");
  const visited = [];
  for (let turn = 0; turn < 5; turn++) {
    await page.keyboard.press("Enter");
    await eventually(async () => assert.notEqual((await position()).event, visited.at(-1)));
    await says("#heading h2", "clEnqueueWriteBuffer");
    visited.push((await position()).event);
  }
  assert.deepEqual([new Set(visited).size, visited[4]], [4, visited[0]]);
  await page.locator(".arrows button").click();
  await says("#heading h2", "▼ To device");
  assert.equal(await fact("Bytes"), "4.19 MB (4,194,304)");

  await open("Data movement");
  await says(".tile", `16.8 MBat ${printed("TRANSFER")[0][4]}`);
  await open("Flame graph");
  assert.equal((await shown("Heaviest")).find(([name]) => name === "churn")[1], printed("KERNEL")[0][2]);
});
