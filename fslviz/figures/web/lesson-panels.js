// The pictures of a lesson. Before the reveal, none of them shows an answer.

import {
  className,
  domainName,
  el,
  errorMark,
  isNarrow,
  percent,
  range,
  setChildren,
  sum,
  svg,
  truthDot,
} from "./common.js";
import { mapOf, paintHeat } from "./heat-maps.js";
import { overlaid, swatch } from "./heat-small.js";

const wayOf = (panel, /** @type {Lesson} */ data, row) => panel.classes.indexOf(data.images[row].class);

function picture(/** @type {Lesson} */ data, row, { colour = null, focus = false, mark = null, alt = "query" } = {}) {
  const style = colour ? { "--c": colour } : {};
  return el(
    focus ? "span.fv-tile.fv-focus" : "span.fv-tile",
    { "data-image": row, style },
    el("img", { src: data.images[row].src, alt }),
    mark,
  );
}

function judged(/** @type {LessonPanel} */ panel, { data, revealed }, query) {
  const row = panel.queries[query];
  const [label, truth] = [panel.labels[query], wayOf(panel, data, row)];
  if (!revealed || label === null) return picture(data, row);
  const mark = label !== truth && [errorMark(), truthDot(panel.styles[truth])];
  return picture(data, row, {
    alt: panel.styles[truth].name,
    colour: panel.styles[label].colour,
    focus: query === panel.focus,
    mark,
  });
}

function supportOf(/** @type {LessonPanel} */ panel, /** @type {Lesson} */ data, way) {
  const { name, colour } = panel.styles[way];
  const tiles = panel.support[way].map((row) => picture(data, row, { colour, alt: name }));
  return el(
    ".fv-examples",
    { style: { "--c": colour }, "data-many": tiles.length > 1 },
    el(".fv-pile", {}, tiles),
    el("b", { title: name }, name),
  );
}

/** The largest `--size` at which nothing overflows. */
function shrinkToFit(node, most) {
  for (let size = most; size >= 20; size -= 2) {
    node.style.setProperty("--size", `${size}px`);
    if (node.scrollHeight <= node.clientHeight + 1) break;
  }
}

