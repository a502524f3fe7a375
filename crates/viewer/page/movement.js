// Bytes and bandwidth between the host and each device, and how much of that compute hid.

/** @import {Movement, Mover, Report, Size} from "./types.js" */
import { ask, wholeReport } from "./api.js";
import { empty, h, hoverable, painter, surface } from "./dom.js";
import { goToSpan } from "./navigate.js";
import { tile, total } from "./overview.js";
import { inLegendOrder, kindName, look, swatch, theme } from "./palette.js";
import { scopedView } from "./scoped.js";
import { outline, scope } from "./state.js";
import { table } from "./table.js";
import { transfers } from "./tables.js";
import { bytes, clamp, count, instant, most, percent, rate, ticks, time } from "./units.js";

const COLUMNS = 300;
const [CAPTIONS, CHART, BAND, GAP] = [150, 34, 26, 10];
/** Beyond this many devices, the rest are left to a narrower span or to the tables. */
const MOST_DEVICES = 64;

/** A file of copies alone says nothing about what ran beside them. */
const knowsKernels = () => outline.minimap.compute.some((ns) => ns > 0);

/** @param {Mover} device @param {number[]} edges */
function chart({ name, lane, columns, bytes: moved }, edges) {
  const directions = [...inLegendOrder(Object.keys(moved)), ...("copy" in moved ? ["copy"] : [])];
  const canvas = h("canvas", {
    class: "movement",
    role: "img",
    "aria-label": `Bandwidth and overlap over time on ${name}`,
  });
  const lengths = columns.busy.map((_, at) => edges[at + 1] - edges[at]);
  const rates = directions.map((direction) => moved[direction].map((amount, at) => (amount / lengths[at]) * 1e9));
  const hidden = columns.copy_with_compute;
  const overlapped = columns.copy.map((ns, at) => (ns ?? 0) - (columns.exposed_copy[at] ?? 0));
  const span = { from: edges[0], to: edges[lengths.length] };
  const each = () => (canvas.clientWidth - CAPTIONS) / lengths.length;
  canvas.style.height = `${directions.length * (CHART + GAP) + 2 * (BAND + GAP) + 22}px`;

  painter(canvas, () => {
    const { pen, width, height } = surface(canvas);
    for (const { at, text } of ticks(span, width / 140)) {
      const x = Math.round(CAPTIONS + ((at - span.from) / (span.to - span.from)) * (width - CAPTIONS));
      pen.fillStyle = theme.grid;
      pen.fillRect(x, 0, 1, height - 4);
      pen.fillStyle = theme.faint;
      if (x < width - 70) pen.fillText(text, x + 4, height - 10);
    }
    let base = 0;
    const row = (
      /** @type {string[]} */ [title, remark],
      /** @type {number} */ tall,
      /** @type {[string, number[]][]} */ layers,
    ) => {
      base += tall + GAP;
      for (const [colour, shares] of layers) {
        pen.fillStyle = colour;
        for (const [at, share] of shares.entries()) {
          const [left, right] = [at, at + 1].map((edge) => Math.round(CAPTIONS + edge * each()));
          if (share > 0) pen.fillRect(left, base, right - left, -Math.max(1.5, share * tall));
        }
      }
      pen.fillStyle = theme.line;
      pen.fillRect(0, base, width, 1);
      pen.fillStyle = theme.ink;
      pen.fillText(title, 0, base - 23);
      pen.fillStyle = theme.faint;
      pen.fillText(remark, 0, base - 9);
    };
    for (const [at, direction] of directions.entries()) {
      const peak = most(rates[at]);
      row([kindName(direction), `up to ${rate(peak)}`], CHART, [
        [look({ kind: direction }).fill, rates[at].map((it) => it / peak)],
      ]);
    }
    const shares = (/** @type {(?number)[]} */ figures) => figures.map((ns, at) => (ns ?? 0) / lengths[at]);
    const copying = total(columns.copy);
    const busiest = most(shares(columns.copy));
    const scaled = (/** @type {(?number)[]} */ figures) => shares(figures).map((share) => share / busiest);
    const behind = knowsKernels() ? `; ${percent(total(hidden), copying)} hidden` : "";
    row(["Copying", `up to ${percent(busiest, 1)}${behind}`], BAND, [
      [look({ kind: "stall" }).fill, scaled(columns.copy)],
      [look({ kind: "communication" }).fill, scaled(overlapped)],
      [look({ kind: "sync_call" }).fill, scaled(hidden)],
    ]);
    const computing = `${percent(total(columns.compute), span.to - span.from)} of the time`;
    row(["Computing", knowsKernels() ? computing : "none was recorded"], BAND, [
      [look({ kind: "kernel" }).fill, shares(columns.compute)],
    ]);
  });

  const columnAt = (/** @type {MouseEvent} */ event) =>
    clamp(Math.floor((event.offsetX - CAPTIONS) / each()), 0, lengths.length - 1);
  hoverable(canvas, (event) => {
    const at = columnAt(event);
    const lines = directions.map(
      (kind, row) =>
        moved[kind][at] > 0 &&
        h("div", {}, swatch({ kind }), h("b", {}, rate(rates[row][at])), `${bytes(moved[kind][at])} ${kindName(kind)}`),
    );
    const shares = `Copying ${percent(columns.copy[at], lengths[at])}, computing ${percent(columns.compute[at], lengths[at])}`;
    return [...lines, h("small", {}, `${shares} of ${time(lengths[at])} from ${instant(edges[at], lengths[at] / 10)}`)];
  });
  canvas.addEventListener("click", (event) =>
    goToSpan({ from: edges[columnAt(event)], to: edges[columnAt(event) + 1] }, lane),
  );
  return h("section", { class: "card" }, h("h3", {}, name), canvas);
}

