// The timeline: its tracks, their ruler, and the pointer's gestures on both.

/** @import {Span} from "./types.js" */
import { button, draggable, empty, fill, h, hoverable, painter, surface, tooltip } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { lookOf, xOf } from "./lane.js";
import { layout, toggle } from "./layout.js";
import { minimap } from "./minimap.js";
import { announce, around, find, pan, port, zoom } from "./navigate.js";
import { TICK_PIXELS, paintTracks } from "./paint.js";
import { inLegendOrder, kindName, swatch, theme } from "./palette.js";
import { panel } from "./panel.js";
import { adjust, details, inTurn, onChange, outline, state, whenNew } from "./state.js";
import { frameStrip } from "./strip.js";
import { COUNT, END, LABEL, LONGEST, STRIDE, entryAt, shiftFor, tiles, want } from "./tiles.js";
import { clamp, count, instant, reading, ticks, time } from "./units.js";

/** How many pixels the pointer may miss a slice by. */
const SLACK = 3;

const label = "Tracks. W and S zoom, A and D pan, and the arrow keys move between events. Press ? for all keys.";
const canvas = h("canvas", {
  id: "tracks",
  tabindex: "0",
  role: "application",
  "aria-label": label,
  "aria-busy": "true",
});
const ruler = h("canvas", { id: "ruler", "aria-hidden": "true", title: "Drag to select a span" });
const names = h("div", { id: "names" });
const scroller = h("div", { id: "scroller" }, names, canvas);
const [extent, legend] = [h("span"), h("div", { id: "legend" })];
/** While it is being dragged. @type {?Span} */
let dragged = null;
/** Where the keys zoom, as a share of the width. @type {?number} */
let pointer = null;
/** @type {string[]} */
let kinds = [];

/** @param {number} x */
const timeAt = (x) => state.from + (x / canvas.clientWidth) * (state.to - state.from);
/** @param {number} y @returns {(box: {top: number, height: number}) => boolean} */
const holds = (y) => (box) => box.top <= y + state.y && y + state.y < box.top + box.height;

const showLegend = whenNew(
  () => [kinds, theme.isDark],
  () => fill(legend, ...kinds.map((kind) => h("span", {}, swatch({ kind }), kindName(kind)))),
);

function paint() {
  port.height = scroller.clientHeight;
  canvas.style.height = `${port.height}px`;
  if (Math.abs(scroller.scrollTop - state.y) >= 1) scroller.scrollTop = state.y;
  if (Math.abs(scroller.scrollTop - state.y) >= 1) adjust({ y: scroller.scrollTop });
  canvas.parentElement?.parentElement?.style.setProperty("--plot", `${canvas.clientWidth}px`);
  const drawn = paintTracks(surface(canvas), dragged ?? state.span);
  canvas.ariaBusy = String(!want(drawn.keys, state, canvas.clientWidth, repaint));
  kinds = inLegendOrder(drawn.kinds);
  showLegend();
  paintRuler();
  extent.textContent = `${time(state.to - state.from)} shown`;
}

const repaint = painter(scroller, paint);

function paintRuler() {
  const { pen, width, height } = surface(ruler);
  for (const { at, text } of ticks(state, width / TICK_PIXELS)) {
    const x = Math.round(xOf(at, width));
    pen.fillStyle = theme.line;
    pen.fillRect(x, 5, 1, height);
    pen.fillStyle = theme.faint;
    pen.fillText(text, x + 5, height / 2 + 1);
  }
  const span = dragged ?? state.span;
  if (!span || span.to < state.from || span.from > state.to) return;
  const [left, right] = [span.from, span.to].map((at) => clamp(xOf(at, width), 0, width));
  const [text, middle] = [time(span.to - span.from), clamp((left + right) / 2, 32, width - 32)];
  pen.fillStyle = theme.accent;
  pen.fillRect(left, height - 3, right - left + 1, 3);
  pen.fillRect(middle - 32, 3, 64, height - 3);
  [pen.fillStyle, pen.textAlign] = [theme.paper, "center"];
  pen.fillText(text, middle, height / 2 + 2);
}

function showNames() {
  const focused = names.querySelector(":focus")?.getAttribute("data-key");
  const rows = layout().rows.map(({ key, group, track, height, isOpen }) => {
    const { name, detail } = track ?? group;
    const title = [name, detail].filter(Boolean).join(", ");
    const attributes = { class: `name ${track?.kind ?? "group"}`, title, "data-key": key };
    const parts = [h("span", {}, name), detail && h("small", {}, detail)];
    const fold = () => adjust({ toggled: toggle(state.toggled, key) });
    const row =
      isOpen == null
        ? h("div", attributes, ...parts)
        : button({ ...attributes, "aria-expanded": String(isOpen) }, fold, ...parts);
    row.style.height = `${height}px`;
    return row;
  });
  fill(names, ...rows);
  rows.find((row) => row.dataset.key === focused)?.focus({ preventScroll: true });
}

