// Prints the seconds from starting `gpuscope view` to a whole timeline, in a browser that is already running.
// Usage: node picture.js GPUSCOPE FILE ROUNDS
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { launch } = require("../../tests/browser/harness.js");

const [gpuscope, file, rounds] = process.argv.slice(2);

async function measure() {
  const browser = await launch();
  for (let round = 0; round < Number(rounds); round++) {
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    // The tab's own processes are still starting.
    await page.waitForTimeout(1500);
    const start = performance.now();
    const server = spawn(gpuscope, ["view", "--no-open", file], { stdio: ["ignore", "pipe", "ignore"] });
    try {
      await page.goto(String(await once(server.stdout, "data")).trim());
      await page.evaluate(async () => {
        // Asking at each frame would have the browser paint while it waits.
        while (!document.querySelector('#tracks[aria-busy="false"]'))
          await new Promise((resolve) => setTimeout(resolve, 10));
        await new Promise(requestAnimationFrame);
      });
      console.log((performance.now() - start) / 1000);
    } finally {
      await page.close();
      server.kill();
    }
  }
  await browser.close();
}

measure();
