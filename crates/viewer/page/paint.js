// Draws the tracks, and what lies over them.

/** @import {Located, Track} from "./types.js" */
/** @import {Surface} from "./lane.js" */
/** @import {Tile} from "./tiles.js" */
import { paintLane, xOf } from "./lane.js";
import { layout } from "./layout.js";
import { theme } from "./palette.js";
import { details, outline, state } from "./state.js";
import { START, STRIDE, tiles } from "./tiles.js";
import { clamp, reading, ticks } from "./units.js";

export const TICK_PIXELS = 130;

/** @param {Surface} surface @param {Tile} tile @param {NonNullable<Track["counter"]>} counter @param {number} top @param {number} height */
function paintCounter({ pen, width }, { entries, from, shift }, counter, top, height) {
  const [floor, ceiling] = [Math.min(0, counter.least), Math.max(0, counter.most)];
  const x = (/** @type {number} */ place) => clamp(xOf(from + place * 2 ** shift, width), -2, width + 2);
  const y = (/** @type {number} */ value) =>
    top + height - 2 - ((value - floor) / (ceiling - floor || 1)) * (height - 7);
  if (entries.length === 0 || counter.until < state.from) return;
  const line = new Path2D();
  let last = y(entries[4]);
  for (let at = 0; at < entries.length; at += STRIDE) {
    const [least, most, next] = entries.subarray(at + 2, at + 5);
    [last, y(most), y(least), y(next)].forEach((level) => line.lineTo(x(entries[at + START]), level));
    last = y(next);
  }
  const end = Math.max(x((counter.until - from) / 2 ** shift), x(entries[entries.length - STRIDE]) + 1);
  line.lineTo(end, last);
  pen.strokeStyle = pen.fillStyle = theme.accent;
  pen.stroke(line);
  line.lineTo(end, y(0));
  line.lineTo(x(entries[START]), y(0));
  pen.globalAlpha = 0.18;
  pen.fill(line);
  [pen.globalAlpha, pen.fillStyle] = [1, theme.faint];
  pen.fillText(`max ${reading(counter.most, counter.unit)}`, 5, top + 11);
}

/** Outside them the program was not watched, which is not the same as idle. @param {Surface} surface */
function paintWindows({ pen, width, height }) {
  const windows = outline.windows.toSorted(([a], [b]) => a - b);
  let known = windows.length > 0 ? outline.from : outline.to;
  for (const [start, end] of [...windows, [outline.to, outline.to]]) {
    const [left, right] = [known, start].map((time) => clamp(xOf(time, width), 0, width));
    pen.fillStyle = theme.band;
    if (right - left > 1) pen.fillRect(left, 0, right - left, height);
    pen.fillStyle = theme.faint;
    if (right - left > 90) pen.fillText("not recorded", left + 8, height - 12);
    known = Math.max(known, end);
  }
}

/** Where an event is drawn. If its lane is folded away, it is on its group's heading. @param {Located} event @param {number} width */
function boxOf({ lane, start, duration }, width) {
  const holds = (/** @type {Track} */ track) => track.lane <= lane && lane < track.lane + track.lanes;
  const box = layout().byLane.get(lane) ?? layout().rows.find((row) => row.group.tracks.some(holds));
  const [left, right] = [start, start + duration].map((time) => clamp(xOf(time, width), -4000, width + 4000));
  return { left, right, top: (box?.top ?? 0) - state.y, height: (box?.height ?? 1) - 1 };
}

/** @param {Surface} surface @param {Located} call @param {Located} work */
function paintArrow({ pen, width }, call, work) {
  const [from, to] = [boxOf(call, width), boxOf(work, width)];
  const [x0, y0] = [Math.min((from.left + from.right) / 2, Math.max(from.left, to.left)), from.top + from.height];
  const [x1, y1] = [to.left - 1, to.top + to.height / 2];
  const bend = clamp((x1 - x0) / 2, 24, 160);
  const curve = new Path2D(`M${x0} ${y0}C${x0} ${y0 + (y1 - y0) * 0.7} ${x1 - bend} ${y1} ${x1 - 5} ${y1}`);
  for (const [colour, thickness] of /** @type {const} */ ([
    [theme.paper, 3.5],
    [theme.ink, 1.25],
  ])) {
    [pen.strokeStyle, pen.lineWidth] = [colour, thickness];
    pen.stroke(curve);
  }
  pen.fillStyle = theme.ink;
  pen.fill(new Path2D(`M${x1} ${y1}l-7 -4v8zM${x0 - 2.5} ${y0}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0`));
}

/** @param {Surface} surface @param {?import("./types.js").Span} span */
function paintSelection(surface, span) {
  const { pen, width, height } = surface;
  const frame = details?.kind === "frame" ? { from: details.start, to: details.start + details.duration } : null;
  const band = span ?? frame ?? (state.at == null ? null : { from: state.at, to: state.at });
  if (band) {
    const [left, right] = [band.from, band.to].map((time) => Math.round(clamp(xOf(time, width), -2, width + 2)));
    pen.fillStyle = theme.accent;
    [left, right].forEach((x) => pen.fillRect(x, 0, 1, height));
    pen.globalAlpha = span ? 0.1 : 0.04;
    pen.fillRect(left, 0, right - left, height);
    pen.globalAlpha = 1;
  }
  if (!details) return;
  if (layout().byLane.has(details.lane)) {
    const box = boxOf(details, width);
    [pen.strokeStyle, pen.lineWidth] = [theme.ink, 2];
    pen.strokeRect(box.left - 1, box.top, Math.max(box.right - box.left, 1) + 1, box.height);
  }
  if (details.cause) paintArrow(surface, details.cause, details);
  for (const work of details.effects) paintArrow(surface, details, work);
  pen.lineWidth = 1;
}

/**
 * Gives the keys of the tiles that it needs, and the kinds that it drew.
 * @param {Surface} surface @param {?import("./types.js").Span} span
 */
export function paintTracks(surface, span) {
  const { pen, width, height } = surface;
  const isNear = (/** @type {{top: number, height: number}} */ box) =>
    box.top + box.height > state.y - 80 && box.top < state.y + height + 80;
  const [rows, keys, kinds] = [layout().rows.filter(isNear), /** @type {number[]} */ ([]), new Set()];
  paintWindows(surface);
  pen.fillStyle = theme.grid;
  for (const { at } of ticks(state, width / TICK_PIXELS)) pen.fillRect(Math.round(xOf(at, width)), 0, 1, height);
  for (const row of rows) {
    const top = row.top - state.y;
    pen.fillStyle = theme.band;
    if (!row.track) pen.fillRect(0, top, width, row.height);
    pen.fillStyle = row.track ? theme.grid : theme.line;
    pen.fillRect(0, top + row.height - 1, width, 1);
    if (row.track?.counter) {
      const tile = tiles.get(~row.track.id);
      keys.push(~row.track.id);
      if (tile) paintCounter(surface, tile, row.track.counter, top, row.height);
    }
    for (const box of row.lanes.filter(isNear)) {
      const tile = tiles.get(box.lane);
      keys.push(box.lane);
      if (tile) paintLane(surface, tile, box.top - state.y, box.height, kinds);
    }
  }
  paintSelection(surface, span);
  return { keys, kinds: [...kinds] };
}
