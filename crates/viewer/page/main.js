// Waits for the index, then shows the view that the address names.

/** @import {Note, Status} from "./types.js" */
import { ask, complain } from "./api.js";
import { busy } from "./busy.js";
import { button, byId, empty, fill, h, tooltip } from "./dom.js";
import { flame } from "./flame.js";
import { showHelp } from "./help.js";
import { isOurs } from "./keys.js";
import { movement } from "./movement.js";
import { overview } from "./overview.js";
import { followTheme, switchTheme } from "./palette.js";
import { search } from "./search.js";
import { adjust, begin, jump, onChange, outline, state, whenNew } from "./state.js";
import { timeline } from "./timeline.js";
import { count, plural } from "./units.js";

/** @type {{key: string, title: string, make: () => HTMLElement, element?: HTMLElement}[]} */
const VIEWS = [
  { key: "overview", title: "Overview", make: overview },
  { key: "timeline", title: "Timeline", make: timeline },
  { key: "flame", title: "Flame graph", make: flame },
  { key: "movement", title: "Data movement", make: movement },
  { key: "busy", title: "3D", make: busy },
];
const POLL_MS = 40;
/** Painting takes a processor from the index, so progress is shown at only one poll in so many. */
const POLLS_A_STEP = 6;

async function waitForIndex() {
  const [bar, text] = [h("progress", { "aria-label": "Indexing" }), h("p")];
  fill(byId("main"), h("div", { class: "state loading", role: "status" }, bar, text));
  for (let polls = 0; ; polls++) {
    /** @type {Status} */
    const { title, done, total, ready, error } = await ask("status");
    if (polls === 0) [byId("title").textContent, document.title] = [title, `${title} · gpuscope`];
    if (error) throw new Error(error);
    if (ready) return;
    if (polls % POLLS_A_STEP === 0) {
      bar.value = done / Math.max(total, 1);
      text.textContent = `Indexing: ${count(done)} of ${plural(total, "event")}`;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** @param {Note[]} notes */
function showNotes(notes) {
  const title = (/** @type {Note} */ note) => note.kind.replaceAll("_", " ");
  const line = (/** @type {Note} */ note) => [h("b", {}, title(note)), note.message];
  // Where a trace came from is no warning.
  const isRoutine = (/** @type {Note} */ note) => note.kind === "imported";
  const [first, ...rest] = notes.toSorted((a, b) => Number(isRoutine(a)) - Number(isRoutine(b)));
  if (!first) return;
  byId("notes").classList.toggle("routine", isRoutine(first));
  const kinds = [...new Set(rest.filter((note) => !isRoutine(note)).map(title))].join(", ");
  const summary = h(
    "summary",
    {},
    h("span", {}, ...line(first)),
    rest.length > 0 && h("small", {}, `and ${plural(rest.length, "more note")}${kinds && `: ${kinds}`}`),
  );
  fill(
    byId("notes"),
    h("details", {}, summary, h("ul", {}, ...rest.map((note) => h("li", {}, ...line(note))))),
  ).hidden = false;
}

/** @param {string} view */
const open = (view) => view === state.view || jump({ view, source: "", mode: "", box: "" });

function showViews() {
  const tabs = VIEWS.map((view) => button({}, () => open(view.key), view.title));
  fill(byId("tabs"), ...tabs);
  const show = whenNew(
    () => state.view,
    () => {
      const view = VIEWS.find((view) => view.key === state.view);
      if (!view) return adjust({ view: "timeline" });
      tabs.forEach((tab, at) => (tab.ariaCurrent = VIEWS[at] === view ? "page" : null));
      tooltip(null);
      fill(byId("main"), (view.element ??= view.make()));
    },
  );
  onChange(show);
  show();
}

async function start() {
  await waitForIndex();
  begin(await ask("outline"));
  showNotes(outline.notes);
  showViews();
  const box = search(byId("search"));
  addEventListener("keydown", (event) => {
    const view = VIEWS[Number(event.key) - 1];
    if (!isOurs(event) || !(view || event.key === "/" || event.key === "?")) return;
    event.preventDefault();
    if (view) open(view.key);
    else if (event.key === "/") box.select();
    else showHelp();
  });
}

addEventListener("unhandledrejection", (event) => complain(event.reason));
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", showHelp);
followTheme();
start().catch((error) => fill(byId("main"), empty("The recording could not be shown", error.message)));
