// What is shown. The address holds all of it, so that reload, Back and a copied link work.

/** @import {Details, Outline, Span} from "./types.js" */
import { ask, complain } from "./api.js";
import { clamp } from "./units.js";

/**
 * @typedef {object} State
 * @property {string} view
 * @property {number} from
 * @property {number} to
 * @property {number} y How far the tracks are scrolled.
 * @property {string} event The selected one's id.
 * @property {?Span} span
 * @property {?number} at A moment that a link pointed to.
 * @property {string} search
 * @property {string} toggled The groups and tracks that are not folded as they were at first.
 * @property {string} source What a flame graph or the 3D view measures.
 * @property {string} mode
 * @property {string} box The one that a flame graph is zoomed to.
 * @property {string} whose The process whose frames were chosen.
 */

/** @type {Outline} */
export let outline;
/** @type {State} */
export let state;
/** Of the selected event, once they have come. @type {?Details} */
export let details = null;

/** The least span that the timeline shows. */
const FINEST_NS = 20;
/** Browsers limit how often the address may change. */
const SETTLE_MS = 200;

/** @type {(() => void)[]} */
const listeners = [];
/** @type {number | undefined} */
let unsaved;
/** Of the details, and of the latest command's end. @type {Promise<unknown>[]} */
let [arrival, turn] = [Promise.resolve(), Promise.resolve()];
let waiting = 0;

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);
export const notify = () => listeners.forEach((listener) => listener());

/** Gives a function that calls `act` if `key` is not what it last was. @param {() => unknown} key @param {() => void} act */
export function whenNew(key, act) {
  /** @type {string | undefined} */
  let known;
  return () => {
    const now = JSON.stringify(key());
    if (now === known) return;
    known = now;
    act();
  };
}

/** With a margin, so that what lies at the very ends shows. @param {Span} [span] @returns {Span} */
export function everything({ from, to } = outline) {
  const margin = Math.max((to - from) / 100, FINEST_NS);
  return { from: Math.floor(from - margin), to: Math.ceil(to + margin) };
}

/** @param {Span} span @returns {Span} */
export function withinLimits({ from, to }) {
  const all = everything();
  const width = clamp(to - from, FINEST_NS, all.to - all.from);
  const start = clamp((from + to - width) / 2, all.from, all.to - width);
  return { from: start, to: start + width };
}

/** @param {string} hash @returns {State} */
function parse(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const text = (/** @type {string} */ key) => fields.get(key) ?? "";
  const number = (/** @type {string} */ digits) =>
    digits && Math.abs(Number(digits)) < 2 ** 63 ? Number(digits) : null;
  const span = (/** @type {(?number)[]} */ [from, to]) =>
    from != null && to != null && from < to ? { from, to } : null;
  return {
    view: text("view") || (outline.groups.length > 0 ? "timeline" : "overview"),
    ...withinLimits(span([text("from"), text("to")].map(number)) ?? everything(outline.filled)),
    y: number(text("y")) ?? 0,
    event: text("event"),
    span: span(
      text("span")
        .split("_")
        .map((end) => number(end.split(".")[0])),
    ),
    at: number(text("at")),
    search: text("search"),
    toggled: text("toggled"),
    source: text("source"),
    mode: text("mode"),
    box: text("box"),
    whose: text("whose"),
  };
}

function address() {
  const { from, to, y, span } = state;
  const rounded = { from: Math.round(from), to: Math.round(to), y: Math.round(y) || null };
  const fields = Object.entries({ ...state, ...rounded, span: span && `${span.from}_${span.to}` });
  const given = fields.filter(([, value]) => value !== "" && value !== null);
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

function save() {
  clearTimeout(unsaved);
  unsaved = undefined;
  history.replaceState(null, "", address());
}

/** @param {State} next */
function become(next) {
  const isNewEvent = next.event !== state?.event;
  state = { ...next, ...withinLimits(next) };
  if (isNewEvent) details = null;
  if (isNewEvent && next.event) arrival = fetchDetails(next.event);
  notify();
}

/** @param {string} id */
async function fetchDetails(id) {
  try {
    const found = await ask("event", { id });
    if (state.event === id) details = /** @type {Details} */ (found);
    notify();
  } catch (error) {
    if (state.event === id) adjust({ event: "" });
    complain(error);
  }
}

/** A change that Back passes over, such as a pan. @param {Partial<State>} change */
export function adjust(change) {
  unsaved ??= setTimeout(save, SETTLE_MS);
  become({ ...state, ...change });
}

/** A change that Back undoes. @param {Partial<State>} change */
export function jump(change) {
  save();
  become({ ...state, ...change });
  if (address() !== location.hash) history.pushState(null, "", address());
}

/** Runs a command once those before it have selected their events, however slow the link. @param {() => unknown} command */
export function inTurn(command) {
  waiting++;
  turn = turn
    .then(() => arrival)
    .then(command)
    .catch(complain)
    .finally(() => waiting--);
}

export const isCatchingUp = () => waiting > 0;

/** Whose frames are meant: the selected one's process, else the chosen one, else the one with the most. */
export function presenter() {
  const all = outline.presenters;
  const selected = all.find((it) => state.event.startsWith(`${it.lane}.`));
  return selected ?? all.find((it) => String(it.process) === state.whose) ?? all[0];
}

/** @param {Outline} found */
export function begin(found) {
  outline = found;
  become(parse(location.hash));
  addEventListener("popstate", () => {
    clearTimeout(unsaved);
    unsaved = undefined;
    become(parse(location.hash));
  });
}

/** What the views beside the timeline cover: the dragged span, else the selected frame, else all. */
export function scope() {
  const frame = !state.span && details?.kind === "frame" ? details : null;
  const span = state.span ?? (frame && { from: frame.start, to: frame.start + frame.duration });
  return { frame, span, query: frame ? { frame: frame.id } : { ...span }, isKnown: !state.event || details != null };
}
