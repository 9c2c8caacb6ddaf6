// The browser's end of the link. It writes the server's answers and the figures' choices into the address bar,
// and tells the server of Back, Forward and those choices through the state of a component.

import { keptDrawing, reportOf } from "../../figures/web/kept-drawing.js";

const PAUSE = 200; // ms between writes. Safari allows 100 in 10 s.

let visit = "";
let visitWithDrawing = ""; // the last one that was offered the tab's drawing
/** Changes with each Back and Forward. What the server made in another turn is out of date. */
let turn = "";
let opened = ""; // the query with which the turn began
let serial = 0;
/** @type {Map<string, Choice>} */
const chosen = new Map();
/** @type {Answer | null} The latest of this turn. */
let published = null;
/** @type {((name: string, value: object) => void) | undefined} */
let setStateValue;
let sent = `${turn} ${serial}`;
let timer = 0;
let due = false;

function beginTurn() {
  [turn, opened, published] = [Math.random().toString(36).slice(2, 10), location.search, null];
  chosen.clear();
}

const choicesAfter = (heard) => [...chosen.values()].filter((each) => each.serial > heard);

const isHere = (answer) => answer.page === location.pathname.split("/").at(-1);

export const isCurrent = (state) => state.turn === turn;

/** What figures have chosen since the server made `state`. */
export function unheard({ heard, subject }) {
  const later = choicesAfter(heard).filter((each) => (each.subject ?? subject) === subject);
  return Object.fromEntries(later.map(({ name, value }) => [name, value]));
}

/** @param {Linked} state */
export function choose(state, values) {
  if (!isCurrent(state)) return;
  for (const [name, value] of Object.entries(values)) {
    const subject = state.positions.includes(name) ? state.subject : null;
    chosen.set(`${name} ${subject}`, { serial: ++serial, name, value: String(value ?? ""), subject });
  }
  due = true;
  if (!timer) writeChoices();
}

/** This reruns the page. Streamlit makes one run of it and of any click that is being handled. */
export function tellServer() {
  if (!setStateValue || sent === `${turn} ${serial}`) return;
  sent = `${turn} ${serial}`;
  setStateValue("news", { turn, opened, chosen: choicesAfter(published?.heard ?? 0) });
}

function write(asNewEntry = false) {
  if (!published || !isHere(published)) return;
  const query = new URLSearchParams(published.query);
  for (const [name, value] of Object.entries(unheard(published))) {
    if (value && published.names.includes(name)) query.set(name, value);
    else query.delete(name);
  }
  for (const [name, value] of new URLSearchParams(location.search))
    if (name.startsWith("embed")) query.append(name, value); // Streamlit's own
  history[asNewEntry ? "pushState" : "replaceState"](null, "", `${location.pathname}${query.size ? `?${query}` : ""}`);
}

function writeChoices() {
  if (due) write();
  clearTimeout(timer);
  timer = due ? setTimeout(writeChoices, PAUSE) : 0;
  due = false;
}

/** @param {Answer} answer */
function receive(answer) {
  if (visit && answer.visit !== visit) beginTurn(); // The server has restarted, and knows nothing of this tab.
  visit = answer.visit;
  if (!isCurrent(answer)) {
    // Only once Streamlit has followed Back to this page. An earlier rerun could return to the page that was left.
    if (isHere(answer)) tellServer();
    return;
  }
  writeChoices();
  const samePage = published?.page === answer.page; // Streamlit makes the entry for another page.
  const isNew = samePage && published.entry !== answer.entry;
  published = answer;
  write(isNew);
  // The server computes with λ. A rerun in the middle of a page could lose the click that began it.
  if ((answer.last || !samePage) && choicesAfter(answer.heard).some((each) => each.subject === null)) tellServer();
}

/** Streamlit follows the history. Its own `st.switch_page` would leave an entry with no query behind. */
function goTo(page) {
  writeChoices();
  published = null;
  history.pushState(null, "", `./${page}`);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A new visit gets the tab's drawing on any page, and then opens the link again, since it may be about the drawing. */
function listen(component) {
  const { listener } = component.data;
  const [drawing, isNew] = [keptDrawing(listener.removed), visitWithDrawing !== listener.visit];
  setStateValue = component.setStateValue;
  visitWithDrawing = listener.visit;
  if (!isNew || !drawing?.picture) return;
  visit = listener.visit;
  beginTurn();
  tellServer();
  component.setTriggerValue("drawing", reportOf(drawing));
}

/** The component, in each of its uses in `address_bar.py`. */
export default function (component) {
  const { answer, page } = component.data ?? {};
  if (answer) receive(answer);
  else if (page !== undefined) goTo(page);
  else listen(component);
}

addEventListener("popstate", (event) => event.isTrusted && beginTurn());
// Back may have come before this script did.
const [loaded] = performance.getEntriesByType("navigation");
if (loaded && location.search && location.search !== new URL(loaded.name).search) beginTurn();

for (const type of ["pointerup", "keyup", "click", "change"]) addEventListener(type, writeChoices);
// A button may use the link as it stands, as the one for a QR code does.
addEventListener(
  "click",
  ({ target }) => target instanceof Element && target.closest("button:not(.fv *)") && tellServer(),
  true,
);
