// Opens the viewer in Chromium. A script is run as: node SCRIPT ADDRESS GPUSCOPE INPUT
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [address, gpuscope, input] = process.argv.slice(2);
const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const PATIENCE_MS = 60_000;

const launch = () =>
  chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(), args: FLAGS });

const reportText = (...filter) =>
  execFileSync(gpuscope, ["report", "--all", input, ...filter], { maxBuffer: 1 << 28 }).toString();
const report = (...filter) => JSON.parse(reportText("--json", ...filter));

/** The rows below a heading of the text report. */
function printed(heading, ...filter) {
  const table = reportText(...filter)
    .split("\n\n")
    .find((part) => part.startsWith(`${heading}  `));
  return table
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(/ {2,}/));
}

/** Runs a check until it passes, since the page answers in its own time. */
async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await new Promise((resolve) => setTimeout(resolve, 40))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

function helpers(page) {
  const settled = async () => {
    await page.evaluate(async () => {
      // The address follows within 200 ms.
      await new Promise((resolve) => setTimeout(resolve, 220));
      await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    });
    await eventually(async () => assert.equal(await page.locator('[aria-busy="true"], progress').count(), 0));
  };
  const position = async () => {
    await settled();
    const fields = Object.fromEntries(new URLSearchParams(await page.evaluate(() => location.hash.slice(1))));
    return { ...fields, from: Number(fields.from), to: Number(fields.to), width: fields.to - fields.from };
  };
  return {
    page,
    settled,
    position,
    open: (view) => page.getByRole("navigation").getByRole("button", { name: view }).click().then(settled),
    says: (selector, text) =>
      eventually(async () => {
        const found = (await page.locator(selector).allTextContents()).join("\n");
        assert.ok(found.includes(text), `${selector} should say ${text}, but says ${found}`);
      }),
    fact: (name) =>
      page
        .locator("dt", { hasText: new RegExp(`^${name}$`) })
        .locator("+ dd")
        .first()
        .textContent(),
    /** A whole table's cells. */
    async shown(title) {
      const table = page.getByRole("table", { name: title, exact: true });
      await table.waitFor();
      const more = table.locator("+ button");
      if (await more.count()) await more.click();
      return table
        .locator("tbody tr")
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
    },
    /** Where a time lies in the first lane of a track. */
    async point(track, time) {
      const [{ from, width }, plot, row] = [
        await position(),
        await page.locator("#tracks").boundingBox(),
        await track.boundingBox(),
      ];
      return [plot.x + ((time - from) / width) * plot.width, row.y + 12];
    },
    /** The places on the page at which a canvas has a colour that `test` accepts. */
    async pixels(selector, test, top = 0, height = Infinity) {
      const { data, box } = await page
        .locator(selector)
        .first()
        .evaluate(
          (canvas, [top, height]) => {
            const { x, y } = canvas.getBoundingClientRect();
            const box = { x, y: Math.max(y, top), width: canvas.width };
            const bytes = canvas
              .getContext("2d", { willReadFrequently: false })
              .getImageData(0, box.y - y, box.width, Math.min(height, canvas.height)).data;
            return {
              data: bytes.toBase64?.() ?? btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")),
              box,
            };
          },
          [top, height],
        );
      const [bytes, found] = [Buffer.from(data, "base64"), []];
      for (let at = 0; at < bytes.length / 4; at++) {
        if (bytes[at * 4 + 3] > 150 && test(...bytes.subarray(at * 4, at * 4 + 3)))
          found.push([box.x + (at % box.width), box.y + Math.floor(at / box.width)]);
      }
      return found;
    },
    async drag([x, y], [toX, toY]) {
      await page.mouse.move(x, y);
      await page.mouse.down();
      await page.mouse.move(toX, toY, { steps: 3 });
      await page.mouse.up();
    },
  };
}

/** The test fails on any error in the console that `expected` does not match, and on a request to another address. */
async function test(steps, { before, expected = /^$/ } = {}) {
  const [browser, errors] = [await launch(), []];
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on(
      "console",
      (message) => message.type() === "error" && !expected.test(message.text()) && errors.push(message.text()),
    );
    page.on("pageerror", assert.ifError);
    page.on("dialog", (dialog) => errors.push(`a dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url().startsWith(address) || errors.push(`a request for ${request.url()}`));
    await before?.(page);
    await page.goto(address);
    await steps(helpers(page));
    assert.deepEqual(errors, []);
    if (!before) assert.ok(await page.locator("#trouble").isHidden(), await page.locator("#trouble").textContent());
    console.log("passed");
  } finally {
    await browser.close();
  }
}

const isOrange = (red, green, blue) => red > 150 && red - blue > 110 && red - green > 50;
const isBlue = (red, _, blue) => blue - red > 110;

module.exports = { address, assert, eventually, isBlue, isOrange, launch, printed, report, test };
