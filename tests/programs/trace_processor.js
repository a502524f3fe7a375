// Runs the WebAssembly trace processor in the folder given, with its RPC on stdin and stdout. It was built as a
// browser's worker, so this stands in for the few things that it asks of a browser.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const read = (url) => fs.readFileSync(path.join(process.argv[2], path.basename(url)));

Object.assign(globalThis, {
  self: globalThis,
  location: { href: "file:///" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_method, url) {
      this.url = url;
    }

    send() {
      this.response = read(this.url);
    }
  },
});
console.log = console.error;

// With these two names hidden, it does not take itself to be in Node.
new Function("process", "require", read("engine_bundle.js").toString())();

setTimeout(() => {
  const port = { postMessage: (bytes) => process.stdout.write(Buffer.from(bytes)) };
  globalThis.onmessage({ data: port });
  process.stdin.on("data", (bytes) => port.onmessage({ data: new Uint8Array(bytes) }));
});
