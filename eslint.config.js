"use strict";

const js = require("@eslint/js");
const globals = require("globals");

const page = ["crates/viewer/page/*.js"];

module.exports = [
  js.configs.recommended,
  { files: page, languageOptions: { sourceType: "module", globals: globals.browser } },
  { ignores: page, languageOptions: { sourceType: "commonjs", globals: globals.node } },
  // Some of their functions run in the page.
  { files: ["tests/browser/*.js", "xtask/bench/picture.js"], languageOptions: { globals: globals.browser } },
];
