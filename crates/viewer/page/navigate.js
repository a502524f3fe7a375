// Moves the timeline to an event or a moment.

/** @import {Case, Located, Span} from "./types.js" */
import { ask, complain } from "./api.js";
import { speak } from "./dom.js";
import { layout, opening } from "./layout.js";
import { kindName } from "./palette.js";
import { adjust, everything, jump, outline, state } from "./state.js";
import { instant, time } from "./units.js";

/** How much of the tracks shows. The timeline keeps it current. */
export const port = { height: 300 };

/** A span with room around it. @param {number} start @param {number} duration @param {number} room */
export function around(start, duration, room = 0.25) {
  const margin = duration > 0 ? duration * room : Math.min(5e5, (state.to - state.from) / 2);
  return { from: start - margin, to: start + duration + margin };
}

/** @param {Located} event @returns {Span} */
export const spanOf = (event) => ({ from: event.start, to: event.start + event.duration });

/** Keeps the zoom unless the event would be too small to see. @param {Located} event @returns {Span} */
function viewOf({ start, duration }) {
  const width = state.to - state.from;
  if (duration > 0 && duration < width / 300) return around(start, duration, 12);
  if (start < state.to && start + duration > state.from && (start >= state.from || duration > width / 4)) {
    return { from: state.from, to: state.to };
  }
  const from = start - (width - Math.min(duration, width * 0.8)) / 2;
  return { from, to: from + width };
}

/** @param {number} lane */
export function scrolledTo(lane) {
  const toggled = opening(lane);
  const { top = state.y, height = 0 } = layout(toggled).byLane.get(lane) ?? {};
  const isVisible = top >= state.y && top + height <= state.y + port.height;
  return { toggled, y: isVisible ? state.y : Math.max(0, top - port.height / 2) };
}

/** @param {Located} event */
export function announce(event) {
  speak(`${kindName(event.kind)} ${event.text}, ${time(event.duration)}, at ${instant(event.start, event.duration)}`);
}

/** Selects it, and brings it into view. @param {Located | null | undefined} event @param {{view?: Span, isStep?: boolean}} options */
export function reveal(event, { view, isStep } = {}) {
  if (!event) return;
  const change = { view: "timeline", event: event.id, span: null, at: null, ...(view ?? viewOf(event)) };
  (isStep ? adjust : jump)({ ...change, ...scrolledTo(event.lane) });
  announce(event);
}

/** Shows both ends of an arrow if they fit. @param {Located} origin @param {Located} target */
export function follow(origin, target) {
  const [from, to] = [Math.min(origin.start, target.start), Math.max(spanOf(origin).to, spanOf(target).to)];
  const bothShow = (/** @type {number} */ width) => target.duration > width / 300;
  if (from >= state.from && to <= state.to && bothShow(state.to - state.from)) return reveal(target);
  reveal(target, { view: bothShow((to - from) * 1.5) ? around(from, to - from) : undefined });
}

let searches = 0;

/**
 * Asks for an event. It gives `undefined` if the user has gone elsewhere by the time of the answer.
 * @param {string} route @param {import("./api.js").Query} query @returns {Promise<Located | null | undefined>}
 */
export async function find(route, query) {
  searches++;
  const place = () => JSON.stringify([searches, state.view, state.event, state.span]);
  const [before, event] = [place(), await ask(route, query)];
  return before === place() ? /** @type {?Located} */ (event) : undefined;
}

/** Reveals what a route finds. @param {string} route @param {import("./api.js").Query} query @param {boolean} isStep */
export async function go(route, query, isStep = false) {
  const event = await find(route, query);
  if (event === undefined) return;
  if (!event) return isStep ? undefined : complain("That is not on the timeline: it has no times.");
  const room = event.kind === "frame" ? 0.25 : 2;
  reveal(event, { isStep, view: isStep ? undefined : around(event.start, event.duration, room) });
}

/** @param {Case} one */
export function goToCase({ start_ns: start, cost_ns: cost, pid, rank }) {
  if (start == null)
    return find("longest", { kind: "kernel", rank }).then((found) =>
      reveal(found, { view: everything(outline.filled) }),
    );
  const rows = layout().rows;
  const group = rows.find((row) => row.track?.pid === pid && (rank == null || row.track.rank === rank))?.group;
  const y = rows.find((row) => row.group === group)?.top ?? 0;
  jump({ view: "timeline", event: "", span: null, at: start, y, ...around(start, Math.max(cost ?? 1e6, 1000), 1.5) });
}

/** @param {Span} span @param {number} lane */
export function goToSpan(span, lane) {
  jump({
    view: "timeline",
    event: "",
    span,
    at: null,
    ...around(span.from, span.to - span.from, 1.5),
    ...scrolledTo(lane),
  });
}

/** @param {number} factor @param {number} fixed The time that stays where it is. */
export function zoom(factor, fixed) {
  const [width, all] = [state.to - state.from, everything()];
  const allowed = Math.min(Math.max(factor, 20 / width), (all.to - all.from) / width);
  adjust({ from: fixed + (state.from - fixed) * allowed, to: fixed + (state.to - fixed) * allowed });
}

/** @param {number} ns */
export const pan = (ns) => adjust({ from: state.from + ns, to: state.to + ns });
