// Frame times, a bar each. A click selects the frame.

/** @import {Strip} from "./types.js" */
import { ask } from "./api.js";
import { h, hoverable, painter, surface } from "./dom.js";
import { around, reveal } from "./navigate.js";
import { diverging, theme } from "./palette.js";
import { details, jump, onChange, outline, presenter, state, whenNew } from "./state.js";
import { count, most, plural, time } from "./units.js";

const [NARROWEST, WIDEST] = [3, 150];

export function frameStrip() {
  if (outline.presenters.length === 0) return null;
  const canvas = h("canvas", {
    id: "frames",
    role: "img",
    "aria-label": "Frame times. The keys , and . step through the frames.",
  });
  const chooser = h(
    "select",
    { "aria-label": "Whose frames" },
    ...outline.presenters.map((it) => h("option", {}, it.rank == null ? it.name : `rank ${it.rank}`)),
  );
  const summary = h("small");
  /** @type {Strip} */
  let strip = { count: 0, median: null, bars: [] };
  const barWidth = () => Math.min(WIDEST, canvas.clientWidth / strip.bars.length);
  const query = () => ({ process: presenter().process, bars: Math.floor(canvas.clientWidth / NARROWEST) });

  const refresh = whenNew(query, async () => {
    const asked = JSON.stringify(query());
    /** @type {Strip} */
    const found = await ask("frames", query());
    if (asked !== JSON.stringify(query())) return;
    strip = found;
    summary.textContent = `${count(strip.count)}, median ${time(strip.median)}`;
    repaint();
  });

  const repaint = painter(canvas, () => {
    refresh();
    const { pen, width, height } = surface(canvas);
    const [each, median] = [barWidth(), strip.median ?? Infinity];
    // The start-up would dwarf the rest. So would a long hitch, were the scale not a root.
    const longest = most(
      strip.bars.filter((bar) => bar.index > 0 || strip.count === 1).map((bar) => bar.slowest.duration),
    );
    const length = (/** @type {number} */ ns) => Math.max(2, Math.min(1, Math.sqrt(ns / longest)) * (height - 6));
    for (const [at, { from, to, index, slowest }] of strip.bars.entries()) {
      const [left, right] = [Math.round(at * each), Math.round((at + 1) * each)];
      const isSelected =
        details?.kind === "frame" && details.lane === slowest.lane && details.start >= from && details.start < to;
      if (to > state.from && from < state.to && (state.from > outline.from || state.to < outline.to)) {
        [pen.fillStyle, pen.globalAlpha] = [theme.accent, 0.14];
        pen.fillRect(left, 0, right - left, height);
      }
      const excess = index === 0 ? 0 : slowest.duration > median * 1.5 ? 1 : -0.55;
      [pen.fillStyle, pen.globalAlpha] = [diverging(excess), 1];
      pen.fillRect(left, height, right - left - 1, -length(slowest.duration));
      pen.fillStyle = theme.ink;
      if (each > 70)
        pen.fillText(
          each > 130 ? `${slowest.text}, ${time(slowest.duration)}` : time(slowest.duration),
          left + 5,
          height - 9,
        );
      if (isSelected) pen.fill(new Path2D(`M${(left + right - 1) / 2 - 5} 0h10l-5 6z`));
    }
    [pen.fillStyle, pen.globalAlpha] = [theme.ink, 0.35];
    if (strip.median != null)
      pen.fillRect(0, Math.round(height - length(median)), Math.min(width, each * strip.bars.length), 1);
    pen.globalAlpha = 1;
  });
  onChange(repaint);
  const showWhose = () => (chooser.selectedIndex = outline.presenters.indexOf(presenter()));
  onChange(showWhose);
  showWhose();
  chooser.addEventListener("change", () => {
    const whose = String(outline.presenters[chooser.selectedIndex].process);
    jump({ whose, event: details?.kind === "frame" ? "" : state.event });
  });

  const barAt = (/** @type {MouseEvent} */ event) => strip.bars[Math.floor(event.offsetX / barWidth())];
  hoverable(canvas, (event) => {
    const bar = barAt(event);
    const remark =
      bar?.index === 0 ? "the start-up" : bar?.frames > 1 && `the slowest of ${plural(bar.frames, "frame")}`;
    return bar && [h("b", {}, time(bar.slowest.duration)), bar.slowest.text, remark && h("small", {}, remark)];
  });
  canvas.addEventListener("click", (event) => {
    const frame = barAt(event)?.slowest;
    if (frame) reveal(frame, { view: around(frame.start, frame.duration) });
  });
  const caption = h(
    "div",
    { class: "caption" },
    outline.presenters.length > 1 ? chooser : h("span", {}, "Frame times"),
    summary,
  );
  return h("div", { class: "strip" }, caption, canvas);
}
