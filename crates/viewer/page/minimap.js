// The whole recording in one strip: calls above, device work below, and the part that is shown.

import { draggable, h, painter, surface } from "./dom.js";
import { look, theme } from "./palette.js";
import { adjust, details, everything, jump, onChange, outline, state } from "./state.js";
import { clamp, most, time } from "./units.js";

const HANDLE_PIXELS = 5;

export function minimap() {
  const canvas = h("canvas", { id: "minimap", "aria-hidden": "true", title: "Drag to choose what is shown" });
  const all = everything();
  const xOf = (/** @type {number} */ at) => ((at - all.from) / (all.to - all.from)) * canvas.clientWidth;
  const timeAt = (/** @type {number} */ x) => all.from + (x / canvas.clientWidth) * (all.to - all.from);
  const { calls, compute, copies } = outline.minimap;
  const work = compute.map((ns, at) => ns + copies[at]);
  const [mostCalls, mostWork] = [most(calls), most(work)];

  const paint = () => {
    const { pen, width, height } = surface(canvas);
    const [first, each, half] = [xOf(outline.from), (xOf(outline.to) - xOf(outline.from)) / calls.length, height / 2];
    /** @type {[string, number[], (figure: number) => number][]} */
    const layers = [
      ["launch_call", calls, (figure) => -Math.sqrt(figure / mostCalls)],
      ["host_to_device", work, (figure) => figure / mostWork],
      ["kernel", compute, (figure) => figure / mostWork],
    ];
    for (const [kind, figures, share] of layers) {
      pen.fillStyle = look({ kind }).fill;
      for (const [at, figure] of figures.entries()) {
        const [x, length] = [Math.floor(first + at * each), share(figure) * (half - 4)];
        if (figure > 0) pen.fillRect(x, half, Math.ceil(each), length + Math.sign(length) * 1.5);
      }
    }
    const [left, right] = [xOf(state.from), xOf(state.to)];
    [pen.fillStyle, pen.globalAlpha] = [theme.band, 0.66];
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, width, height);
    [pen.strokeStyle, pen.fillStyle, pen.globalAlpha] = [theme.accent, theme.accent, 1];
    pen.strokeRect(Math.round(left) + 0.5, 0.5, Math.max(1, Math.round(right - left) - 1), height - 1);
    if (right - left > 12) [left - 1, right - 2].forEach((x) => pen.fillRect(clamp(x, 0, width - 3), half - 7, 3, 14));
    pen.fillStyle = theme.ink;
    if (details) pen.fillRect(xOf(details.start), height - 4, Math.max(2, xOf(all.from + details.duration)), 3);
  };
  onChange(painter(canvas, paint));

  draggable(canvas, ({ offsetX: anchor }) => {
    const [left, right, width] = [xOf(state.from), xOf(state.to), state.to - state.from];
    const isNear = (/** @type {number} */ edge) =>
      right - left > 4 * HANDLE_PIXELS && Math.abs(anchor - edge) < HANDLE_PIXELS;
    const isInside =
      anchor > left - HANDLE_PIXELS && anchor < right + HANDLE_PIXELS && right - left < canvas.clientWidth * 0.95;
    /** @type {(x: number) => number[]} */
    const ends = isNear(left)
      ? (x) => [left + x, right]
      : isNear(right)
        ? (x) => [left, right + x]
        : (x) => (isInside ? [left + x, right + x] : [anchor, anchor + x]);
    return {
      move: (x) => adjust({ from: timeAt(Math.min(...ends(x))), to: timeAt(Math.max(...ends(x))) }),
      click: () => jump({ from: timeAt(anchor) - width / 2, to: timeAt(anchor) + width / 2 }),
    };
  });
  canvas.addEventListener("dblclick", () => jump(all));
  const caption = h(
    "div",
    { class: "caption" },
    h("span", {}, "Whole recording"),
    h("small", {}, time(outline.to - outline.from)),
  );
  return h("div", { class: "strip" }, caption, canvas);
}
