// A table that sorts by any column, and whose rows lead somewhere.

import { button, fill, h } from "./dom.js";
import { swatch } from "./palette.js";
import { count, most } from "./units.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | null | undefined} [value] A column without one holds text.
 * @property {(value: number | null | undefined, row: Row) => string} text
 * @property {boolean} [hasBars]
 */

/**
 * @template Row
 * @typedef {object} Table
 * @property {string} title
 * @property {Row[]} rows
 * @property {(row: Row) => {text: string, kind?: string, whole?: string}} name
 * @property {Column<Row>[]} columns
 * @property {(row: Row) => unknown} [go]
 * @property {number} [length] If the rows are only the first of more.
 */

const SHOWN = 8;

/** @template Row @param {Table<Row>} table */
export function table({ title, rows, name, columns, go, length = rows.length }) {
  if (rows.length === 0) return null;
  let [order, isWhole] = [rows, rows.length <= SHOWN + 1];
  const body = h("tbody");
  const peaks = columns.map(({ value, hasBars }) => (hasBars ? most(rows.map((row) => value?.(row) ?? 0)) : 0));

  const line = (/** @type {Row} */ row) => {
    const { text, kind, whole = text } = name(row);
    const parts = [kind && swatch({ kind, text }), text];
    const cells = columns.map((column, at) => {
      const value = column.value?.(row);
      const cell = h("td", { class: column.value ? "figure" : "words" }, column.text(value, row));
      if (peaks[at] > 0) cell.style.setProperty("--bar", `${(Math.max(0, value ?? 0) / peaks[at]) * 100}%`);
      return cell;
    });
    // The button's click reaches the row.
    const head = h("th", { scope: "row", title: whole }, h(go ? "button" : "span", {}, ...parts));
    const element = h("tr", { class: go && "link" }, head, ...cells);
    element.addEventListener("click", () => go?.(row));
    return element;
  };
  const show = () => fill(body, ...order.slice(0, isWhole ? undefined : SHOWN).map(line));

  const headings = columns.map(({ title, value }) => {
    const sort = () => {
      const sign = heading.ariaSort === "descending" ? 1 : -1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      order = rows.toSorted((a, b) => sign * ((value?.(a) ?? -Infinity) - (value?.(b) ?? -Infinity) || 0));
      show();
    };
    const heading = h(
      "th",
      { scope: "col", class: value ? "figure" : "words" },
      value ? button({}, sort, title) : title,
    );
    return heading;
  });
  const rest = () => {
    isWhole = true;
    more.replaceWith(length > rows.length ? h("small", {}, `gpuscope report --all has all ${count(length)}`) : "");
    show();
  };
  const more = button(
    { class: "more" },
    rest,
    length > rows.length ? `Show the first ${count(rows.length)}` : `Show all ${count(length)}`,
  );
  const head = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, title), ...headings));
  return h("section", { class: "table" }, h("table", { "aria-label": title }, head, show()), !isWhole && more);
}
