// Time by rank by busy share. Colour is the difference from the other rows at that time, so a straggler stands out.

/** @import {Busy} from "./types.js" */
import { ask, wholeReport } from "./api.js";
import { choice, empty, h } from "./dom.js";
import { goToSpan } from "./navigate.js";
import { diverging } from "./palette.js";
import { scopedView } from "./scoped.js";
import { jump, outline, scope, state } from "./state.js";
import { table } from "./table.js";
import { terrain } from "./terrain.js";
import { clamp, instant, percent, sum, time } from "./units.js";

/** More would not turn smoothly. */
const BARS = 3500;
/** A difference of this share gets the strongest colour. */
const STRONGEST = 0.3;
/** From this many rows on, the near ones hide the far ones unless the columns are even. No fewer columns are shown. */
const CROWD = 8;
/** Columns are even if the median row's share changes by less than this from one to the next, on average. */
const EVEN = 0.12;

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Joins neighbouring columns into so many. @param {number[]} fine Their edges. @param {number[][]} times @param {number} columns */
function regroup(fine, times, columns) {
  const cuts = Array.from({ length: columns + 1 }, (_, at) => Math.round((at * (fine.length - 1)) / columns));
  const edges = cuts.map((at) => fine[at]);
  const each = (/** @type {(at: number) => number} */ figure) => cuts.slice(1).map((_, at) => figure(at));
  const shares = times.map((row) => each((at) => sum(row.slice(cuts[at], cuts[at + 1])) / (edges[at + 1] - edges[at])));
  return { edges, shares, usual: each((at) => median(shares.map((row) => row[at]))) };
}

/** The finest columns in which a job's steps make no ridges. @param {number[]} fine @param {number[][]} times */
function evenly(fine, times) {
  for (let columns = fine.length - 1; columns >= CROWD && times.length >= CROWD; columns--) {
    const grid = regroup(fine, times, columns);
    if (sum(grid.usual.slice(1).map((share, at) => Math.abs(share - grid.usual[at]))) < EVEN * columns) return grid;
  }
  return regroup(fine, times, fine.length - 1);
}

export const busy = () =>
  scopedView("busy", "Measuring each row…", async (signal) => {
    const count = (/** @type {import("./types.js").Group} */ group) =>
      group.tracks.filter((track) => track.kind === "queue").length;
    const counts = outline.groups.map(count).filter(Boolean);
    const expected = state.mode === "queues" || counts.length === 1 ? sum(counts) : counts.length;
    const query = {
      ...scope().span,
      by_rank: state.mode !== "queues",
      columns: clamp(Math.round(BARS / expected), 8, 80),
    };
    /** @type {Busy} */
    const { has_ranks: hasRanks, edges: fine, rows: given } = await ask("busy", query, signal);
    if (given.length === 0)
      return { body: [empty("No device work has times", "This view shows how busy each rank or queue was.")] };

    // A rank that waits in a collective keeps its device busy, so by default only computing counts.
    const canTell = given.every((row) => !row.columns.compute.includes(null));
    const isCompute = canTell && state.source !== "all";
    const straggler = hasRanks && (await wholeReport()).ranks.find((rank) => rank.straggler)?.rank;
    const times = given.map((row) => (isCompute ? row.columns.compute : row.columns.busy).map((ns) => ns ?? 0));
    const { edges, shares, usual } = evenly(fine, times);
    const cell = (/** @type {number} */ at) => ({ from: edges[at], to: edges[at + 1] });
    const span = { from: edges[0], to: edges[edges.length - 1] };
    const measured = given.map((row, at) => ({ ...row, ns: sum(times[at]), shares: shares[at] }));
    const usualNs = median(measured.map((row) => row.ns));
    const rows = measured.map((row) => ({
      ...row,
      isMarked: row.rank != null && row.rank === straggler,
      excesses: row.shares.map((share, at) => (measured.length > 1 ? (share - usual[at]) / STRONGEST : -share)),
    }));

    const picture = terrain({
      rows,
      span,
      describe: (row, at) => [
        h("b", {}, percent(rows[row].shares[at], 1)),
        rows[row].name,
        h(
          "small",
          {},
          `Median row ${percent(usual[at], 1)}, over ${time(edges[at + 1] - edges[at])} from ${instant(edges[at], (edges[1] - edges[0]) / 10)}`,
        ),
      ],
      choose: (row, at) => goToSpan(cell(at), rows[row].lane),
    });
    const ranking = table({
      title: "Least like the others",
      rows: rows.toSorted((a, b) => Math.abs(b.ns - usualNs) - Math.abs(a.ns - usualNs)),
      name: (row) => ({ text: row.name + (row.isMarked ? ", the straggler" : "") }),
      columns: [
        { title: isCompute ? "Compute" : "Busy", value: (row) => row.ns, text: time, hasBars: true },
        { title: "Share", value: (row) => row.ns, text: (ns) => percent(ns, span.to - span.from) },
      ],
      go: ({ excesses, lane }) =>
        goToSpan(
          cell(excesses.reduce((best, it, at) => (Math.abs(it) > Math.abs(excesses[best]) ? at : best), 0)),
          lane,
        ),
    });
    const scale = h("div", { class: "gradient" });
    scale.style.background = `linear-gradient(to right, ${[-1, 0, 1].map((excess) => diverging(excess)).join()})`;
    const ends = h("div", { class: "ends" }, h("small", {}, "Less than the median row"), h("small", {}, "More"));
    const help = h(
      "p",
      { class: "verdict" },
      `Height is the share of the time spent ${isCompute ? "computing" : "on any work"}. Drag to turn. A click leads to the timeline.`,
    );
    return {
      controls: [
        hasRanks &&
          choice("Rows", { ranks: "Ranks", queues: "Queues" }, state.mode === "queues" ? "queues" : "ranks", (mode) =>
            jump({ mode }),
          ),
        canTell &&
          choice("Measure", { compute: "Computing", all: "Any work" }, isCompute ? "compute" : "all", (source) =>
            jump({ source }),
          ),
      ],
      body: [picture, h("div", { class: "beside" }, help, rows.length > 1 && scale, rows.length > 1 && ends, ranking)],
    };
  });
