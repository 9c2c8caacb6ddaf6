// Maps side by side. Hovering or lassoing in one marks the same images in the other.

import {
  arrowKeysAmong,
  byTouch,
  className,
  el,
  imageCard,
  plural,
  range,
  setChildren,
  term,
  tile,
  tooltip,
} from "./common.js";
import { GLOSSARY } from "./glossary.js";
import { mapPanel } from "./map-panel.js";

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
  function hover(index, at) {
    if (index === null) tip.hide();
    else tip.show(describe(index), at);
    for (const panel of panels) panel.mark(index);
  }
  const panels = data.panels.map((panel) =>
    mapPanel(data, panel, {
      colourOf: (image) => groupOf(image).colour,
      hover,
      choose,
      offer: (index, item) => host.offerLook(tile(data, index), item.getBoundingClientRect()),
    }),
  );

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
    data.prototype && el("span", {}, "★", term("knowledge prototype", GLOSSARY["knowledge prototype"])),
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

  function choose(indices) {
    host.link({ lasso: indices ? packed(indices, images.length) : "" });
    setLooping(false);
    select(indices);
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
    root.classList.toggle("fv-looping", on);
  }

  function select(indices) {
    for (const panel of panels) panel.select(indices && new Set(indices));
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

  select(linked);
  for (const panel of panels) panel.start();
  return { destroy: () => panels.forEach((panel) => panel.destroy()) };
}
