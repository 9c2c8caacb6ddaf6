// A card for each wrong query, under buttons that filter them by chief cause.

import { domainName, el, imageCard, judgedTile, mistakeKey, percent, range, term, tile, tooltip } from "./common.js";
import { GLOSSARY } from "./glossary.js";
import { smallHeat } from "./heat-small.js";

const MAPPED = 3; // of the first cards. A click on any query shows its map too.

export function draw(root, /** @type {Causes} */ data, /** @type {Host} */ host) {
  const { classes, images } = data;
  const framed = (index) => tile(data, index, classes[images[index].truth].colour);
  const group = (title, tiles) => el(".fv-group", {}, el(".fv-faint", {}, title), el("", {}, tiles));
  const supportOf = (way) =>
    range(data.supports)
      .filter((index) => images[index].truth === way)
      .slice(0, 2)
      .map(framed);
  const lamText = (spans) =>
    spans.length
      ? `GPN is right for λ ${spans.map((span) => span.map((lam) => lam.toFixed(2)).join(" to ")).join(", ")}`
      : "GPN is wrong for every λ";

  const cards = data.cards.map(({ image, label, margin, neighbours, lams, causes }) =>
    el(
      ".fv-failure.fv-panel",
      { "data-cause": causes[0][0] },
      group(
        data.domains.length > 1 ? domainName(data.domains[images[image].domain]) : "query",
        judgedTile(data, image, label),
      ),
      group(["is ", el("b", {}, classes[images[image].truth].name)], supportOf(images[image].truth)),
      group(["taken for ", el("b", {}, classes[label].name)], supportOf(label)),
      group(
        "its neighbours",
        el(
          ".fv-near",
          {},
          neighbours.map((index) =>
            index < data.supports ? framed(index) : judgedTile(data, index, data.labels[index - data.supports]),
          ),
        ),
      ),
      el(
        "",
        {},
        causes.map(([name, sentence], place) =>
          el(
            place ? ".fv-faint" : "",
            {},
            el(
              "b",
              {},
              place ? "Also " : "",
              term(place ? name : name[0].toUpperCase() + name.slice(1), data.meanings[name]),
              ". ",
            ),
            sentence,
          ),
        ),
        margin !== null &&
          el(".fv-faint", {}, term("Margin", GLOSSARY.margin), ` ${percent(margin)}`, lams && ` · ${lamText(lams)}`),
      ),
    ),
  );
  const filters = data.counts.map(([cause, count]) =>
    el(
      "button.fv-button",
      { "aria-pressed": "false", "data-tip": data.meanings[cause], onclick: () => toggle(cause) },
      el("b", {}, String(count)),
      cause,
    ),
  );
  let chosen = data.counts.find(([cause]) => cause === data.state?.cause)?.[0] ?? "";
  function show() {
    data.counts.forEach(([cause], place) => filters[place].setAttribute("aria-pressed", String(cause === chosen)));
    for (const card of cards) card.hidden = Boolean(chosen) && card.dataset.cause !== chosen;
  }
  function toggle(cause) {
    chosen = cause === chosen ? "" : cause;
    host.link({ cause: chosen });
    show();
  }
  show();
  root.append(
    el(".fv-lead", {}, data.lead),
    el(
      ".fv-filters",
      {},
      filters,
      filters.length > 0 && el(".fv-legend", {}, "Found with the true labels.", mistakeKey()),
    ),
    worst(data, host),
    el(".fv-failures", {}, cards),
  );
  tooltip(root, (index) => imageCard(data, index, index < data.supports && "support image"));
}

function worst(/** @type {Causes} */ data, /** @type {Host} */ host) {
  const mapped = data.cards.slice(0, MAPPED).filter(({ image }) => host.heat.offered(data.images[image].row));
  if (!mapped.length) return el(".fv-faint", {}, data.noHeat);
  const maps = mapped.map(({ image }) => smallHeat(data, image, host).node);
  const heading = "Where the first mistakes below come from";
  return el(".fv-worst.fv-panel", {}, el(".fv-heading", {}, heading), el("", {}, maps));
}
