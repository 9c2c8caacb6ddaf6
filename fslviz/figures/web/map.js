// Plotly maps side by side. Hovering or lassoing in one marks the same images in the other.

import {
  arrowKeysAmong,
  byTouch,
  className,
  el,
  fill,
  imageCard,
  onResize,
  percent,
  plural,
  range,
  setChildren,
  term,
  themeColour,
  tile,
  tooltip,
} from "./common.js";

const MOST_SHOWN = 200;

/** Indices as text for a link: a bit for each image. */
function packed(indices, count) {
  const bytes = new Uint8Array(Math.ceil(count / 8));
  for (const index of indices) bytes[index >> 3] |= 1 << (index & 7);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function unpacked(text, count) {
  const byte = (index) => Number.parseInt(text.substr(2 * (index >> 3), 2), 16);
  const indices = range(count).filter((index) => (byte(index) >> (index & 7)) & 1);
  return indices.length ? indices : null;
}

export function draw(root, /** @type {Maps} */ data, /** @type {Host} */ host) {
  const { images, pictureSize } = data;
  const groupOf = (image) =>
    data.colour === "domain" ? data.domains[image.domain] : (data.classes[image.truth] ?? { colour: "var(--fv-line)" });
  const tray = el(".fv-selected.fv-panel");
  const linked = unpacked(String(data.state?.lasso ?? ""), images.length);
  const panels = data.panels.map(mapPanel);

  const present = (kinds, key) => kinds.filter((_, place) => images.some((image) => image[key] === place));
  const domainKey = (domain) =>
    el(
      "span",
      {},
      el("span", { style: data.colour === "domain" ? { color: domain.colour } : {} }, domain.glyph),
      domain.name,
    );
  const legend = el(
    ".fv-legend.fv-map-legend",
    {},
    data.domains.length > 1 && present(data.domains, "domain").map(domainKey),
    data.colour === "class" && present(data.classes, "truth").map((kind) => el("span", {}, className(kind))),
    !data.labelled && el("span", {}, "Pictures without a coloured frame have no label."),
    data.prototype &&
      el("span", {}, "★", term("knowledge prototype", "Where the GCN expects this class to lie, from WordNet alone.")),
    pictureSize && data.supports > 0 && el("span", {}, "Larger pictures are the support."),
    data.available > images.length &&
      el("span", {}, `A sample of ${images.length.toLocaleString("en")} of ${plural(data.available, "image")}.`),
    term(
      "Reading the maps",
      "Trust who is next to whom, not the size of gaps or clusters. The percentages are measured in the full feature space, not on the map.",
    ),
  );
  root.append(
    el(
      ".fv-screen",
      {},
      el(".fv-lead", {}, data.lead),
      el(
        ".fv-maps",
        {},
        panels.map((panel) => panel.node),
      ),
      legend,
      tray,
    ),
  );
  const describe = (index) => imageCard(data, index, index < data.supports && "support image");
  const tip = tooltip(root, describe);

  function choose(indices, source = null) {
    host.link({ lasso: indices ? packed(indices, images.length) : "" });
    select(indices?.sort((a, b) => a - b) ?? null, source);
  }

  // A finger scrolls the page until the loop is asked for.
  const loopButton = el(
    "button.fv-button.fv-on-screen",
    { onclick: () => setLooping(loopButton.ariaPressed !== "true") },
    "Draw a loop",
  );
  const clearButton = el("button.fv-button.fv-on-screen", { onclick: () => choose(null) }, "Clear");
  function setLooping(on) {
    loopButton.setAttribute("aria-pressed", String(on));
    for (const panel of panels) panel.setLooping(on);
  }

  function select(indices, source = null) {
    for (const panel of panels) panel.select(indices && new Set(indices), panel === source);
    if (!indices)
      return setChildren(
        tray,
        byTouch() && loopButton,
        el(".fv-faint.fv-hint", {}, "Draw a loop around some images to see them here."),
      );
    const tally = (kinds, key) =>
      kinds
        .map((kind, place) => [indices.filter((index) => images[index][key] === place).length, kind.name])
        .filter(([count]) => count)
        .sort((a, b) => b[0] - a[0])
        .map((entry) => entry.join(" "))
        .join(", ");
    const summary = [data.domains.length > 1 && tally(data.domains, "domain"), tally(data.classes, "truth")].filter(
      Boolean,
    );
    const tiles = indices.slice(0, MOST_SHOWN).map((index) => tile(data, index, groupOf(images[index]).colour));
    arrowKeysAmong(tiles);
    setChildren(
      tray,
      el(
        ".fv-tally",
        {},
        el("b", {}, plural(indices.length, "image")),
        summary.map((line) => el(".fv-faint", { "data-tip": line }, line)),
      ),
      el(
        ".fv-strip",
        {},
        tiles,
        indices.length > MOST_SHOWN && el(".fv-faint", {}, `and ${indices.length - MOST_SHOWN} more`),
      ),
      clearButton,
    );
  }

  function mapPanel({ space, about, figure, points, shares }) {
    const plot = el(".fv-plotly", { "data-space": space });
    const ring = el(".fv-ring", { hidden: "" });
    const pictures = !pictureSize
      ? []
      : images.map((image, index) => {
          const shape = data.domains.length > 1 && el("span.fv-shape", {}, data.domains[image.domain].glyph);
          return fill(tile(data, index, groupOf(image).colour, shape), { "data-support": index < data.supports });
        });
    const stage = el(".fv-stage", {}, plot, el(".fv-overlay", {}, pictures, ring));
    const measures = Object.entries(shares).map(([name, [share, chance]]) =>
      el(
        "span",
        { "data-tip": `By chance, ${percent(chance)} of an image's neighbours would share its ${name}.` },
        `same ${name} `,
        el("b", {}, percent(share)),
      ),
    );
    const node = el(
      ".fv-map.fv-panel",
      {},
      el(".fv-map-title", {}, el("b", {}, term(space[0].toUpperCase() + space.slice(1), about)), measures),
      stage,
    );
    const place = (item, index) =>
      fill(item, {
        style: {
          left: `${(100 * points[index][0]) / data.canvas[0]}%`,
          bottom: `${(100 * points[index][1]) / data.canvas[1]}%`,
        },
      });
    pictures.forEach(place);
    arrowKeysAmong(pictures);

    function resize() {
      const scale = Math.min(stage.clientWidth / data.canvas[0], stage.clientHeight / data.canvas[1]);
      stage.style.setProperty("--picture", `${(pictureSize + 3) * scale}px`);
      if (plot.data) Plotly.Plots.resize(plot);
    }

    let stop;
    const panel = {
      node,
      mark(index) {
        ring.hidden = index === null;
        if (index !== null) place(ring, index);
      },
      select(chosen, drawnHere) {
        pictures.forEach((picture, index) =>
          picture.classList.toggle("fv-aside", Boolean(chosen) && !chosen.has(index)),
        );
        if (drawnHere || !plot.data) return;
        const selectedpoints = plot.data.map(({ customdata }) =>
          chosen && customdata ? range(customdata.length).filter((i) => chosen.has(customdata[i])) : null,
        );
        Plotly.update(plot, { selectedpoints }, { selections: [] });
      },
      setLooping: (on) => plot.data && Plotly.relayout(plot, { dragmode: on && "lasso" }),
      async start() {
        const traces = structuredClone(figure.data);
        // Under a picture the marker is only there to be hovered and lassoed.
        if (pictureSize) for (const trace of traces.filter((t) => t.customdata)) trace.marker.color = "rgba(0,0,0,0)";
        const layout = {
          ...structuredClone(figure.layout),
          dragmode: !byTouch() && "lasso",
          newselection: { line: { color: themeColour(root, "text") } },
        };
        await Plotly.newPlot(plot, traces, layout, { displayModeBar: false, doubleClick: "reset", showTips: false });
        plot.on(byTouch() ? "plotly_click" : "plotly_hover", ({ points: [point], event }) => {
          if (!Number.isInteger(point.customdata)) return;
          tip.show(describe(point.customdata), { left: event.clientX, top: event.clientY });
          for (const each of panels) each.mark(point.customdata);
        });
        plot.on("plotly_unhover", () => {
          if (byTouch()) return;
          tip.hide();
          for (const each of panels) each.mark(null);
        });
        plot.on("plotly_selected", (event) => {
          const chosen = event?.lassoPoints && event.points.map((point) => point.customdata).filter(Number.isInteger);
          if (chosen) choose(chosen.length ? chosen : null, panel);
          if (chosen && byTouch()) setLooping(false);
        });
        plot.on("plotly_doubleclick", () => choose(null));
        plot.on("plotly_deselect", () => choose(null));
        if (!plot.isConnected) return;
        if (linked) panel.select(new Set(linked), false);
        stop = onResize(stage, resize);
        plot.dataset.ready = "true";
      },
      destroy() {
        stop?.();
        Plotly.purge(plot);
      },
    };
    return panel;
  }

  select(linked);
  for (const panel of panels) panel.start();
  return { destroy: () => panels.forEach((panel) => panel.destroy()) };
}
