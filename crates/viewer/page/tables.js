// The report's tables.

/** @import {Comparison, Evidence, Finding, Growth, Hitch, Moved, Named, OneFrame, Report, Times} from "./types.js" */
/** @import {Column} from "./table.js" */
import { button, h } from "./dom.js";
import { go, goToCase } from "./navigate.js";
import { kindName } from "./palette.js";
import { outline } from "./state.js";
import { table } from "./table.js";
import { bytes, count, growth, instant, percent, rate, time } from "./units.js";

/** @typedef {Partial<import("./types.js").Span>} Within Where a row's link looks. Without ends it is anywhere. */

/** @type {Column<Times>[]} */
const TIMES = [
  { title: "Count", value: (row) => row.count, text: count },
  { title: "Total", value: (row) => row.total_ns, text: time, hasBars: true },
  { title: "Median", value: (row) => row.p50_ns, text: time },
  { title: "p99", value: (row) => row.p99_ns, text: time },
  { title: "Longest", value: (row) => row.max_ns, text: time },
];

/** @type {Column<Moved>[]} */
const MOVED = [
  { title: "Count", value: (row) => row.count, text: count },
  { title: "Total", value: (row) => row.total_ns, text: time, hasBars: true },
  { title: "Bytes", value: (row) => row.bytes, text: bytes },
  { title: "Bandwidth", value: (row) => row.bytes_per_second, text: rate },
];

/** @type {Column<Growth>[]} */
const GROWTH = [
  { title: "Growth", value: (row) => row.growth_ns, text: growth, hasBars: true },
  { title: "Time", value: (row) => row.total_ns, text: time },
  { title: "Median", value: (row) => row.median_ns, text: time },
  { title: "Count", value: (row) => row.count, text: count },
];

/** @param {string} [kind] @returns {(row: Named) => {text: string, kind?: string, whole: string}} */
const named = (kind) => (row) => ({ text: row.label, kind, whole: row.name });
/** @param {Partial<Named> & {kind: string}} row */
const ofWork = (row) => ({ text: row.label ?? row.kind, kind: row.kind });
/** @param {string} kind @param {Within} within @returns {(row: Partial<Named>) => unknown} */
const longest = (kind, within) => (row) => go("longest", { kind, name: row.name, ...within });

/** @param {Report} report @param {Within} within */
export function transfers({ transfers: rows }, within) {
  return table({
    title: "Transfers",
    rows,
    name: (row) => ({ text: kindName(row.direction), kind: row.direction }),
    columns: MOVED,
    go: (row) => go("longest", { kind: row.direction, ...within }),
  });
}

/** @param {Report} report @param {Within} within */
export function totals(report, within) {
  const { lengths = {}, cpu } = report;
  /** @type {Column<import("./types.js").Use & {busy_is_upper_bound?: boolean}>[]} */
  const use = [
    {
      title: "Busy",
      value: (row) => row.busy_ns,
      text: (ns, row) => (row.busy_is_upper_bound ? "≤ " : "") + time(ns),
      hasBars: true,
    },
    { title: "Idle", value: (row) => row.idle_ns, text: time },
    {
      title: "Share",
      value: (row) => row.span_ns && (row.busy_ns ?? 0) / row.span_ns,
      text: (_, row) => percent(row.busy_ns, row.span_ns),
    },
  ];
  return [
    table({
      title: "Kernels",
      rows: report.kernels,
      length: lengths.kernels,
      name: named(),
      columns: TIMES,
      go: longest("kernel", within),
    }),
    table({
      title: "Inside kernels",
      rows: report.kernel_profiles,
      name: (row) => ({ text: row.label + (row.estimated ? " (estimated)" : ""), whole: row.name }),
      columns: [
        { title: "Launches", value: (row) => row.launches, text: count },
        { title: "Operations", value: (row) => row.operations, text: count, hasBars: true },
        {
          title: "Lanes busy",
          value: (row) => row.simd_efficiency_percent,
          text: (share, row) => (row.simd_efficiency_is_upper_bound ? "≤ " : "") + percent(share, 100),
        },
        { title: "Memory", value: (row) => row.memory_bytes, text: bytes },
      ],
      go: longest("instrumented", within),
    }),
    table({
      title: "GPU work",
      rows: report.gpu_work,
      name: ofWork,
      columns: TIMES,
      go: (row) => longest(row.kind, within)(row),
    }),
    table({
      title: "Calls",
      rows: report.calls,
      length: lengths.calls,
      name: (row) => ({ text: row.errors > 0 ? `${row.label} (${count(row.errors)} failed)` : row.label }),
      columns: TIMES,
      go: longest("call", within),
    }),
    transfers(report, within),
    table({
      title: "Ranges",
      rows: report.ranges,
      length: lengths.ranges,
      name: (row) => ({ text: row.label + (row.on === "gpu" ? " (on the device)" : "") }),
      columns: TIMES,
      go: (row) => longest(row.on === "gpu" ? "device_range" : "host_range", within)(row),
    }),
    table({
      title: "CPU functions",
      rows: cpu.functions,
      name: named(),
      columns: [
        { title: "Own samples", value: (row) => row.self_samples, text: count, hasBars: true },
        { title: "Share", value: (row) => row.self_samples, text: (samples) => percent(samples, cpu.samples) },
        { title: "With callees", value: (row) => row.total_samples, text: count },
      ],
      go: longest("function", within),
    }),
    table({
      title: "Other work",
      rows: report.other_work,
      name: ofWork,
      columns: MOVED,
      go: (row) => longest(row.kind, within)({}),
    }),
    table({
      title: "Kernel's jobs",
      rows: report.jobs,
      name: (row) => ({ text: `${row.process ?? "unknown process"} on ${row.ring ?? "a ring"}` }),
      columns: TIMES,
      go: (row) => go("longest", { kind: "job", device: row.device, ring: row.ring, pid: row.pid, ...within }),
    }),
    table({
      title: "Devices",
      rows: report.devices,
      name: (row) => ({ text: `${row.label ?? row.id ?? "GPU"}${row.rank == null ? "" : `, rank ${row.rank}`}` }),
      columns: use,
      go: (row) => go("longest", { kind: "work", device: row.id, rank: row.rank, ...within }),
    }),
    table({
      title: "Ranks",
      rows: report.ranks.length > 1 ? report.ranks : [],
      name: (row) => ({
        text: `Rank ${row.rank}${row.host ? ` on ${row.host}` : ""}${row.straggler ? ", the straggler" : ""}`,
      }),
      columns: [{ title: "Kernels", value: (row) => row.kernels, text: count }, ...use],
      go: (row) => go("longest", { kind: "work", rank: row.rank, ...within }),
    }),
  ];
}

