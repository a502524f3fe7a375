// A kernel's source as a heat map of what instrumentation counted.

/** @import {Details, Profile, ProfileLine} from "./types.js" */
import { ask } from "./api.js";
import { choice, fill, h } from "./dom.js";
import { bytes, count, most, percent, plural, sum } from "./units.js";

/** Lines around those with code. */
const CONTEXT = 3;
/** Of a longer listing, only the surroundings of the hottest lines are shown. */
const MOST_LINES = 400;
const LEVELS = {
  source: "source operations",
  ir: "SPIR-V instructions",
  mixed: "source operations and SPIR-V instructions",
};

/** What may colour the lines, and its figure. @type {Record<string, [string, (line: ProfileLine) => ?number]>} */
const HEATS = {
  operations: ["Operations", (line) => line.operations],
  lanes: ["Idle lanes", (line) => (line.issued_lanes == null ? null : line.issued_lanes - (line.active_lanes ?? 0))],
  memory: ["Memory", (line) => line.memory_bytes],
  cycles: ["Cycles", (line) => (line.regions.length > 0 ? most(line.regions.map((region) => region.cycles)) : null)],
};

/** What the user chose last, which holds for the next kernel. */
const chosen = { heat: "operations", isAll: false };

/** @param {ProfileLine} line */
function remarks({ loops, divergent_branches: divergent, strides }) {
  const [entries, trips] = [sum(loops.map((loop) => loop.entries)), sum(loops.map((loop) => loop.trips))];
  const parts = [
    entries > 0 && `${count(trips / entries)} trips a loop`,
    divergent && `diverged ${plural(divergent, "time")}`,
    strides?.fixed && `stride ${bytes(strides.fixed_bytes)}`,
    strides?.irregular && "irregular access",
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {Profile} profile @param {string} heat */
function listing(profile, heat) {
  const heatOf = (/** @type {ProfileLine} */ line) => HEATS[heat][1](line) ?? 0;
  const [hottest, atMost] = [most(profile.lines.map(heatOf)), profile.simd_efficiency_is_upper_bound ? "≤ " : ""];
  /** @type {[string, (line: ProfileLine) => ?number, (figure: number, line: ProfileLine) => string][]} */
  const all = [
    ["Count", (line) => line.count, count],
    ["Operations", (line) => line.operations, (figure) => (figure ? percent(figure, profile.operations) : "")],
    [
      "Lanes busy",
      (line) => line.simd_efficiency_percent,
      (figure) => (figure < 100 ? atMost : "") + percent(figure, 100),
    ],
    ["Memory", (line) => line.memory_bytes, (figure) => (figure ? bytes(figure) : "")],
    ["Cycles", HEATS.cycles[1], (figure) => percent(figure, profile.cycles)],
  ];
  const columns = all.filter(([, figure]) => profile.lines.some((line) => figure(line) != null));
  const kept = profile.lines.toSorted((a, b) => heatOf(b) - heatOf(a)).slice(0, MOST_LINES);
  const bodies = profile.files.map(({ name, text }, index) => {
    const [texts, lines] = [text?.split(/\r\n|\n/) ?? [], profile.lines.filter((line) => line.file_index === index)];
    const byNumber = new Map(lines.map((line) => [line.line, line]));
    const around = (/** @type {ProfileLine} */ { line }) =>
      Array.from({ length: 2 * CONTEXT + 1 }, (_, at) => line - CONTEXT + at);
    const near = new Set(kept.filter((line) => line.file_index === index).flatMap(around));
    const numbers = [...near].filter((at) => byNumber.has(at) || (at >= 1 && at <= texts.length)).sort((a, b) => a - b);
    const rows = numbers.map((number, at) => {
      const line = byNumber.get(number);
      const cells = columns.map(([, figure, show]) => {
        const value = line && figure(line);
        return h("td", { class: "figure" }, line && value != null && show(value, line));
      });
      const code = h("td", { class: "code" }, line?.text ?? texts[number - 1], line && h("small", {}, remarks(line)));
      const classes = [
        at > 0 && numbers[at - 1] + 1 < number && "gap",
        line && line === kept[0] && "hottest",
        line?.count === 0 && "cold",
      ];
      const row = h(
        "tr",
        { class: classes.filter(Boolean).join(" ") },
        ...cells,
        h("td", { class: "line" }, String(number)),
        code,
      );
      if (line && hottest > 0)
        row.style.setProperty("--heat", `${Math.round(Math.sqrt(heatOf(line) / hottest) * 55)}%`);
      return row;
    });
    const heading = h("tr", {}, h("th", { colspan: String(columns.length + 2) }, name));
    return rows.length > 0 && h("tbody", {}, profile.files.length > 1 && heading, ...rows);
  });
  const titles = [
    ...columns.map(([title]) => h("th", { class: "figure" }, title)),
    h("th"),
    h("th", {}, profile.files.length === 1 && profile.files[0].name),
  ];
  const element = h(
    "div",
    { class: "listing", tabindex: "0" },
    h("table", { "aria-label": "Source" }, h("thead", {}, h("tr", {}, ...titles)), ...bodies),
  );
  // Only once it is on the page does it have a height.
  const centre = new ResizeObserver(() => {
    const row = element.querySelector(".hottest");
    if (row instanceof HTMLElement) element.scrollTop = row.offsetTop - element.clientHeight / 2;
    if (element.clientHeight > 0) centre.disconnect();
  });
  centre.observe(element);
  return element;
}

/** @param {Profile} profile */
function summary(profile) {
  const estimates = profile.tools.filter((tool) => tool.estimated).map((tool) => tool.name);
  const parts = [
    `Figures count ${LEVELS[profile.level ?? "source"]}, not machine instructions.`,
    profile.operations != null &&
      `${plural(profile.operations, "operation")} in ${plural(profile.launches, "launch")}.`,
    estimates.length > 0 && `Estimated from a sample of the work-items: ${estimates.join(", ")}.`,
    profile.simd_width_assumed && `Lanes assume a width of ${profile.simd_width}.`,
    profile.unplaced?.operations &&
      `${percent(profile.unplaced.operations, profile.operations)} of the operations have no line.`,
    profile.lines.length > MOST_LINES && `These are the ${MOST_LINES} hottest of ${count(profile.lines.length)} lines.`,
  ];
  return h("small", {}, parts.filter(Boolean).join(" "));
}

/** A launch that ran as it was shows its kernel's other launches. @param {Details} event @param {AbortSignal} signal */
export async function heatMap(event, signal) {
  const [section, isInstrumented] = [h("section", { class: "source" }), event.caveat === "instrumented"];
  /** @param {string} [focus] */
  const show = async (focus) => {
    const all = chosen.isAll || !isInstrumented;
    /** @type {?Profile} */
    const profile = await ask("source", { id: event.id, all }, signal);
    if (!profile) return isInstrumented && fill(section, h("small", {}, "Its counts were lost. The notes say why."));
    const heats = Object.entries(HEATS).filter(([, [, figure]]) => profile.lines.some((line) => figure(line) != null));
    const heat = heats.some(([key]) => key === chosen.heat) ? chosen.heat : (heats[0]?.[0] ?? "operations");
    const choose = (/** @type {string} */ label, /** @type {Partial<typeof chosen>} */ change) => {
      Object.assign(chosen, change);
      return show(label);
    };
    const controls = [
      isInstrumented
        ? choice("Launches", { one: "This launch", all: "All launches" }, all ? "all" : "one", (key) =>
            choose("Launches", { isAll: key === "all" }),
          )
        : h("b", {}, "Its instrumented launches"),
      heats.length > 1 &&
        choice("Heat", Object.fromEntries(heats.map(([key, [title]]) => [key, title])), heat, (key) =>
          choose("Heat", { heat: key }),
        ),
    ];
    fill(section, h("div", { class: "options" }, ...controls, summary(profile)), listing(profile, heat));
    const pressed = section.querySelector(`[aria-label="${focus}"] [aria-pressed="true"]`);
    if (pressed instanceof HTMLElement) pressed.focus();
    return section;
  };
  return show();
}
