// Numbers for people, written as `gpuscope report` writes them.

export const UNKNOWN = "-";

/** @typedef {number | null | undefined} Figure */

/** @param {number} value @param {number} decimals */
function fixed(value, decimals) {
  // An exact half goes to the even digit there.
  const scaled = value * 10 ** decimals;
  const isTie = Number.isInteger(value * 8) && scaled % 2 === 0.5;
  return (isTie ? Math.floor(scaled) / 10 ** decimals : value).toFixed(decimals);
}

/** @param {Figure} figure @param {number} step @param {string[]} units @returns {string} */
function scaled(figure, step, units) {
  if (figure == null) return UNKNOWN;
  if (figure < 0) return `-${scaled(-figure, step, units)}`;
  let [value, unit] = [figure, 0];
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const decimals = unit === 0 ? 0 : Number(value < 99.95) + Number(value < 9.995);
  return `${fixed(value, decimals)} ${units[unit]}`;
}

/** @param {Figure} ns */
export const time = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
/** @param {Figure} ns */
export const growth = (ns) => (ns != null && ns >= 0 ? "+" : "") + time(ns);
/** @param {Figure} figure */
export const bytes = (figure) => scaled(figure, 1000, ["B", "kB", "MB", "GB", "TB", "PB"]);
/** @param {Figure} figure */
export const rate = (figure) => (figure == null ? UNKNOWN : `${bytes(figure)}/s`);
/** @param {Figure} figure */
export const count = (figure) => figure?.toLocaleString("en-US", { maximumFractionDigits: 1 }) ?? UNKNOWN;
/** @param {number} figure @param {string} noun */
export const plural = (figure, noun) =>
  `${count(figure)} ${noun}${figure === 1 ? "" : /(s|ch)$/.test(noun) ? "es" : "s"}`;

/** Never rounds to all or nothing. @param {Figure} part @param {Figure} whole */
export function percent(part, whole) {
  if (part == null || !whole) return UNKNOWN;
  const rounded = fixed((part * 100) / whole, 0);
  return rounded === "0" && part > 0 ? "<1%" : rounded === "100" && part < whole ? ">99%" : `${rounded}%`;
}

/** A counter's. @param {number} value @param {?string} unit */
export function reading(value, unit) {
  if (unit === "bytes") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
  if (unit === "hz") return scaled(value, 1000, ["Hz", "kHz", "MHz", "GHz"]);
  if (unit === "ns") return time(value);
  const ending = unit === "percent" ? "%" : unit && unit !== "count" ? ` ${unit}` : "";
  return value.toLocaleString("en-US", { maximumSignificantDigits: 4 }) + ending;
}

/** With the digits that tell it from one `step` later. @param {number} ns @param {number} step */
export function instant(ns, step = 1, magnitude = Math.abs(ns)) {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(Math.max(magnitude, 1)) / 3)));
  const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(step, 1))));
  const digits = (ns / 1000 ** power).toFixed(decimals).replace(/(?<=\.(\d{3})+)(?=\d)/g, "\u202f");
  return `${digits} ${["ns", "µs", "ms", "s"][power]}`;
}

/** Round times in a span, about `wanted` of them. @param {import("./types.js").Span} span @param {number} wanted */
export function ticks({ from, to }, wanted) {
  const rough = Math.max(1, (to - from) / Math.max(1, wanted));
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const [first, magnitude] = [Math.ceil(from / step), Math.max(Math.abs(from), Math.abs(to))];
  const times = Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, at) => (first + at) * step);
  return times.map((at) => ({ at, text: instant(at, step, magnitude) }));
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
/** @param {Iterable<number>} values */
export const sum = (values) => [...values].reduce((all, value) => all + value, 0);
/** @param {Iterable<number>} values */
export const most = (values) => [...values].reduce((all, value) => Math.max(all, value), 0);
