// Draws one lane's slices.

/** @import {KeptLabel, Tile} from "./tiles.js" */
import { look, theme } from "./palette.js";
import { isPassedOver } from "./search.js";
import { state } from "./state.js";
import { BUSY, COUNT, END, LABEL, START, STRIDE, entryAt } from "./tiles.js";

/** @typedef {{pen: CanvasRenderingContext2D, width: number, height: number}} Surface */
/** @typedef {{label: KeptLabel, from: number, to: number, isDimmed: boolean}} Caption */

/** In pixels: what has a gap after it, what has a name, and how far apart slices may be and share one. */
const [WIDE, NAMED, BRIDGED] = [4, 28, 5];
/** However little of its pixel a slice fills, it is this strong. */
const FAINTEST = 0.64;

/** @param {number} time @param {number} width */
export const xOf = (time, width) => ((time - state.from) / (state.to - state.from)) * width;

/** @param {KeptLabel} label */
export function lookOf(label) {
  if (!label.look || label.isDark !== theme.isDark) [label.look, label.isDark] = [look(label), theme.isDark];
  return label.look;
}

/** @type {?CanvasPattern} */
let stripes = null;

/** @param {CanvasRenderingContext2D} pen */
function hatching(pen) {
  if (stripes) return stripes;
  const tile = new OffscreenCanvas(6, 6);
  const its = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  its.fillStyle = "rgb(255 255 255 / 0.35)";
  for (let at = 0; at < 6; at++) its.fillRect(5 - at, at, 1.5, 1);
  return (stripes = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat")));
}

/** @param {CanvasRenderingContext2D} pen @param {Caption} caption @param {number} middle */
function paintCaption(pen, { label, from, to, isDimmed }, middle) {
  const { text, ink } = lookOf(label);
  label.width ??= pen.measureText(text).width;
  const fitting = Math.floor((text.length * (to - from - 8)) / label.width);
  const shown = fitting >= text.length || fitting < 8 ? text.slice(0, fitting) : `${text.slice(0, fitting - 2)}…`;
  pen.fillStyle = isDimmed ? theme.faint : ink;
  pen.fillText(shown, Math.max(from, 0) + 4, middle, to - from - 6);
}

/** @param {Surface} surface @param {Tile} tile @param {number} top @param {number} height @param {Set<string>} kinds */
export function paintLane({ pen, width }, tile, top, height, kinds) {
  const { entries, labels } = tile;
  const [origin, scale] = [xOf(tile.from, width), (2 ** tile.shift * width) / (state.to - state.from)];
  const dot = 1 / devicePixelRatio;
  const tall = height > 4 ? height - 1 : height;
  /** @type {Caption[]} */
  const captions = [];
  // Neighbours that look alike are filled as one.
  let [left, right, fill, alpha] = [0, 0, "", 0];
  const flush = () => {
    [pen.fillStyle, pen.globalAlpha] = [fill, alpha];
    pen.fillRect(left, top, right - left, tall);
    left = right;
  };
  for (let at = Math.max(0, entryAt(tile, state.from)); at < entries.length; at += STRIDE) {
    const [start, end] = [origin + entries[at + START] * scale, origin + entries[at + END] * scale];
    if (start > width) break;
    if (end < 0) continue;
    const label = labels[entries[at + LABEL]];
    const its = lookOf(label);
    const isWide = end - start >= WIDE;
    const from = Math.max(-1, Math.floor(start / dot) * dot);
    const to = Math.min(width + 1, Math.max(from + 1, Math.floor(end / dot) * dot - (isWide ? 1 : 0)));
    const share = entries[at + COUNT] > 1 && !isWide ? entries[at + BUSY] / 2 ** tile.shift : 1;
    const isDimmed = isPassedOver(label.text);
    const strength = isDimmed ? 0.18 : FAINTEST + ((1 - FAINTEST) * Math.round(Math.min(1, share) * 3)) / 3;
    kinds.add(its.kind);
    const colour = isWide ? its.fill : its.thin;
    if (colour !== fill || strength !== alpha || from > right + 0.5) {
      if (right > left) flush();
      [left, fill, alpha] = [from, colour, strength];
    }
    right = to;
    // A function that the scheduler keeps interrupting is named once.
    const latest = captions.at(-1);
    if (label.kind === "function" && latest?.label === label && from - latest.to <= BRIDGED) latest.to = to;
    else if (label.kind === "function" || to - from >= NAMED) captions.push({ label, from, to, isDimmed });
    if (label.kind === "mark") {
      flush();
      pen.fill(new Path2D(`M${from - 4} ${top}h9l-4.5 7z`));
    }
    if (!isWide) continue;
    flush();
    if (its.isHatched) {
      pen.fillStyle = hatching(pen);
      pen.fillRect(from, top, to - from, tall);
    }
  }
  if (right > left) flush();
  pen.globalAlpha = 1;
  for (const caption of height < 12 ? [] : captions) {
    if (caption.to - caption.from >= NAMED) paintCaption(pen, caption, top + tall / 2 + 0.5);
  }
}
