// A flame graph, alone or as a difference from the median frame.

/** @import {Flame, FlameNode} from "./types.js" */
import { ask } from "./api.js";
import { button, choice, empty, fill, h, hoverable, painter } from "./dom.js";
import { go } from "./navigate.js";
import { diverging, look } from "./palette.js";
import { scopedView } from "./scoped.js";
import { jump, onChange, outline, presenter, scope, state, whenNew } from "./state.js";
import { table } from "./table.js";
import { count, most, percent, plural, time } from "./units.js";

const ROW = 21;
/** A box that is narrower than this many pixels is left out until a zoom. */
const NARROWEST = 1.5;

/** @typedef {FlameNode & {children: Box[], own: [number, number], above?: Box}} Box */
/** @typedef {{isDifference: boolean, amount: (weight: number | null | undefined) => string}} Manner */

/** @param {FlameNode[]} nodes */
function link(nodes) {
  const boxes = nodes.map((node) => /** @type {Box} */ ({ ...node, children: [], own: [...node.weights] }));
  for (const box of boxes.slice(1)) {
    box.above = boxes[box.parent];
    box.above.children.push(box);
    for (const side of [0, 1]) box.above.own[side] = Math.max(0, box.above.own[side] - box.weights[side]);
  }
  boxes.forEach((box) => box.children.sort((a, b) => b.weights[0] - a.weights[0] || a.text.localeCompare(b.text)));
  return boxes;
}

let repaintGraph = () => {};

/** @param {Box[]} boxes @param {Manner} manner */
function graph(boxes, { isDifference, amount }) {
  // By a box's own change, or every caller of what grew would glow too.
  const change = (/** @type {Box} */ box) => box.own[0] - box.own[1];
  const [root, greatest] = [boxes[0], most(boxes.map((box) => Math.abs(change(box)))) || 1];
  const element = h("div", {
    class: "flames",
    role: "group",
    "aria-label": "Flame graph. A box zooms to its callees.",
  });
  /** @type {WeakMap<EventTarget, Box>} */
  const shown = new WeakMap();
  let wantsFocus = false;
  // With its name, so that an address from another graph chooses nothing.
  const keyOf = (/** @type {number} */ at) => `${at}.${boxes[at]?.text.slice(0, 20)}`;
  const zoomTo = (/** @type {Box} */ box) => {
    const key = box === root ? "" : keyOf(boxes.indexOf(box));
    wantsFocus = key !== state.box;
    jump({ box: key });
  };

  repaintGraph = painter(element, () => {
    /** @type {HTMLElement[]} */
    const all = [];
    const focus = (keyOf(parseInt(state.box)) === state.box && boxes[parseInt(state.box)]) || root;
    let deepest = 0;
    const add = (
      /** @type {Box} */ box,
      /** @type {number} */ left,
      /** @type {number} */ width,
      /** @type {number} */ depth,
    ) => {
      const [now, its] = [box.weights[0], look(box)];
      const one = button(
        { "aria-label": `${box.text}, ${amount(now)}`, tabindex: width < 0.02 && "-1" },
        () => zoomTo(box),
        width * element.clientWidth > 24 && its.text,
      );
      const isFound = state.search !== "" && box.text.toLowerCase().includes(state.search.toLowerCase());
      const colours = isDifference
        ? { background: diverging(change(box) / greatest), color: "#14181f" }
        : { background: its.fill, color: its.ink };
      Object.assign(one.style, colours, { left: `${left * 100}%`, width: `${width * 100}%`, top: `${depth * ROW}px` });
      one.classList.toggle("found", isFound);
      deepest = Math.max(deepest, depth);
      shown.set(one, box);
      all.push(one);
    };
    const path = [];
    for (let box = focus.above; box; box = box.above) path.unshift(box);
    path.forEach((box, depth) => add(box, 0, 1, depth));
    /** @type {[Box, number, number, number][]} */
    const due = [[focus, 0, 1, path.length]];
    for (let next = due.pop(); next; next = due.pop()) {
      const [box, start, width, depth] = next;
      add(...next);
      // Work that ran side by side may add up to more than what held it.
      const whole = Math.max(
        box.weights[0],
        box.children.reduce((all, child) => all + child.weights[0], 0),
      );
      let left = start;
      const placed = box.children.map((child) => {
        const share = (child.weights[0] / whole) * width;
        left += share;
        return /** @type {[Box, number, number, number]} */ ([child, left - share, share, depth + 1]);
      });
      due.push(...placed.filter(([, , share]) => share * element.clientWidth >= NARROWEST).reverse());
    }
    fill(element, ...all).style.height = `${(deepest + 1) * ROW}px`;
    if (wantsFocus) all[path.length].focus({ preventScroll: true });
    wantsFocus = false;
  });
  hoverable(element, ({ target }) => {
    const box = target && shown.get(target);
    if (!box) return;
    const remark = isDifference
      ? `${amount(box.weights[1])} in the median frame`
      : `${percent(box.weights[0], root.weights[0])} of all, ${amount(box.own[0])} its own`;
    return [h("b", {}, amount(box.weights[0])), box.text, h("small", {}, remark)];
  });
  element.addEventListener("keydown", ({ key }) => key === "Escape" && zoomTo(root));
  return element;
}

