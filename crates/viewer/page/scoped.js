// The frame of a view that covers the dragged span, the selected frame or else the whole recording.

import { load } from "./api.js";
import { button, fill, h } from "./dom.js";
import { theme } from "./palette.js";
import { jump, onChange, scope, state, whenNew } from "./state.js";
import { instant, time } from "./units.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} view
 * @param {string} waiting
 * @param {(signal: AbortSignal) => Promise<{controls?: Child[], body: Child[]}>} make
 */
export function scopedView(view, waiting, make) {
  const [chosen, options, body] = [
    h("div", { class: "scope" }),
    h("div", { class: "options" }),
    h("div", { class: "body" }),
  ];
  const show = () => {
    const { frame, span } = scope();
    const length = span && time(span.to - span.from);
    const text = frame
      ? `${frame.text}, ${length}`
      : span
        ? `Span of ${length} from ${instant(span.from, (span.to - span.from) / 100)}`
        : "Whole recording";
    const clear = button({ class: "chip" }, () => jump({ span: null, event: "", box: "" }), "Show the whole recording");
    fill(
      chosen,
      h("h2", {}, text),
      span ? clear : h("small", {}, "Select a frame or a span on the timeline to narrow this"),
    );
    load(body, waiting, async (signal) => {
      const made = await make(signal);
      const focused = options.querySelector(":focus")?.getAttribute("data-key");
      fill(options, ...(made.controls ?? []));
      [...options.querySelectorAll("button")].find((it) => focused && it.dataset.key === focused)?.focus();
      return made.body;
    });
  };
  const refresh = whenNew(() => [scope().query, state.source, state.mode, theme.isDark], show);
  const follows = () => state.view === view && scope().isKnown && refresh();
  onChange(follows);
  follows();
  return h("div", { class: "page", id: view }, h("div", { class: "toolbar" }, chosen, options), body);
}
