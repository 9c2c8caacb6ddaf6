// Mounts a figure in Streamlit. The figure's own script comes before this one, and defines draw().

const mounted = new WeakMap();

function loadLibrary(name) {
  const loading = (window.fslvizLibraries ??= {});
  return (loading[name] ??= new Promise((done) => {
    const onerror = () => done(delete loading[name]); // The next figure tries again.
    document.head.append(el("script", { src: `libraries/${name}.js`, onload: done, onerror }));
  }));
}

/** Made here, because only the browser knows where the figure stands, and whether its truth is hidden. */
async function exportPage(kind, name, data) {
  const blank = await (await fetch(`blank/${kind}.html`)).text();
  const holder = (json) => `<script type="application/json">${json}</script>`;
  const page = blank.replace(holder("{}"), () => holder(JSON.stringify(data).replaceAll("<", "\\u003c")));
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  el("a", { href, download: `fslviz-${name}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export default function ({ data: { id, kind, library, figure, state, exported }, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".fv");
  const mount = mounted.get(root) ?? mounted.set(root, {}).get(root);
  const identity = `${id} ${themeColour(root, "text")}`;

  const host = {
    report(changed) {
      if (!mount.identity) return; // A figure that is being removed loses the focus, and that is no news.
      mount.reported = true;
      setTriggerValue("state", changed);
    },
    // Into the URL without a call to the server. Browsers limit how often a page may do this.
    link(values) {
      Object.assign(mount.state, values);
      clearTimeout(mount.timer);
      mount.timer = setTimeout(() => {
        const url = new URL(location);
        for (const [name, value] of Object.entries(values)) url.searchParams.set(name, value);
        history.replaceState(history.state, "", url);
      }, 300);
    },
    // A report would make the server start its work again.
    busy: () => !document.querySelector("[data-test-script-state=notRunning]"),
    remember(state) {
      window.fslvizRemembered = { id, state };
    },
  };

  function clear() {
    clearTimeout(mount.timer);
    mount.view?.destroy?.();
    mount.listening?.abort();
    Object.assign(mount, { view: null, identity: null });
    root.replaceChildren();
  }

  async function redraw() {
    // The same figure again, after a change of theme or a visit to another page, goes on where it was.
    // Another one keeps all but the step: a truth that is hidden stays hidden.
    const { step, ...habits } = window.fslvizRemembered?.state ?? {};
    const kept = window.fslvizRemembered?.id === id ? { step, ...habits } : habits;
    mount.identity = identity;
    if (library && !window[library]) {
      root.replaceChildren(el(".fv-lead", {}, JSON.parse(figure).lead), el(".fv-loading.fv-panel.fv-faint", {}, "Drawing…"));
      await loadLibrary(library);
      if (!window[library]) {
        mount.identity = null;
        return root.replaceChildren(el(".fv-lead", {}, "The server did not send the figure's script. Reload the page."));
      }
    }
    // A map that fills in must not be pulled from under a lasso, nor a button from under a finger.
    while ((library === "Plotly" || kind === "labelling") && root.matches(":active")) await new Promise(requestAnimationFrame);
    if (mount.identity !== identity) return;
    clear();
    Object.assign(mount, { identity, reported: false, state: { ...state, ...kept }, listening: new AbortController() });
    // A new element each time, so that no listener outlives its figure.
    mount.view = offered(draw)(root.appendChild(el("")), { ...JSON.parse(figure), state: { ...mount.state } }, host);
    root.dataset.figure = id;
    const onExport = (event) => {
      if (!event.target.closest(".st-key-export button")) return;
      event.stopPropagation();
      exportPage(kind, exported, { ...JSON.parse(figure), state: mount.state });
    };
    if (exported) document.addEventListener("click", onExport, { capture: true, signal: mount.listening.signal });
  }

  if (mount.identity !== identity) redraw();
  // The server's echo of our own report may arrive in the middle of the next drag, and must not undo it.
  else if (mount.reported) mount.reported = false;
  else if (mount.view?.restore) mount.view.restore(Object.assign(mount.state, state));
  return clear;
}
