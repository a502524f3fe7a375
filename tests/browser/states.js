"use strict";

const { address, assert, test } = require("./harness.js");

const slow = (route) =>
  route.fulfill({ json: { title: "big.scope", done: 25_000, total: 100_000, ready: false, error: null } });

test(
  async ({ page, open, says }) => {
    await says("main", "Indexing: 25,000 of 100,000 events");
    assert.equal(await page.locator("progress").evaluate((bar) => bar.value), 0.25);
    await page.unroute("**/api/status*");
    await says("main", "The recording is empty");
    for (const [view, text] of [
      ["Timeline", "Nothing here has a time"],
      ["Flame graph", "No calls or work here"],
      ["Data movement", "No timed copies here"],
    ]) {
      await open(view);
      await says("main", text);
    }

    // An address of another recording, or of none.
    await page.goto(`${address}#view=nothing&from=x&to=1e99&event=5.5.5&span=9_1&y=-4`);
    await says("#trouble", "no such event");
    await says("main", "Nothing here has a time");

    await page.route("**/api/**", (route) => route.abort());
    await open("3D");
    await says("main", "gpuscope view does not answer");
    await page.reload();
    await says("main", "The recording could not be shown");
  },
  { before: (page) => page.route("**/api/status*", slow), expected: /Failed to load resource/ },
);
