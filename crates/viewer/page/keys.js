// The timeline's keys.

import { layout } from "./layout.js";
import { around, follow, go, pan, port, spanOf, zoom } from "./navigate.js";
import { adjust, details, everything, inTurn, isCatchingUp, jump, presenter, state } from "./state.js";

/** By place on the keyboard, whatever its layout: how each held key zooms and pans in a second. @type {Record<string, [number, number]>} */
const MOTIONS = { KeyW: [-3.2, 0], KeyS: [3.2, 0], KeyA: [0, -1.1], KeyD: [0, 1.1] };
/** What a tap is worth. */
const TAP_SECONDS = 0.08;

/** Whether the page may take a key, or the user is typing or giving the browser a command. @param {KeyboardEvent} event */
export function isOurs({ target, ctrlKey, metaKey, altKey }) {
  return !ctrlKey && !metaKey && !altKey && !(target instanceof Element && target.closest("input, select, dialog"));
}

const middle = () => Math.round((state.from + state.to) / 2);

/** Without a selection, the arrows begin at the first lane in view. @param {number} lanes @param {boolean} back */
function step(lanes, back) {
  if (details && lanes === 0) return go("step", { id: details.id, back }, true);
  const [all, current] = [layout().lanes, details?.lane];
  const at =
    current == null ? all.findIndex((box) => box.top >= state.y) : all.findIndex((box) => box.lane === current) + lanes;
  const time = details ? Math.round(details.start + details.duration / 2) : middle();
  return all[at] && go("pick", { lane: all[at].lane, time, shift: 0 }, true);
}

/** @param {boolean} back */
function stepFrames(back) {
  if (details?.kind === "frame") return step(0, back);
  const lane = presenter()?.lane;
  return lane != null && go("pick", { lane, time: details?.start ?? middle(), shift: 0 }, true);
}

/** @type {Record<string, () => unknown>} */
const COMMANDS = {
  f: () => {
    const span = state.span ?? (details && spanOf(details));
    if (span) jump(around(span.from, span.to - span.from));
  },
  0: () => jump(everything()),
  m: () => {
    const span = details?.duration ? spanOf(details) : { from: Math.round(state.from), to: Math.round(state.to) };
    jump({ span, event: "" });
  },
  "[": () => details?.cause && follow(details, details.cause),
  "]": () => details?.effects[0] && follow(details, details.effects[0]),
  ",": () => stepFrames(true),
  ".": () => stepFrames(false),
  Escape: () => adjust({ event: "", span: null, at: null, search: "" }),
};

/** These scroll whatever else has the focus. @type {Record<string, () => unknown>} */
const ARROWS = {
  ArrowLeft: () => step(0, true),
  ArrowRight: () => step(0, false),
  ArrowUp: () => step(-1, false),
  ArrowDown: () => step(1, false),
  PageUp: () => adjust({ y: Math.max(0, state.y - port.height) }),
  PageDown: () => adjust({ y: state.y + port.height }),
};

/** @param {() => ?number} pointer Where it is, as a share of the width. */
export function listenToKeys(pointer) {
  /** @type {Set<string>} */
  const held = new Set();
  /** @type {?number} */
  let movedAt = null;
  const move = (/** @type {string} */ code, /** @type {number} */ seconds) => {
    const [[zooming, panning], width] = [MOTIONS[code], state.to - state.from];
    const selected = details && details.start + details.duration / 2;
    const unpointed =
      selected != null && selected > state.from && selected < state.to ? selected : state.from + width / 2;
    const share = pointer();
    if (zooming) zoom(Math.exp(zooming * seconds), share == null ? unpointed : state.from + share * width);
    else pan(panning * seconds * width);
  };
  const goOn = (/** @type {number} */ now) => {
    if (movedAt != null && now > movedAt)
      held.forEach((code) => move(code, Math.min(0.1, (now - (movedAt ?? now)) / 1000)));
    movedAt = held.size > 0 ? Math.max(now, movedAt ?? now) : null;
    if (movedAt != null) requestAnimationFrame(goOn);
  };
  addEventListener("keydown", (event) => {
    if (state.view !== "timeline" || !isOurs(event)) return;
    const isInPanel = event.target instanceof Element && event.target.closest("#panel");
    const command = COMMANDS[event.key] ?? COMMANDS[event.key.toLowerCase()] ?? (!isInPanel && ARROWS[event.key]);
    if (event.code in MOTIONS && !held.has(event.code)) {
      held.add(event.code);
      move(event.code, TAP_SECONDS);
      if (movedAt == null) requestAnimationFrame(goOn);
      movedAt = performance.now() + TAP_SECONDS * 1000;
    } else if (command) {
      event.preventDefault();
      // A held key must not run on after it is let go.
      if (event.key === "Escape") command();
      else if (!(event.repeat && isCatchingUp())) inTurn(() => state.view === "timeline" && command());
    }
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}
