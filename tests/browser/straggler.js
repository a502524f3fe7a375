"use strict";

const { assert, isOrange, test } = require("./harness.js");

test(async ({ page, open, settled, says, shown, pixels, drag, position }) => {
  await open("3D");
  assert.deepEqual((await shown("Least like the others"))[0], ["rank 37, the straggler", "900 ms", "90%"]);

  // Whatever is orange is that rank, from any side.
  const looks = [];
  for (const turn of [() => drag([500, 300], [760, 330]), () => page.keyboard.press("ArrowLeft"), () => {}]) {
    const orange = await pixels("#terrain", isOrange);
    assert.ok(orange.length > 2000 && !looks.includes(orange.join()), `${orange.length} orange pixels`);
    looks.push(orange.join());
    const isInside = (dx, dy, [x, y]) => looks.at(-1).includes(`${x + dx},${y + dy},`);
    for (const share of [0.2, 0.5, 0.8]) {
      const spot = orange.slice(orange.length * share).find((it) =>
        [
          [2, 2],
          [-2, -2],
          [2, -2],
          [-2, 2],
        ].every(([dx, dy]) => isInside(dx, dy, it)),
      );
      await page.mouse.move(...spot);
      await says("#tooltip", "rank 37");
    }
    await turn();
    await settled();
  }

  await page.mouse.down();
  await page.mouse.up();
  assert.equal((await position()).view, "timeline");
  await says("#heading", "Span of");
  const [heading, plot] = [
    await page.locator(".name.group", { hasText: "rank 37" }).boundingBox(),
    await page.locator("#tracks").boundingBox(),
  ];
  assert.ok(heading.y > plot.y && heading.y < plot.y + plot.height);
});