/** What made a frame slow. The times are growth over the median frame. @param {string} verdict @param {Evidence} evidence */
export function blame(verdict, evidence) {
  const call = `${evidence.call ?? "calls"} ${growth(evidence.call_ns)}`;
  const code = evidence.function && `${evidence.function} ${growth(evidence.function_ns ?? evidence.outside_calls_ns)}`;
  const own =
    (code ?? `outside calls ${growth(evidence.outside_calls_ns)}`) +
    (evidence.caller ? `, from ${evidence.caller}` : "");
  /** @type {Record<string, string>} */
  const words = {
    cpu: `CPU: ${own}${evidence.cause === "not_running" ? ", mostly not running" : ""}`,
    gpu: `GPU: its time ${growth(evidence.gpu_ns)}`,
    driver: `Driver: ${call}${evidence.cause?.includes("compile") ? ", for a shader compile" : ""}`,
    present: `Present: ${call}`,
    recorder: "Recorder: the thread waited for gpuscope",
  };
  return words[verdict] ?? "The recording does not tell why";
}

/** @param {Report} report @param {boolean} isForHitches */
export function slowFrames(report, isForHitches) {
  return report.frames
    .filter(({ hitches }) => hitches.length > 0 === isForHitches)
    .map(({ hitches, slowest, pid, rank, process }) => {
      const whose = outline.presenters.find((it) => it.pid === pid && it.rank === rank);
      const who = rank == null ? `${process ?? "pid"} ${pid}` : `rank ${rank}`;
      /** @type {(OneFrame & Partial<Hitch>)[]} */
      const rows = [...hitches, ...slowest.filter((frame) => !hitches.some((hitch) => hitch.index === frame.index))];
      return table({
        title: report.frames.length > 1 ? `Slow frames of ${who}` : "Slow frames",
        rows,
        name: (row) => ({ text: `Frame ${row.index}` }),
        columns: [
          { title: "Time", value: (row) => row.duration_ns, text: time, hasBars: true },
          { title: "GPU", value: (row) => row.gpu_ns, text: time },
          {
            title: "Why",
            text: (_, { verdict, evidence }) =>
              verdict && evidence ? blame(verdict, evidence) : "Like the frames around it",
          },
        ],
        go: whose && ((row) => go("frame", { index: row.index, process: whose.process })),
      });
    });
}

/** @param {Comparison} comparison @param {Within} within */
export function growths({ functions, calls, gpu_work: work }, within) {
  return [
    table({
      title: "Functions",
      rows: functions.filter((row) => row.count + row.median_count > 0),
      name: named("function"),
      columns: GROWTH,
      go: longest("function", within),
    }),
    table({ title: "Calls", rows: calls, name: named(), columns: GROWTH, go: longest("call", within) }),
    table({ title: "GPU work", rows: work, name: ofWork, columns: GROWTH }),
  ];
}

/** @param {Finding} finding */
export function findingCard({ kind, cost_ns: cost, message, advice, site, worst }) {
  const line = site?.file && `${site.file.split("/").pop()}:${site.line}`;
  const where = [site?.function?.split("(")[0], line].filter(Boolean).join(", ");
  const cases = worst.slice(0, 4).map((one) => {
    const when = one.start_ns == null ? one.what : `at ${instant(one.start_ns, Math.abs(one.start_ns) / 1000)}`;
    return button(
      { class: "chip", title: one.what },
      () => goToCase(one),
      one.cost_ns != null && h("b", {}, time(one.cost_ns)),
      when,
    );
  });
  const heading = h(
    "h3",
    {},
    h("span", {}, kind.replaceAll("_", " ")),
    cost != null && h("b", {}, `costs ${time(cost)}`),
    where && h("code", {}, where),
  );
  return h(
    "article",
    { class: "finding" },
    heading,
    h("p", {}, `${message}.`),
    h("p", { class: "advice" }, advice),
    h("div", { class: "chips" }, ...cases),
  );
}