export const PANELS = {
  board(stage, /** @type {LessonPanel} */ panel, view) {
    const queries = range(panel.queries.length);
    const within = (way) => queries.filter((query) => (view.revealed ? panel.labels[query] : null) === way);
    const tiles = (way) => within(way).map((query) => judged(panel, view, query));
    const board = el(
      ".fv-sorting",
      { style: { "--ways": panel.classes.length } },
      panel.styles.map((_, way) => supportOf(panel, view.data, way)),
      panel.styles.map(({ colour }, way) => el(".fv-pile.fv-sorted", { style: { "--c": colour } }, tiles(way))),
      within(null).length > 0 && el(".fv-pile.fv-waiting", {}, tiles(null)),
    );
    setChildren(stage, board);
    shrinkToFit(
      board,
      isNarrow(stage)
        ? Math.floor((stage.clientWidth / panel.classes.length - 10) / 2)
        : Math.round(stage.clientWidth / 18),
    );
  },

  table(stage, /** @type {LessonPanel} */ panel, view) {
    const { data, revealed, own, pick } = view;
    const cell = (query, way) => {
      const { name, colour } = panel.styles[way];
      const attributes = {
        style: { "--c": colour },
        "data-cell": `${query}.${way}`,
        "data-chosen": revealed ? panel.labels[query] === way : own[query] === way,
      };
      if (!revealed)
        return el(
          "button.fv-cell",
          {
            ...attributes,
            "aria-label": `Query ${query + 1} is ${name}`,
            "aria-pressed": String(own[query] === way),
            onclick: () => pick(query, way),
          },
          own[query] === way ? name : "",
        );
      const yours =
        own[query] === way &&
        el("span.fv-faint", {}, way === wayOf(panel, data, panel.queries[query]) ? "you ✓" : "you ✗");
      return el(".fv-cell", attributes, panel.distances[query][way].toFixed(2), yours);
    };
    const table = el(
      ".fv-distances",
      { style: { "--ways": panel.classes.length } },
      el(".fv-faint", {}, revealed ? "d²" : "query"),
      panel.styles.map((_, way) => supportOf(panel, data, way)),
      panel.queries.map((_, query) => [judged(panel, view, query), panel.styles.map((_, way) => cell(query, way))]),
    );
    setChildren(stage, table);
    shrinkToFit(table, isNarrow(stage) ? 46 : 80);
  },

  duel(stage, /** @type {LessonPanel} */ panel, view) {
    const { data, revealed } = view;
    const styleOf = (row) => el(".fv-faint", {}, domainName(data.domains[data.images[row].domain]));
    const side = (way) =>
      el(
        ".fv-side",
        {},
        supportOf(panel, data, way),
        styleOf(panel.support[way][0]),
        el(".fv-faint", {}, panel.anchored ? "+ knowledge" : "\u00a0"),
      );
    const gap = (way) =>
      el(
        ".fv-gap",
        { style: { "--c": panel.styles[way].colour }, "data-chosen": revealed && panel.labels[0] === way },
        revealed ? `d² = ${panel.distances[0][way].toFixed(2)}` : "?",
        el(".fv-faint", {}, revealed && panel.labels[0] === way ? "nearer" : "\u00a0"),
      );
    const query = el(
      ".fv-side",
      {},
      el(".fv-examples", {}, judged(panel, view, 0), el("b", {}, "query")),
      styleOf(panel.queries[0]),
      el(".fv-faint", {}, "\u00a0"),
    );
    setChildren(
      stage,
      el(
        ".fv-duel",
        { style: { "--size": `${Math.round(stage.clientWidth / 5.2)}px` } },
        side(0),
        gap(0),
        query,
        gap(1),
        side(1),
      ),
    );
  },

  heat(stage, /** @type {LessonPanel} */ panel, view) {
    const { data, revealed } = view;
    // The second class's colour is amber and the first one's is blue, as the map's two colours are.
    function query(place) {
      const [row, label, decision] = [panel.queries[place], panel.labels[place], panel.decisions[place]];
      const [heat, choice] = [data.heat[row][decision], { label: 1, against: 0, setting: 0 }];
      const { node, canvas } = overlaid(heat.src, heat.shape);
      if (!revealed) return el("", {}, node, el(".fv-faint", {}, "query"));
      paintHeat(canvas, heat.shape, mapOf(heat, choice));
      Object.assign(node, { opens: { decision, choice }, tabIndex: 0, title: "Look closer" }).dataset.look =
        String(row);
      node.classList.toggle("fv-focus", place === panel.focus);
      const mark = label === wayOf(panel, data, row) ? "✓" : errorMark();
      return el("", {}, node, el("", {}, mark, ` ${panel.styles[label].name}, ${percent(panel.sure[place])}`));
    }
    const side = (way) =>
      el(
        "",
        {},
        supportOf(panel, data, way),
        range(panel.queries.length)
          .filter((place) => wayOf(panel, data, panel.queries[place]) === way)
          .map(query),
      );
    const keys = ["against", "for"].map((key, way) => swatch(key, `speaks for ${panel.styles[way].name}`));
    const sides = el(".fv-heat-sides", {}, side(0), side(1), revealed && el(".fv-legend", {}, keys));
    setChildren(stage, sides);
    shrinkToFit(sides, isNarrow(stage) ? 64 : Math.round(stage.clientWidth / 7.2));
  },

  groups(stage, /** @type {LessonPanel} */ panel, view) {
    const { data, revealed } = view;
    const framed = (row) => {
      const { name: alt, colour } = panel.styles[wayOf(panel, data, row)];
      return picture(data, row, { alt, colour });
    };
    const group = ({ name, images }) =>
      el("", {}, el(".fv-faint", {}, revealed ? name : name.split(":")[0]), el(".fv-pile", {}, images.map(framed)));
    const legend = el(
      ".fv-legend",
      {},
      panel.styles.map((kind) => el("span", {}, className(kind))),
    );
    const groups = el(".fv-found", {}, panel.groups.map(group), legend);
    setChildren(stage, groups);
    shrinkToFit(groups, isNarrow(stage) ? 38 : 60);
  },

  map(stage, /** @type {LessonPanel} */ panel, view) {
    const { data } = view;
    stage.replaceChildren(el(".fv-atlas"));
    const [width, height, size] = [
      stage.clientWidth,
      stage.clientHeight,
      Math.max(22, Math.round(stage.clientWidth / 24)),
    ];
    const spans = [0, 1]
      .map((axis) => panel.points.map((point) => point[axis]))
      .map((values) => [Math.min(...values), Math.max(...values)]);
    // One scale for both axes, or the gaps would be misdrawn.
    const scale = Math.min(...spans.map(([low, high], axis) => ([width, height][axis] - 2 * size) / (high - low)));
    const places = panel.points.map((point) =>
      point.map((value, axis) => [width, height][axis] / 2 + scale * (value - sum(spans[axis]) / 2)),
    );
    const ways = panel.queries.map((row) => wayOf(panel, data, row));
    const centres = panel.styles
      .map((_, way) => places.filter((_, image) => ways[image] === way))
      .map((own) => [0, 1].map((axis) => sum(own.map((place) => place[axis])) / own.length));
    const at = (/** @type {number[]} */ [left, top], node) =>
      el(".fv-placed", { style: { left: `${left}px`, top: `${top}px` } }, node);
    const ends = panel.gaps.map(([a, b]) => ({
      x1: centres[a][0],
      y1: centres[a][1],
      x2: centres[b][0],
      y2: centres[b][1],
    }));
    const lines = ends.map((each, order) => [
      svg("line.fv-halo", each),
      svg("line", { ...each, "stroke-dasharray": order ? "6 5" : null }),
    ]);
    const dots = centres.map(([cx, cy], way) => svg("circle", { cx, cy, r: 7, fill: panel.styles[way].colour }));
    setChildren(
      stage,
      el(
        ".fv-atlas",
        { style: { "--size": `${size}px` } },
        panel.queries.map((row, image) =>
          at(
            places[image],
            picture(data, row, { colour: panel.styles[ways[image]].colour, alt: panel.styles[ways[image]].name }),
          ),
        ),
        svg("svg", { width, height }, lines, dots),
        centres.map((centre, way) => at([centre[0], centre[1] - 22], el("b.fv-tag", {}, className(panel.styles[way])))),
      ),
    );
  },
};
