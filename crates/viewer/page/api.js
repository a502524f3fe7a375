// Asks the server, and shows what goes wrong.

import { byId, empty, fill, loading } from "./dom.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** @param {string} route @param {Query} query @param {AbortSignal} [signal] */
export async function request(route, query = {}, signal) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  const response = await fetch(`api/${route}?${text}`, { signal }).catch((error) => {
    throw signal?.aborted
      ? error
      : new Error("gpuscope view does not answer. Start it again, and open the new address.");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  byId("trouble").hidden = true;
  return response;
}

/** The caller says what it expects. @template T @param {string} route @param {Query} [query] @param {AbortSignal} [signal] @returns {Promise<T>} */
export const ask = async (route, query, signal) => (await request(route, query, signal)).json();

/** @param {unknown} error */
const words = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export function complain(error) {
  fill(byId("trouble"), words(error)).hidden = false;
}

/** @type {WeakMap<Element, AbortController>} */
const loads = new WeakMap();

/**
 * Fills a place with what takes a while. A later load of that place cancels this one.
 * @param {HTMLElement} place @param {string} what @param {(signal: AbortSignal) => Promise<import("./dom.js").Child[]>} make
 */
export async function load(place, what, make) {
  const mine = new AbortController();
  loads.get(place)?.abort();
  loads.set(place, mine);
  place.ariaBusy = "true";
  // An answer that comes at once should not flash a progress bar.
  const slow = setTimeout(() => mine.signal.aborted || fill(place, loading(what)), 150);
  const children = await make(mine.signal).catch((error) => [empty("This could not be shown", words(error))]);
  clearTimeout(slow);
  if (mine.signal.aborted) return;
  fill(place, ...children).ariaBusy = "false";
}

/** @type {Promise<import("./types.js").Report> | undefined} */
let whole;

export function wholeReport() {
  whole ??= ask("report").catch((error) => {
    whole = undefined;
    throw error;
  });
  return whole;
}
