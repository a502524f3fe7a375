// The panel below the tracks: the selected event, the dragged span, or where to look first.

/** @import {Details, Report, Span} from "./types.js" */
import { ask, load, wholeReport } from "./api.js";
import { button, draggable, fill, h } from "./dom.js";
import { around, follow, spanOf } from "./navigate.js";
import { kindName, look, swatch, theme } from "./palette.js";
import { heatMap } from "./source.js";
import { details, jump, onChange, outline, state, whenNew } from "./state.js";
import { blame, findingCard, growths, slowFrames, totals } from "./tables.js";
import { firstPicture } from "./tiles.js";
import { clamp, count, growth, instant, time } from "./units.js";

const LISTED_ARROWS = 12;

/** @param {string} title @param {[string, string][]} fields */
function fieldList(title, fields) {
  const pairs = fields.flatMap(([name, value]) => [h("dt", { title: name }, name), h("dd", {}, value)]);
  return h("section", { class: "fields" }, h("h3", {}, title), h("dl", {}, ...pairs));
}

/** @param {Details} event */
function arrows(event) {
  const ends = event.cause ? [event.cause] : event.effects.slice(0, LISTED_ARROWS);
  const links = ends.map((end) =>
    button(
      { class: "chip" },
      () => follow(event, end),
      swatch(end),
      h("span", {}, look(end).text),
      h("b", {}, time(end.duration)),
    ),
  );
  const title = event.cause ? "Caused by" : `Leads to${event.effect_count > 1 ? ` ${count(event.effect_count)}` : ""}`;
  const key = h("kbd", {}, event.cause ? "[" : "]");
  return (
    ends.length > 0 &&
    h("section", { class: "fields arrows" }, h("h3", {}, title, key), h("div", { class: "chips" }, ...links))
  );
}

/** @param {Details} event */
function ofEvent(event) {
  const [facts, ...others] = event.sections;
  const hasLength = event.kind !== "mark" && event.caveat !== "no duration";
  const exact = `${event.caveat === "unfinished" ? "at least " : ""}${time(event.duration)} (${count(event.duration)} ns)`;
  /** @type {[string, string][]} */
  const times = [
    ["Start", instant(event.start)],
    ["Duration", hasLength ? exact : "-"],
  ];
  const whole = event.name !== event.text && fieldList("Whole name", [["", event.name]]);
  return [
    fieldList("Event", [...times, ...facts.fields]),
    arrows(event),
    ...others.map((it) => fieldList(it.title, it.fields)),
    whole,
  ];
}

/** @param {Details} event @param {AbortSignal} signal */
async function ofAny(event, signal) {
  if (event.kind === "frame") return ofFrame(event, signal);
  const source = event.kind === "kernel" && outline.has_profiles && (await heatMap(event, signal));
  return source ? [h("div", { class: "facts" }, ...ofEvent(event)), source] : ofEvent(event);
}

/** @param {Details} frame @param {AbortSignal} signal */
async function ofFrame(frame, signal) {
  /** @type {Report} */
  const report = await ask("report", { frame: frame.id }, signal);
  if (!report.comparison) return totals(report, spanOf(frame));
  const { verdict, evidence, median_ns: median, growth_ns: more, gpu_ns: gpu } = report.comparison;
  const figures = `${growth(more)} against the median frame's ${time(median)}. GPU time: ${gpu == null ? "not measured" : time(gpu)}.`;
  const why = verdict && evidence && h("b", {}, `${blame(verdict, evidence)}. `);
  return [
    h("p", { class: why ? "verdict slow" : "verdict" }, why, figures),
    ...growths(report.comparison, spanOf(frame)),
  ];
}

/** @param {Span} span @param {AbortSignal} signal */
async function ofSpan(span, signal) {
  const tables = totals(await ask("report", span, signal), span).filter(Boolean);
  const rule =
    tables.length > 0 ? "An event counts, whole, in the span in which it starts." : "Nothing starts in this span.";
  return [...tables, h("p", { class: "verdict" }, rule)];
}

async function ofNothing() {
  await firstPicture;
  const report = await wholeReport();
  return [
    ...slowFrames(report, true),
    ...report.findings.map(findingCard),
    ...totals(report, {}).filter(Boolean).slice(0, 2),
  ];
}

/** @param {Span} span @param {boolean} hasViews */
function actions(span, hasViews) {
  const open = (/** @type {string} */ view) => () => jump({ view, source: "", mode: "", box: "" });
  return [
    button({ class: "chip" }, () => jump(around(span.from, span.to - span.from)), "Zoom to it", h("kbd", {}, "F")),
    hasViews && button({ class: "chip" }, open("flame"), "Flame graph"),
  ];
}

/** @param {HTMLElement} legend */
export function panel(legend) {
  const [heading, body] = [h("div", { id: "heading" }), h("div", { id: "details", class: "cards" })];
  const label = { "aria-label": "Height of the details", "aria-orientation": "horizontal" };
  const handle = h("div", { id: "handle", role: "separator", tabindex: "0", ...label });
  const element = h(
    "aside",
    { id: "panel", "aria-label": "Details" },
    handle,
    h("div", { class: "bar" }, heading, legend),
    body,
  );
  const resize = (/** @type {number} */ height) => (element.style.height = `${clamp(height, 38, innerHeight - 220)}px`);
  draggable(handle, () => {
    const height = element.offsetHeight;
    return { move: (_, y) => resize(height - y) };
  });
  handle.addEventListener("keydown", ({ key }) =>
    resize(element.offsetHeight + ({ ArrowUp: 40, ArrowDown: -40 }[key] ?? 0)),
  );

  const show = () => {
    const [event, span] = [details, state.span];
    body.scrollTop = 0;
    if (span) {
      fill(
        heading,
        h("h2", {}, `Span of ${time(span.to - span.from)}`),
        h("small", {}, `from ${instant(span.from)}`),
        ...actions(span, true),
      );
      load(body, "Adding up the span…", (signal) => ofSpan(span, signal));
    } else if (event) {
      const kind = [
        event.kind !== "frame" && kindName(event.kind),
        event.kind === "frame" && time(event.duration),
      ].find(Boolean);
      const caveat = event.caveat && h("span", { class: "caveat" }, event.caveat);
      const title = h("h2", { title: event.name }, look(event).text);
      fill(
        heading,
        swatch(event),
        title,
        h("small", {}, kind),
        caveat,
        ...actions(spanOf(event), event.kind === "frame"),
      );
      load(body, "Reading the recording…", (signal) => ofAny(event, signal));
    } else {
      fill(
        heading,
        h("h2", {}, "Where to look"),
        h("small", {}, "Click an event, or drag on the ruler for a span's statistics"),
      );
      load(body, "Looking for what is wasted…", ofNothing);
    }
  };
  const refresh = whenNew(() => [details?.id, state.span, theme.isDark], show);
  // While an event's details are on their way, the previous ones stay.
  const follows = () => state.view === "timeline" && (!state.event || details) && refresh();
  onChange(follows);
  follows();
  return element;
}