/** @param {Mover[]} devices */
function bySize(devices) {
  /** @type {Map<string, Size>} */
  const rows = new Map();
  for (const { direction, digits, copies } of devices.flatMap((device) => device.sizes)) {
    const known = rows.get(direction + digits)?.copies ?? { count: 0, bytes: 0, total_ns: 0 };
    const both = {
      count: known.count + copies.count,
      bytes: known.bytes + copies.bytes,
      total_ns: known.total_ns + copies.total_ns,
    };
    rows.set(direction + digits, { direction, digits, copies: both });
  }
  const round = (/** @type {number} */ digits) => bytes(10 ** digits).replace(/\.0+/, "");
  return table({
    title: "By size",
    rows: [...rows.values()].sort((a, b) => b.copies.total_ns - a.copies.total_ns),
    name: (row) => ({
      text: `${kindName(row.direction)}, ${round(row.digits)} to ${round(row.digits + 1)}`,
      kind: row.direction,
    }),
    columns: [
      { title: "Count", value: (row) => row.copies.count, text: count },
      { title: "Total", value: (row) => row.copies.total_ns, text: time, hasBars: true },
      { title: "Bytes", value: (row) => row.copies.bytes, text: bytes },
      {
        title: "Bandwidth",
        value: ({ copies }) => (copies.total_ns ? (copies.bytes / copies.total_ns) * 1e9 : null),
        text: rate,
      },
    ],
  });
}

export const movement = () =>
  scopedView("movement", "Following the copies…", async (signal) => {
    const { span } = scope();
    /** @type {[Movement, Report]} */
    const [{ edges, devices }, report] = await Promise.all([
      ask("movement", { ...span, columns: COLUMNS }, signal),
      span ? ask("report", span, signal) : wholeReport(),
    ]);
    if (devices.length === 0) {
      return {
        body: [
          empty(
            "No timed copies here",
            "This view needs copies with the device's times, as OpenCL, CUDA, OpenMP and profilers' traces give them.",
          ),
          transfers(report, { ...span }),
        ],
      };
    }
    const all = (/** @type {keyof Mover["columns"]} */ key) => total(devices.flatMap((device) => device.columns[key]));
    const [copying, exposed, hidden] = [all("copy"), all("exposed_copy"), all("copy_with_compute")];
    const communicating = (copying ?? 0) - (exposed ?? 0) - (hidden ?? 0);
    const tiles = [
      ...report.transfers.map(({ direction, bytes: moved, bytes_per_second: speed, total_ns: ns }) =>
        tile(kindName(direction), bytes(moved), speed == null ? `in ${time(ns)}` : `at ${rate(speed)} while copying`),
      ),
      knowsKernels() && tile("Hidden behind compute", percent(hidden, copying), `${time(hidden)} of ${time(copying)}`),
      communicating > 0 && tile("Behind communication only", percent(communicating, copying), time(communicating)),
    ];
    const key = h(
      "p",
      { class: "verdict" },
      `A bar is the mean over ${time(edges[1] - edges[0])}, and leads to the timeline. Copying is `,
      swatch({ kind: "stall" }),
      "exposed, ",
      ...(communicating > 0 ? [swatch({ kind: "communication" }), "behind communication only, "] : []),
      "or ",
      swatch({ kind: "sync_call" }),
      "hidden behind compute.",
    );
    const rest =
      devices.length > MOST_DEVICES &&
      h("p", { class: "verdict" }, `The figures cover ${count(devices.length - MOST_DEVICES)} more devices.`);
    const charts = devices.slice(0, MOST_DEVICES).map((device) => chart(device, edges));
    return {
      body: [
        h("div", { class: "tiles" }, ...tiles),
        key,
        ...charts.slice(0, 2),
        h("div", { class: "cards" }, transfers(report, { ...span }), bySize(devices)),
        ...charts.slice(2),
        rest,
      ],
    };
  });
