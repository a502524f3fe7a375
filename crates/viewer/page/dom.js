// Builds elements. Text from a recording only ever becomes text nodes, and the content policy forbids any other way.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | false | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** @template {Element} T @param {T} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @param {Record<string, string | false | undefined>} attributes @param {() => unknown} act @param {...Child} children */
export function button(attributes, act, ...children) {
  const element = h("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", () => act());
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {string} label @param {Record<string, string>} options @param {string} chosen @param {(key: string) => void} choose
 */
export function choice(label, options, chosen, choose) {
  const one = (/** @type {[string, string]} */ [key, text]) =>
    button({ "aria-pressed": String(key === chosen), "data-key": `${label} ${key}` }, () => choose(key), text);
  return h("div", { class: "choice", role: "group", "aria-label": label }, ...Object.entries(options).map(one));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} heading @param {...Child} advice */
export const empty = (heading, ...advice) => h("div", { class: "state" }, h("h2", {}, heading), h("p", {}, ...advice));

/** @param {string} what */
export const loading = (what) => h("div", { class: "state loading", role: "status" }, h("progress"), h("p", {}, what));

/** For screen readers. @param {string} text */
export function speak(text) {
  byId("spoken").textContent = text;
}

/** Without children it hides. @param {?MouseEvent} event @param {...Child} children */
export function tooltip(event, ...children) {
  const tip = fill(byId("tooltip"), ...children);
  tip.hidden = !event || !tip.firstChild;
  if (!event || tip.hidden) return;
  const { clientX: x, clientY: y } = event;
  tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${y + 18 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 10 : y + 18}px`;
}

/** Fits a canvas's pixels to its box, and gives a clear context in CSS pixels. @param {HTMLCanvasElement} canvas */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  pen.textAlign = "left";
  return { pen, width, height };
}

/** Gives a function that has `paint` run at the next frame, as a change of size does. @param {Element} element @param {() => void} paint */
export function painter(element, paint) {
  let isDue = false;
  const run = () => {
    isDue = false;
    if (element.isConnected && element.clientWidth > 0) paint();
  };
  new ResizeObserver(run).observe(element);
  return () => {
    if (!isDue) requestAnimationFrame(run);
    isDue = true;
  };
}

/** A press that moves no further than this is a click. */
const SLIP = 3;

/**
 * @typedef {{move: (x: number, y: number) => void, end?: () => void, click?: () => void}} Drag
 * @param {HTMLElement} element
 * @param {(event: PointerEvent) => Drag} begin `move` gets the distances from where the press began.
 */
export function draggable(element, begin) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [drag, listening] = [begin(down), new AbortController()];
    let hasMoved = false;
    element.setPointerCapture(down.pointerId);
    const move = (/** @type {PointerEvent} */ event) => {
      const [x, y] = [event.clientX - down.clientX, event.clientY - down.clientY];
      hasMoved ||= Math.hypot(x, y) > SLIP;
      if (hasMoved) drag.move(x, y);
    };
    const end = (/** @type {PointerEvent} */ event) => {
      listening.abort();
      if (hasMoved) drag.end?.();
      else if (event.type === "pointerup") drag.click?.();
    };
    element.addEventListener("pointermove", move, listening);
    element.addEventListener("pointerup", end, listening);
    element.addEventListener("pointercancel", end, listening);
  });
}

/** @param {HTMLElement} element @param {(event: PointerEvent) => Child[] | undefined} describe */
export function hoverable(element, describe) {
  element.addEventListener("pointermove", (event) => tooltip(event, ...((!event.buttons && describe(event)) || [])));
  element.addEventListener("pointerleave", () => tooltip(null));
}
