// Finds events by name. Enter steps through them, and the timeline dims the rest.

/** @import {Located, Matches} from "./types.js" */
import { ask } from "./api.js";
import { button, fill, h } from "./dom.js";
import { reveal } from "./navigate.js";
import { swatch } from "./palette.js";
import { adjust, notify, onChange, state, whenNew } from "./state.js";
import { count, plural } from "./units.js";

/** The labels whose names match only in a part that they leave out. @type {Set<string>} */
let unseen = new Set();

/** @param {string} label */
export const isPassedOver = (label) =>
  state.search !== "" && !label.toLowerCase().includes(state.search.toLowerCase()) && !unseen.has(label);

/** @param {HTMLElement} place */
export function search(place) {
  const input = h("input", {
    type: "search",
    placeholder: "Search names   /",
    "aria-label": "Search names",
    spellcheck: "false",
    maxlength: "500",
  });
  const [total, list] = [h("output"), h("div", { class: "suggestions" })];
  let latest = "";

  /** @param {boolean} back */
  async function next(back) {
    if (!state.search) return;
    const isStep = state.event !== "" && state.event === latest;
    const from = isStep ? { id: latest } : { time: Math.round(back ? state.to : state.from) };
    list.hidden = true;
    /** @type {?Located} */
    const found = await ask("next", { text: state.search, back, ...from });
    latest = found?.id ?? "";
    reveal(found, { isStep });
  }

  async function recount() {
    const text = state.search;
    if (input.value !== text) input.value = text;
    /** @type {Matches} */
    const matches = text ? await ask("matches", { text }) : { total: 0, names: [], unseen: [] };
    if (text !== state.search) return;
    unseen = new Set(matches.unseen);
    notify();
    total.textContent = text && (matches.total > 0 ? plural(matches.total, "match") : "No match");
    const rows = matches.names.map((name) => {
      const choose = () => {
        adjust({ search: name.text });
        input.focus();
        return next(false);
      };
      return button({}, choose, swatch(name), h("span", {}, name.text), h("small", {}, count(name.count)));
    });
    fill(list, ...rows);
  }

  input.addEventListener("input", () => {
    list.hidden = false;
    adjust({ search: input.value });
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") next(event.shiftKey);
    if (event.key === "ArrowDown") list.querySelector("button")?.focus();
    if (event.key === "Escape") {
      event.preventDefault();
      input.blur();
    }
  });
  const refresh = whenNew(() => state.search, recount);
  onChange(refresh);
  refresh();
  const step = (/** @type {boolean} */ back) =>
    button({ class: "icon", "aria-label": back ? "Previous match" : "Next match" }, () => next(back), back ? "‹" : "›");
  fill(place, total, input, list, step(true), step(false));
  return input;
}