/** @param {PointerEvent} event */
function describe({ offsetX: x, offsetY: y }) {
  const row = layout().rows.find(holds(y));
  const counter = row?.track?.counter;
  const tile = tiles.get((counter && row.track ? ~row.track.id : row?.lanes.find(holds(y))?.lane) ?? NaN);
  canvas.style.cursor = "";
  if (!tile) return;
  const endOf = (/** @type {number} */ at) => tile.from + tile.entries[at + END] * 2 ** tile.shift;
  const under = entryAt(tile, timeAt(x));
  if (counter) {
    if (under < 0 || timeAt(x - SLACK) > counter.until) return;
    const value = reading(tile.entries[under + 4], counter.unit);
    return [h("b", {}, value), h("small", {}, `at ${instant(timeAt(x), timeAt(1) - state.from)}`)];
  }
  const at = under >= 0 && endOf(under) >= timeAt(x) ? under : entryAt(tile, timeAt(x + SLACK));
  if (at < 0 || endOf(at) < timeAt(x - SLACK)) return;
  const entry = tile.entries.subarray(at, at + STRIDE);
  const label = tile.labels[entry[LABEL]];
  const notes = [kindName(label.kind), label.caveat, entry[COUNT] > 1 && `the longest of ${count(entry[COUNT])} here`];
  canvas.style.cursor = "pointer";
  const duration = label.kind !== "mark" && label.caveat !== "no duration" && h("b", {}, time(entry[LONGEST]));
  return [swatch(label), duration, lookOf(label).text, h("small", {}, notes.filter(Boolean).join(" · "))];
}

/** @param {PointerEvent} event */
function select({ offsetX: x, offsetY: y }) {
  const lane = layout().lanes.find(holds(y))?.lane;
  const query = { lane, time: Math.round(timeAt(x)), shift: shiftFor(state, canvas.clientWidth), slack: SLACK };
  inTurn(async () => {
    const found = lane == null ? null : await find("pick", query);
    if (found !== undefined) adjust({ event: found?.id ?? "", span: null, at: null });
    if (found) announce(found);
  });
}

/** @param {PointerEvent} down @returns {import("./dom.js").Drag} */
function dragSpan(down) {
  const anchor = timeAt(down.offsetX);
  return {
    move(x) {
      const ends = [anchor, timeAt(down.offsetX + x)].map((at) => Math.round(clamp(at, outline.from, outline.to + 1)));
      dragged = { from: Math.min(...ends), to: Math.max(...ends) };
      repaint();
    },
    end() {
      const span = dragged && dragged.to > dragged.from ? dragged : null;
      dragged = null;
      adjust({ span, event: "", at: null });
    },
    click: () => adjust({ span: null }),
  };
}

/** @param {PointerEvent} down @returns {import("./dom.js").Drag} */
function dragView(down) {
  const { from, to, y: top } = state;
  return {
    move(x, y) {
      const ns = (x / canvas.clientWidth) * (to - from);
      adjust({ from: from - ns, to: to - ns, y: Math.round(clamp(top - y, 0, layout().height - port.height)) });
    },
    click: () => select(down),
  };
}

/** @param {WheelEvent} event */
function turn(event) {
  const unit = [1, 20, 400][event.deltaMode];
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  event.preventDefault();
  tooltip(null);
  if (event.shiftKey) scroller.scrollTop += down || across;
  else if (Math.abs(across) > Math.abs(down)) pan(timeAt(across) - state.from);
  // A pinch comes as the wheel with Ctrl, in smaller steps.
  else zoom(Math.exp(clamp(down * (event.ctrlKey ? 0.01 : 0.003), -0.7, 0.7)), timeAt(event.offsetX));
}

export function timeline() {
  if (outline.groups.length === 0) {
    return empty("Nothing here has a time", "The overview has what the recording does hold, and any notes say why.");
  }
  draggable(canvas, (down) => (down.shiftKey ? dragSpan(down) : dragView(down)));
  draggable(ruler, dragSpan);
  hoverable(canvas, describe);
  for (const target of [canvas, ruler]) target.addEventListener("wheel", turn, { passive: false });
  canvas.addEventListener("pointermove", (event) => (pointer = event.offsetX / canvas.clientWidth));
  canvas.addEventListener("pointerleave", () => (pointer = null));
  canvas.addEventListener("dblclick", () => inTurn(() => details && adjust(around(details.start, details.duration))));
  scroller.addEventListener(
    "scroll",
    () => Math.abs(scroller.scrollTop - state.y) >= 1 && adjust({ y: Math.round(scroller.scrollTop) }),
  );
  listenToKeys(() => pointer);
  const renameRows = whenNew(() => state.toggled, showNames);
  onChange(renameRows);
  onChange(repaint);
  renameRows();
  const scale = h("div", { class: "strip" }, h("div", { class: "caption" }, extent), ruler);
  return h("div", { id: "timeline" }, minimap(), frameStrip(), scale, scroller, panel(legend));
}
