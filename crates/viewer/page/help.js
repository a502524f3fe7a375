// The list of keys and gestures.

import { button, h } from "./dom.js";

const GESTURES = {
  "Move about": [
    ["Wheel, W, S", "Zoom"],
    ["Drag, A, D", "Pan"],
    ["Shift+Wheel, PageUp, PageDown", "Scroll the tracks"],
    ["F, Double click", "Zoom to the selection"],
    ["0", "Show everything"],
    ["1, 2, 3, 4, 5", "Switch views"],
  ],
  Select: [
    ["Click, ←, →, ↑, ↓", "An event"],
    ["Shift+Drag", "A span; or drag on the ruler"],
    ["M", "The span of the event, or of the view"],
    ["[, ]", "The call of this work, the work of this call"],
    [",, .", "The previous frame, the next"],
    ["/, Enter, Shift+Enter", "Search, next match, previous match"],
    ["Esc", "Nothing"],
  ],
};

export function showHelp() {
  const parts = Object.entries(GESTURES).flatMap(([title, rows]) => {
    const row = (/** @type {string[]} */ [keys, what]) => [
      h("dt", {}, ...keys.split(", ").map((key) => h("kbd", {}, key))),
      h("dd", {}, what),
    ];
    return [h("h2", {}, title), h("dl", {}, ...rows.flatMap(row))];
  });
  const dialog = h("dialog", { "aria-label": "Keys and gestures" }, ...parts);
  dialog.append(button({ class: "chip" }, () => dialog.close(), "Close"));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
