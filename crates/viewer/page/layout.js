// Where each group, track and lane lies.

/** @import {Group, Track} from "./types.js" */
import { outline, state } from "./state.js";

const [GROUP, LANE, STACK_LANE, COUNTER, PADDING] = [26, 19, 17, 40, 3];
/** How many lanes a folded track shows in full. One that has only a few more starts open. */
const [KEPT, FEW] = [4, 3];

/**
 * @typedef {{lane: number, top: number, height: number}} LaneBox
 * @typedef {object} Row
 * @property {string} key
 * @property {Group} group
 * @property {?Track} track A group's heading has none.
 * @property {number} top
 * @property {number} height
 * @property {?boolean} isOpen It is null for what does not fold.
 * @property {LaneBox[]} lanes
 */

/** A driver's threads are only sampled, and there may be many. @param {Track} track @param {Group} group */
function isMinor(track, group) {
  const makesCalls = (/** @type {Track} */ other) => other.kind === "thread" && other.name === track.name;
  return track.kind === "samples" && group.tracks[0] !== track && !group.tracks.some(makesCalls);
}

/**
 * Folded, a track squeezes its deeper lanes, and a stack has its innermost function in their place.
 * @param {Track} track @param {Group} group @param {boolean} isOpen @param {number} top
 */
function lanesOf(track, group, isOpen, top) {
  const all = Array.from({ length: track.lanes }, (_, at) => track.lane + at);
  const [innermost, ...stack] = all;
  const outer = isMinor(track, group) ? [] : stack.slice(0, KEPT);
  const lanes = track.kind !== "samples" ? all : isOpen ? stack : [...outer, innermost];
  const squeezed = Math.max(1, Math.min(4, Math.floor(48 / (lanes.length - KEPT))));
  return lanes.map((lane, at) => {
    const height = track.kind === "samples" ? STACK_LANE : isOpen || at < KEPT ? LANE : squeezed;
    const gap = track.kind === "samples" && lane === innermost && at > 0 ? PADDING : 0;
    top += gap + height;
    return { lane, top: top - height, height };
  });
}

/** @param {string} toggled */
function lay(toggled) {
  const flipped = new Set(toggled.split("_"));
  /** @type {Row[]} */
  const rows = [];
  let top = 0;
  for (const [at, group] of outline.groups.entries()) {
    const isShown = !flipped.has(`g${at}`);
    rows.push({ key: `g${at}`, group, track: null, top, height: GROUP, isOpen: isShown, lanes: [] });
    top += GROUP;
    for (const track of isShown ? group.tracks : []) {
      const key = `t${track.id}`;
      const startsOpen = track.lanes <= KEPT + FEW && !isMinor(track, group);
      const folds = track.lanes > (isMinor(track, group) ? 1 : KEPT + 1);
      const isOpen = folds ? startsOpen !== flipped.has(key) : null;
      const lanes = lanesOf(track, group, isOpen ?? true, top + PADDING);
      const last = lanes.at(-1);
      const height = last ? Math.max(last.top + last.height - top, PADDING + LANE) + PADDING : COUNTER;
      rows.push({ key, group, track, top, height, isOpen, lanes });
      top += height;
    }
  }
  const lanes = rows.flatMap((row) => row.lanes);
  return { toggled, rows, height: top, lanes, byLane: new Map(lanes.map((box) => [box.lane, box])) };
}

/** @type {ReturnType<typeof lay> | undefined} */
let latest;

export function layout(toggled = state.toggled) {
  if (latest?.toggled !== toggled) latest = lay(toggled);
  return latest;
}

/** @param {string} toggled @param {string} key */
export function toggle(toggled, key) {
  const keys = toggled.split("_").filter(Boolean);
  return (keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key]).join("_");
}

/** What must be toggled for a lane to show at full height. @param {number} lane */
export function opening(lane) {
  const holds = (/** @type {?Track} */ track) => track != null && track.lane <= lane && lane < track.lane + track.lanes;
  let toggled = state.toggled;
  const heading = layout(toggled).rows.find((row) => row.group.tracks.some(holds));
  if (heading && !heading.isOpen) toggled = toggle(toggled, heading.key);
  const row = layout(toggled).rows.find((row) => holds(row.track));
  const isReadable = (layout(toggled).byLane.get(lane)?.height ?? 0) >= STACK_LANE;
  return row?.isOpen != null && !isReadable ? toggle(toggled, row.key) : toggled;
}
