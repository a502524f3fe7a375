// The findings and the top tables. Each row leads to the timeline.

import { load, wholeReport } from "./api.js";
import { empty, h } from "./dom.js";
import { theme } from "./palette.js";
import { onChange, whenNew } from "./state.js";
import { findingCard, slowFrames, totals } from "./tables.js";
import { bytes, count, percent, plural, sum, time } from "./units.js";

/** @param {string} title @param {string} figure @param {string} remark */
export const tile = (title, figure, remark) =>
  h("div", { class: "tile" }, h("small", {}, title), h("b", {}, figure), h("small", {}, remark));

/** Unknown if none is known. @param {(?number)[]} figures */
export const total = (figures) => (figures.some((it) => it != null) ? sum(figures.map((it) => it ?? 0)) : null);

/** @param {import("./types.js").Report} report */
function tiles({
  elapsed_ns: elapsed,
  devices,
  kernels,
  transfers,
  calls,
  frames: [frames],
  cpu,
  ranks,
  lengths = {},
}) {
  const [busy, span] = [total(devices.map((it) => it.busy_ns)), total(devices.map((it) => it.span_ns))];
  const counted = (/** @type {{count: number}[]} */ rows) => count(sum(rows.map((it) => it.count)));
  const timed = (/** @type {{total_ns: ?number}[]} */ rows) => time(total(rows.map((it) => it.total_ns)));
  const bound = devices.some((it) => it.busy_is_upper_bound) ? "≤ " : "";
  return [
    tile("Elapsed", time(elapsed), ranks.length > 1 ? plural(ranks.length, "rank") : plural(devices.length, "device")),
    busy != null && tile("Devices busy", bound + percent(busy, span), `${time(busy)} of ${time(span)}`),
    frames && tile("Frames a second", count(frames.fps), `median ${time(frames.p50_ns)}, p99 ${time(frames.p99_ns)}`),
    kernels.length > 0 && !lengths.kernels && tile("Kernels", counted(kernels), timed(kernels)),
    transfers.length > 0 &&
      tile("Transferred", bytes(total(transfers.map((it) => it.bytes))), `in ${timed(transfers)}`),
    calls.length > 0 && !lengths.calls && tile("Calls", counted(calls), timed(calls)),
    cpu.samples != null &&
      tile("CPU samples", count(cpu.samples), cpu.functions[0] ? `most in ${cpu.functions[0].label}` : ""),
  ];
}

async function contents() {
  const report = await wholeReport();
  const tables = [...slowFrames(report, true), ...totals(report, {}), ...slowFrames(report, false)].filter(Boolean);
  const command = report.command?.length && h("p", { class: "command" }, h("code", {}, report.command.join(" ")));
  if (tables.length === 0)
    return [
      command || null,
      empty(
        "The recording is empty",
        "No call, work or sample was recorded. Try ",
        h("code", {}, "gpuscope doctor"),
        ".",
      ),
    ];
  const none = h("p", { class: "verdict" }, "No rule found waste worth fixing.");
  return [
    command || null,
    h("div", { class: "tiles" }, ...tiles(report)),
    h("h2", {}, "Findings"),
    h("div", { class: "cards" }, ...(report.findings.length > 0 ? report.findings.map(findingCard) : [none])),
    h("h2", {}, "Where the time went", h("small", {}, "A row leads to its longest instance")),
    h("div", { class: "cards packed" }, ...tables),
  ];
}

export function overview() {
  const element = h("div", { class: "page", id: "overview" });
  const refresh = whenNew(
    () => theme.isDark,
    () => load(element, "Looking for what is wasted…", contents),
  );
  onChange(refresh);
  refresh();
  return element;
}