/** What shrank to nothing has no box, but is here. @param {Box[]} boxes @param {boolean} isSampled @param {Manner} manner */
function ranking(boxes, isSampled, { isDifference }) {
  /** @type {Map<string, {text: string, kind: string, own: number, usual: number}>} */
  const byName = new Map();
  for (const { text, kind, own } of boxes.filter((box) => box.above?.above)) {
    const row = byName.get(kind + text) ?? { text, kind, own: 0, usual: 0 };
    byName.set(kind + text, { text, kind, own: row.own + own[0], usual: row.usual + own[1] });
  }
  const rows = [...byName.values()].filter((row) => row.own + row.usual > 0);
  const figure = isSampled ? count : time;
  /** @type {import("./table.js").Column<(typeof rows)[0]>[]} */
  const columns = [
    { title: isSampled ? "Own samples" : "Own time", value: (row) => row.own, text: figure, hasBars: !isDifference },
  ];
  if (isDifference) {
    columns.push({ title: "Median frame", value: (row) => row.usual, text: figure });
    columns.push({
      title: "Growth",
      value: (row) => row.own - row.usual,
      text: (it) => (it && it > 0 ? "+" : "") + figure(it),
      hasBars: true,
    });
  } else {
    columns.push({ title: "Share", value: (row) => row.own, text: (own) => percent(own, boxes[0].weights[0]) });
  }
  return table({
    title: isDifference ? "Changed most" : "Heaviest",
    rows: rows.sort((a, b) => Math.abs(b.own - b.usual) - Math.abs(a.own - a.usual)),
    name: (row) => row,
    columns,
    go: (row) => go("longest", { kind: row.kind, name: row.text, ...scope().span }),
  });
}

/** @param {AbortSignal} signal */
async function make(signal) {
  const hasSamples = outline.groups.some((group) => group.tracks.some((track) => track.kind === "samples"));
  const isSampled = hasSamples && state.source !== "time";
  const canCompare = presenter()?.frames > 2 && scope().span != null;
  const isDifference = canCompare && state.mode === "difference";
  const controls = [
    hasSamples &&
      choice("Measure", { samples: "CPU samples", time: "Calls and work" }, isSampled ? "samples" : "time", (source) =>
        jump({ source, box: "" }),
      ),
    canCompare &&
      choice(
        "Comparison",
        { plain: "Alone", difference: "Against the median frame" },
        isDifference ? "difference" : "plain",
        (mode) => jump({ mode, box: "" }),
      ),
  ];
  const query = { ...scope().query, samples: isSampled, difference: isDifference ? presenter().process : null };
  /** @type {Flame | Error} */
  const answer = await ask("flame", query, signal).catch((error) => error);
  // The controls stay, since they are the way out.
  if (answer instanceof Error) return { controls, body: [empty("This could not be shown", answer.message)] };
  const { nodes, frames } = answer;
  if (nodes[0].weights[0] === 0) {
    const narrowed = isSampled
      ? "Nothing was running when the sampler looked. Choose a longer span."
      : "Choose a span that has events.";
    const advice = scope().span ? narrowed : "None in the recording has a duration. The overview has their counts.";
    return { controls, body: [empty(isSampled ? "No samples here" : "No calls or work here", advice)] };
  }
  const [boxes, manner] = [
    link(nodes),
    {
      isDifference,
      amount: isSampled ? (/** @type {number | null | undefined} */ it) => plural(it ?? 0, "sample") : time,
    },
  ];
  const mean = frames[0] > 1 ? `Widths are the mean of ${plural(frames[0], "frame")}. ` : "";
  const legend = isDifference
    ? `${mean}Orange grew and blue shrank, without their callees, against the mean of ${plural(frames[1], "frame")} near the median.`
    : `Widths are ${isSampled ? "CPU samples" : "time in calls, ranges and device work"}. A click zooms.${hasSamples ? "" : " For CPU stacks, record with --sample-cpu."}`;
  return {
    controls,
    body: [
      h("p", { class: "verdict" }, legend),
      graph(boxes, manner),
      h("div", { class: "cards" }, ranking(boxes, isSampled, manner)),
    ],
  };
}

export function flame() {
  const key = () => [state.box, state.search];
  onChange(whenNew(key, () => repaintGraph()));
  return scopedView("flame", "Gathering stacks…", make);
}
