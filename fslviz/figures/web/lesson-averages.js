// The average over many episodes, with the control's position marked. Everything is in percent.

import { className, el, range, svg } from "./common.js";

export const MOST_BUTTONS = 5; // A control with more positions is a slider.
const SERIES_COLOURS = ["var(--fv-accent)", "#12A5A5", "#C9A227"];
const seriesKey = (series) =>
  series.length > 1 &&
  el(
    ".fv-legend",
    {},
    series.map(({ name }, place) => el("span", {}, className({ name, colour: SERIES_COLOURS[place] }))),
  );
const withInterval = ({ values, intervals }, place) => `${values[place].toFixed(1)} ± ${intervals[place].toFixed(1)}`;

export const AVERAGES = {
  bars(/** @type {Lesson} */ { average: { series }, frames }, current) {
    const bar = (each, order, place) =>
      el(
        ".fv-measure",
        {},
        el(".fv-track", {}, el("", { style: { width: `${each.values[place]}%`, background: SERIES_COLOURS[order] } })),
        el("span", {}, withInterval(each, place)),
      );
    const group = ({ name, secret }, place) =>
      el(
        ".fv-group",
        { "data-current": place === current },
        el("", {}, name),
        secret && place !== current ? el(".fv-measure", {}, "?") : series.map((each, order) => bar(each, order, place)),
      );
    return [seriesKey(series), el(".fv-groups", {}, frames.map(group)), el(".fv-faint", {}, "± is a 95% interval.")];
  },

  lines(/** @type {Lesson} */ { average: { series, axis, first = 0 }, frames }, current) {
    const box = { left: 34, right: 268, top: 10, bottom: 236 };
    const positions = frames.map(({ name }) => Number(name));
    const low =
      10 *
      Math.floor(
        Math.min(...series.flatMap(({ values, intervals }) => values.map((value, place) => value - intervals[place]))) /
          10,
      );
    const x = (position) =>
      box.left + ((box.right - box.left) * (position - positions[0])) / (positions.at(-1) - positions[0]);
    const y = (value) => box.bottom - ((box.bottom - box.top) * (Math.min(100, value) - low)) / (100 - low);
    const path = ({ values, intervals }, side) =>
      values.map((value, place) => `${x(positions[place + first])},${y(value + side * intervals[place])}`);
    const ticks =
      positions.length > MOST_BUTTONS
        ? [0, (positions.length - 1) / 2, positions.length - 1].map((place) => positions[place])
        : positions;
    const now = current - first;
    const plot = svg(
      "svg.fv-curve",
      { viewBox: "0 0 280 276", role: "img", "aria-label": `accuracy against ${axis}` },
      range((100 - low) / 10 + 1)
        .map((step) => low + 10 * step)
        .map((level) => [
          svg("line.fv-level", { x1: box.left, x2: box.right, y1: y(level), y2: y(level) }),
          svg("text", { x: box.left - 5, y: y(level) + 4, "text-anchor": "end" }, String(level)),
        ]),
      ticks.map((tick) => svg("text", { x: x(tick), y: box.bottom + 17, "text-anchor": "middle" }, String(tick))),
      svg("text", { x: (box.left + box.right) / 2, y: box.bottom + 35, "text-anchor": "middle" }, axis),
      svg("line.fv-now", { x1: x(positions[current]), x2: x(positions[current]), y1: box.top, y2: box.bottom }),
      series.map((each, order) => [
        svg("polygon", {
          points: [...path(each, 1), ...path(each, -1).reverse()].join(" "),
          style: { fill: SERIES_COLOURS[order], opacity: 0.18 },
        }),
        svg("polyline", {
          points: path(each, 0).join(" "),
          style: { fill: "none", stroke: SERIES_COLOURS[order], "stroke-width": 2.2 },
        }),
        now >= 0 &&
          svg("circle", {
            cx: x(positions[current]),
            cy: y(each.values[now]),
            r: 4.5,
            style: { fill: SERIES_COLOURS[order] },
          }),
      ]),
    );
    const reading = (each, order) =>
      el(
        "",
        {},
        className({ name: each.name, colour: SERIES_COLOURS[order] }),
        now >= 0 && `: ${withInterval(each, now)}%`,
      );
    return [plot, series.map(reading), el(".fv-faint", {}, "± and the band are a 95% interval.")];
  },
};
