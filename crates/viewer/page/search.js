// Finds events by name. Enter steps through them, and the timeline dims the rest.

/** @import {Matches} from "./types.js" */
import { ask } from "./api.js";
import { button, fill, h } from "./dom.js";
import { find, go, reveal } from "./navigate.js";
import { swatch } from "./palette.js";
import { adjust, inTurn, notify, onChange, outline, presenter, state, whenNew } from "./state.js";
import { count, plural } from "./units.js";

/** The labels whose names match only in a part that they leave out. @type {Set<string>} */
let unseen = new Set();

/** @param {string} label */
export const isPassedOver = (label) =>
  state.search !== "" && !label.toLowerCase().includes(state.search.toLowerCase()) && !unseen.has(label);

/** Frames are too many to be known by name, and are found by their number. @param {string} text */
function frameIn(text) {
  const index = /^frame (\d{1,15})$/i.exec(text)?.[1];
  return index && presenter() ? { index, process: presenter().process } : null;
}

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
  const none = outline.notes.some((note) => note.kind === "not_drawn") ? "No match with a time" : "No match";
  let latest = "";

  /** @param {boolean} back */
  async function goOn(back) {
    if (!state.search) return;
    const [isStep, frame] = [state.event !== "" && state.event === latest, frameIn(state.search)];
    const from = isStep ? { id: latest } : { time: Math.round(back ? state.to : state.from) };
    list.hidden = true;
    if (frame && (await ask("frame", frame))) return go("frame", frame);
    const found = await find("next", { text: state.search, back, ...from });
    latest = found?.id ?? "";
    reveal(found, { isStep });
  }
  const next = (/** @type {boolean} */ back) => inTurn(() => goOn(back));

  async function recount() {
    const text = state.search;
    if (input.value !== text) input.value = text;
    /** @type {Matches} */
    const matches = text ? await ask("matches", { text }) : { total: 0, names: [], unseen: [] };
    const frame = frameIn(text);
    if (frame && (await ask("frame", frame))) matches.total++;
    if (text !== state.search) return;
    unseen = new Set(matches.unseen);
    notify();
    total.textContent = text && (matches.total > 0 ? plural(matches.total, "match") : none);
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
    if (event.key === "Escape") {
      event.preventDefault();
      input.blur();
    }
  });
  place.addEventListener("keydown", (event) => {
    const [stops, by] = [[input, ...list.querySelectorAll("button")], { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!by) return;
    event.preventDefault();
    event.stopPropagation();
    stops[stops.findIndex((stop) => stop === event.target) + by]?.focus();
  });
  const refresh = whenNew(() => state.search, recount);
  onChange(refresh);
  refresh();
  const step = (/** @type {boolean} */ back) =>
    button({ class: "icon", "aria-label": back ? "Previous match" : "Next match" }, () => next(back), back ? "‹" : "›");
  fill(place, total, input, list, step(true), step(false));
  return input;
}
