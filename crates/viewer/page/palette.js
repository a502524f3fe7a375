// Colours. The hues are Okabe and Ito's, which stay apart under the common kinds of colour blindness. Device work is
// strong and the host's is pale, and a copy's direction is also in its label.

import { h } from "./dom.js";
import { notify } from "./state.js";

/** Each kind's name in the legend, its hue, saturation and lightness, and how far names vary those. @type {Record<string, [string, number, number, number, number?]>} */
const KINDS = {
  kernel: ["Kernel", 205, 78, 42, 9],
  draw: ["Draw", 205, 78, 42, 9],
  pass: ["Pass", 205, 62, 52, 6],
  batch: ["Batch", 212, 45, 44],
  job: ["Job", 212, 45, 44, 6],
  communication: ["Communication", 327, 48, 60],
  host_to_device: ["▼ To device", 40, 100, 47],
  device_to_host: ["▲ To host", 164, 100, 30],
  device_to_device: ["◆ On device", 55, 82, 56],
  host_to_host: ["◇ On host", 32, 32, 58],
  fill: ["Fill", 255, 32, 56],
  other: ["Other work", 220, 10, 52],
  launch_call: ["Launch call", 202, 75, 74],
  transfer_call: ["Transfer call", 40, 88, 74],
  sync_call: ["Wait", 220, 8, 70],
  compile_call: ["Compile", 327, 50, 79],
  allocate_call: ["Allocate", 56, 58, 72],
  present_call: ["Present", 164, 42, 68],
  other_call: ["Other call", 210, 28, 80],
  range: ["Range", 252, 42, 81, 5],
  mark: ["Mark", 262, 45, 56],
  function: ["Sampled function", 24, 62, 77, 6],
  frame: ["Frame", 215, 18, 78, 4],
  thread: ["Thread", 215, 12, 80],
  stall: ["Held up by recording", 26, 100, 42],
  failed: ["✕ Failed", 26, 100, 42],
};

/** @typedef {{fill: string, thin: string, ink: string, text: string, kind: string, isHatched: boolean}} Look */

/** @param {string} kind */
const known = (kind) => (Object.hasOwn(KINDS, kind) ? kind : kind.endsWith("_call") ? "other_call" : "other");

/** @param {string} kind */
export const kindName = (kind) => KINDS[known(kind)][0];
/** @param {string[]} kinds */
export const inLegendOrder = (kinds) => Object.keys(KINDS).filter((kind) => kinds.includes(kind));

/** @param {{kind: string, text?: string, caveat?: ?string}} label @returns {Look} */
export function look({ kind: given, text = "", caveat }) {
  const kind = caveat === "failed" ? "failed" : known(given);
  const [name, hue, saturation, base, spread = 0] = KINDS[kind];
  const hash = [...text].reduce(
    (all, character) => Math.imul(all ^ character.charCodeAt(0), 16777619) >>> 0,
    2166136261,
  );
  const [first, second] = [8, 16].map((shift) => (text ? (((hash >>> shift) % 256) / 127.5 - 1) * spread : 0));
  const lightness = base + first - (theme.isDark ? (base > 65 ? 9 : base < 45 ? -3 : 0) : 0);
  const sign = /^[▼▲◆◇✕]/.test(name) ? name.slice(0, 2) : "";
  const colour = (/** @type {number} */ light) =>
    `hsl(${hue + second * 1.2 + (base < 65 ? spread * 0.7 : 0)} ${saturation - (theme.isDark && base > 65 ? 10 : 0)}% ${light}%)`;
  return {
    fill: colour(lightness),
    // A pale hair would be lost on white.
    thin: colour(theme.isDark ? lightness : Math.min(lightness, 66)),
    ink: lightness < 55 && (hue < 35 || hue > 60) ? "#fff" : "#14181f",
    text: text === given && sign ? name : sign + text,
    kind,
    isHatched: caveat != null && caveat !== "failed",
  };
}

/** @param {{kind: string, text?: string, caveat?: ?string}} label */
export function swatch(label) {
  const element = h("span", { class: "swatch" });
  element.style.background = look(label).fill;
  return element;
}

/** From blue for -1 through grey to orange for 1. @param {number} excess @param {number} shade */
export function diverging(excess, shade = 1) {
  const middle = theme.isDark ? [128, 137, 150] : [208, 213, 221];
  const [end, share] = [excess > 0 ? [240, 126, 24] : [38, 134, 210], Math.min(1, Math.abs(excess))];
  return `rgb(${middle.map((part, at) => Math.round((part + (end[at] - part) * share) * shade)).join(" ")})`;
}

/** The style sheet's colours, for canvases. */
export const theme = { isDark: false, ink: "", faint: "", line: "", grid: "", paper: "", band: "", accent: "" };

const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  theme.isDark = (localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark";
  document.documentElement.dataset.theme = theme.isDark ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  for (const name of /** @type {const} */ (["ink", "faint", "line", "grid", "paper", "band", "accent"])) {
    theme[name] = style.getPropertyValue(`--${name}`);
  }
  notify();
}

export function followTheme() {
  system.addEventListener("change", apply);
  apply();
}

export function switchTheme() {
  if (theme.isDark !== system.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", theme.isDark ? "light" : "dark");
  apply();
}
