// Before beside after: the support of each, and the queries that it gets wrong.

import {
  className,
  el,
  fill,
  imageCard,
  isMistake,
  judgedTile,
  mistakeKey,
  percent,
  range,
  tile,
  tooltip,
} from "./common.js";
import { heatPair } from "./pair.js";

export function draw(root, /** @type {Compare} */ data, /** @type {Host} */ host) {
  const { classes, images, sides } = data;
  const queries = range(sides[0].labels.length);
  const wrongIn = (side) => queries.filter((query) => isMistake(data, query, side.labels[query]));
  const differs = sides[0].labels.join() !== sides[1].labels.join();
  const byClass = (a, b) => images[a].truth - images[b].truth;

  function panel(side, place) {
    const [other, wrong] = [sides[1 - place], wrongIn(side)];
    const alsoWrong = new Set(wrongIn(other));
    const support = (index) =>
      fill(tile(data, index, classes[images[index].truth].colour), { "data-differs": !other.support.includes(index) });
    const mistake = (query) =>
      fill(judgedTile(data, query, side.labels[query]), { "data-both": differs && alsoWrong.has(query) });
    return el(
      ".fv-side.fv-panel",
      { "data-side": side.title },
      el(
        ".fv-side-title",
        {},
        el("b", {}, side.title),
        el("span.fv-faint", {}, side.note),
        el("b", {}, percent(1 - wrong.length / queries.length)),
      ),
      el(".fv-heading", {}, "Support"),
      el(".fv-wrapped.fv-large", {}, side.support.map(support)),
      el(".fv-heading", {}, `${wrong.length} of ${queries.length} wrong`),
      el(".fv-wrapped", {}, wrong.sort(byClass).map(mistake)),
    );
  }
  const legend = el(
    ".fv-legend",
    {},
    classes.map((kind) => el("span", {}, className(kind))),
    mistakeKey(),
    el("span", {}, "A ring marks changed support.", differs && " Faded ones are wrong on both sides."),
  );
  root.append(el(".fv-lead", {}, data.lead), el(".fv-sides", {}, sides.map(panel)), legend);
  const changed = queries.find((query) => wrongIn(sides[0]).includes(query) !== wrongIn(sides[1]).includes(query));
  if (changed !== undefined && host.heat.offered(images[changed].row)) {
    const labels = sides.map((side) => side.labels[changed]);
    root.append(heatPair(data, changed, labels, host));
  }
  tooltip(root, (index) =>
    imageCard(
      data,
      index,
      index < queries.length
        ? sides.map((side) => `${side.title}: ${classes[side.labels[index]].name}`)
        : "support image",
    ),
  );
}
