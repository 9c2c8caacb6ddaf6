// Mounts a figure in Streamlit.

import { el, themeColour } from "../../figures/web/common.js";
import { mount } from "../../figures/web/figure.js";
import { choose, isCurrent, tellServer, unheard } from "./address.js";

const slots = new WeakMap();
const libraries = {};
const asset = (name) => new URL(`../../${name}`, import.meta.url).href;
const differ = (a, b) => Object.keys({ ...a, ...b }).some((name) => String(a[name] ?? "") !== String(b[name] ?? ""));

// Figures measure themselves, and so wait for their styles. The app's own rules come later in the body, and win.
const styled = new Promise((done) =>
  document.body.prepend(el("link", { rel: "stylesheet", href: asset("style.css"), onload: done, onerror: done })),
);

function loadLibrary(name) {
  libraries[name] ??= new Promise((done, fail) => {
    const onerror = () => fail(delete libraries[name]); // The next figure tries again.
    document.head.append(el("script", { src: asset(`${name}.js`), onload: done, onerror }));
  });
  return libraries[name];
}

/** Made here, because only the browser knows where the figure stands, and whether its truth is hidden. */
async function exportPage(kind, name, data) {
  const blank = await (await fetch(asset(`${kind}.html`))).text();
  const holder = (json) => `<script type="application/json">${json}</script>`;
  const page = blank.replace(holder("{}"), () => holder(JSON.stringify(data).replaceAll("<", "\\u003c")));
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  el("a", { href, download: `${name}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let supplement = { id: "", data: {} };

export default function (component) {
  const { id, supplement: text } = component.data;
  if (!text) return showFigure(component);
  supplement = { id, data: JSON.parse(text) };
  document.querySelector(`[data-figure="${id}"]`)?.dispatchEvent(new Event("supplement"));
}

/** What a figure needs for a closer look at its pictures. */
function looking(address) {
  const url = (what, values) =>
    new URL(`look/${address()}/${what}?${new URLSearchParams(values)}`, document.baseURI).href;
  return {
    original: (row) => url("original", { row }),
    async look(what, values) {
      const answer = await fetch(url(what, values))
        .then((response) => response.json())
        .catch(() => ({ error: "The server did not answer. Reload the page." }));
      if (answer.error) throw new Error(answer.error);
      return answer;
    },
  };
}

function showFigure({ data: given, parentElement, setTriggerValue }) {
  const { id, kind, library, name, figure, linked, exported, look } = given;
  const frame = parentElement.querySelector(".fv");
  const slot = slots.get(frame) ?? slots.set(frame, {}).get(frame);
  const identity = `${id} ${themeColour(frame, "text")}`;
  // The server's answer may come in the middle of the next drag, and must not undo it.
  const linkedNow = () => (slot.linked ? { ...slot.linked.values, ...unheard(slot.linked) } : {});

  /** @type {Host} */
  const host = {
    framed: true,
    ...(look && looking(() => slot.look)),
    get name() {
      const query = new URLSearchParams(location.search);
      const episode = query.has("episode") && `episode-${query.get("episode")}`;
      return [name, query.get("lesson") ?? query.get("data"), episode].filter(Boolean).join("-");
    },
    report(report) {
      if (slot.view === null) return; // A figure that is being removed loses the focus, and that is no news.
      tellServer();
      setTriggerValue("report", report);
    },
    link(values) {
      if (!slot.linked || slot.drawn !== slot.identity) return;
      Object.assign(slot.state, values);
      choose(slot.linked, values);
    },
    // The attribute is not part of Streamlit's interface. Without it, answers are only sent again sooner.
    busy: () => !!document.querySelector("[data-test-script-state]:not([data-test-script-state=notRunning])"),
  };

  function clear() {
    const { view } = slot;
    slot.view = slot.drawn = null;
    view?.destroy();
    slot.listening?.abort();
    frame.replaceChildren();
  }

  async function redraw() {
    const ticket = Symbol();
    Object.assign(slot, { identity, ticket, drawn: null });
    if (library && !window[library]) {
      frame.replaceChildren(
        el(".fv-lead", {}, JSON.parse(figure).lead),
        el(".fv-loading.fv-panel.fv-faint", {}, "Drawing…"),
      );
    }
    const loaded = await Promise.all([
      import(`../../figures/web/${kind}.js`),
      library && loadLibrary(library),
      styled,
    ]).catch(() => null);
    // A map that fills in must not be pulled from under a lasso, nor a button from under a finger.
    while (["map", "chart", "labelling"].includes(kind) && frame.matches(":active"))
      await new Promise(requestAnimationFrame);
    if (slot.ticket !== ticket) return;
    clear();
    if (!loaded) {
      slot.identity = null;
      return frame.replaceChildren(el(".fv-lead", {}, "The server did not send the figure's script. Reload the page."));
    }
    const supplemented = (data) => Object.assign(data, supplement.id === id && supplement.data);
    const data = supplemented(JSON.parse(figure));
    Object.assign(slot, { view: undefined, state: linkedNow(), listening: new AbortController() });
    frame.dataset.kind = kind;
    slot.view = mount(loaded[0].draw, frame, Object.assign(data, { state: { ...data.state, ...slot.state } }), host);
    slot.drawn = identity;
    frame.dataset.figure = id;
    const onExport = (event) => {
      if (!event.target.closest(".st-key-export button")) return;
      event.stopPropagation();
      exportPage(kind, slot.view.fileName(), { ...supplemented(JSON.parse(figure)), state: slot.view.state });
    };
    const onSupplement = () => supplemented(data) && slot.view.refresh();
    frame.addEventListener("supplement", onSupplement, { signal: slot.listening.signal });
    if (exported) document.addEventListener("click", onExport, { capture: true, signal: slot.listening.signal });
  }

  Object.assign(slot, { linked, host, look });
  const changed = slot.identity !== identity || (slot.drawn && differ(linkedNow(), slot.state));
  // A figure that was made before the server heard of Back could show a truth that is now hidden.
  if (changed && (!linked || isCurrent(linked))) redraw();
  return () => {
    // Streamlit also cleans up after a call that newer data overtook while this script was loading.
    if (slot.host !== host) return;
    slot.identity = slot.ticket = null;
    clear();
  };
}
