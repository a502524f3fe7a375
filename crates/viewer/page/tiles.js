// Keeps what the server drew for each lane. Until an answer comes, the previous one is stretched to fit.

/** @import {Label} from "./types.js" */
/** @import {Look} from "./palette.js" */
import { complain, request } from "./api.js";

/** The floats of an entry. A counter's have its least, most and last values after the two places. */
export const [START, END, LABEL, LONGEST, COUNT, BUSY, STRIDE] = [0, 1, 2, 3, 4, 5, 6];
/** Beside the viewport, as a share of it, so that a small pan asks nothing. */
const MARGIN = 0.25;
const MOST_ROWS = 512;

/**
 * @typedef {Label & {look?: Look, isDark?: boolean, width?: number}} KeptLabel
 * @typedef {{from: number, to: number, shift: number, entries: Float32Array, labels: KeptLabel[]}} Tile
 */

/** A lane's key is its number, and a counter's is the complement of its track's. @type {Map<number, Tile>} */
export const tiles = new Map();
let isAsking = false;
let haveDrawn = () => {};
/** What reads the whole recording waits for this, or it would take the first picture's processors. @type {Promise<void>} */
export const firstPicture = new Promise((resolve) => (haveDrawn = resolve));

/** A bucket is about a pixel. @param {import("./types.js").Span} span @param {number} pixels */
export const shiftFor = ({ from, to }, pixels) =>
  Math.max(0, Math.round(Math.log2((to - from) / Math.min(pixels, 7000))));

/**
 * Asks for what is missing, one question at a time. Says whether all is there.
 * @param {number[]} keys @param {import("./types.js").Span} span @param {number} pixels @param {() => void} arrived
 */
export function want(keys, span, pixels, arrived) {
  const shift = shiftFor(span, pixels);
  const fits = (/** @type {Tile | undefined} */ tile) =>
    tile?.shift === shift && tile.from <= span.from && tile.to >= span.to;
  const missing = keys.filter((key) => !fits(tiles.get(key))).slice(0, MOST_ROWS);
  if (missing.length > 0 && !isAsking) {
    const [margin, bucket] = [(span.to - span.from) * MARGIN, 2 ** shift];
    const [from, to] = [
      Math.floor((span.from - margin) / bucket) * bucket,
      Math.ceil((span.to + margin) / bucket) * bucket,
    ];
    if (tiles.size > 2 * MOST_ROWS) [...tiles.keys()].forEach((key) => keys.includes(key) || tiles.delete(key));
    isAsking = true;
    fetchTiles(missing, from, to, shift)
      .finally(() => (isAsking = false))
      .then(arrived, complain);
  }
  if (missing.length === 0) requestAnimationFrame(haveDrawn);
  return missing.length === 0;
}

/** @param {number[]} keys @param {number} from @param {number} to @param {number} shift */
async function fetchTiles(keys, from, to, shift) {
  const [lanes, counters] = [keys.filter((key) => key >= 0), keys.filter((key) => key < 0)];
  const query = { from, to, shift, lanes: lanes.join(), counters: counters.map((key) => ~key).join() };
  const body = await (await request("draw", query)).arrayBuffer();
  const length = new DataView(body).getUint32(0, true);
  /** @type {{labels: Label[], counts: number[]}} */
  const { labels, counts } = JSON.parse(new TextDecoder().decode(new Uint8Array(body, 4, length)));
  let offset = 4 + length;
  for (const [at, key] of [...lanes, ...counters].entries()) {
    const entries = new Float32Array(body, offset, counts[at] * STRIDE);
    tiles.set(key, { from, to, shift, entries, labels });
    offset += entries.byteLength;
  }
}

/** Where the last entry that starts by `time` begins in the tile's floats. It is negative if none does. @param {Tile} tile @param {number} time */
export function entryAt({ from, shift, entries }, time) {
  const place = (time - from) / 2 ** shift;
  let [low, high] = [0, entries.length / STRIDE];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (entries[middle * STRIDE + START] <= place) low = middle + 1;
    else high = middle;
  }
  return (low - 1) * STRIDE;
}
