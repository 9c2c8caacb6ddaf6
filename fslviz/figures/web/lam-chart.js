import { el, fill, onResize, range, setChildren, svg, term } from "./common.js";

/** Accuracy against λ, for this episode and averaged over many. Dragging on it moves λ too. */
export function accuracyChart(title, accuracy, many, auto, pick) {
  const last = accuracy.length - 1;
  const own = accuracy.map((share) => 100 * share);
  const band = many ? [-1, 1].map((side) => many.mean.map((mean, at) => mean + side * many.interval[at])) : [];
  const values = [own, ...band].flat();
  const high = Math.min(100, 10 * Math.floor(Math.max(...values) / 10 + 1));
  const low = Math.max(0, Math.min(high - 20, 10 * Math.floor(Math.min(...values) / 10)));
  const margin = { left: 38, right: 12, top: 10, bottom: 22 };

  const plot = svg("svg", { role: "img", "aria-label": `${title} against λ` });
  const area = el(".fv-plot", {}, plot);
  const cursor = svg("line.fv-cursor");
  const dots = [svg("circle.fv-own", { r: 5 }), many && svg("circle.fv-many", { r: 5 })];
  const readings = [el("b"), el("b")];
  const best = many && many.mean.lastIndexOf(Math.max(...many.mean));
  const node = el(
    ".fv-chart.fv-panel",
    {},
    el(".fv-heading", {}, `${title} against `, el("span.fv-symbol", {}, "λ")),
    area,
    el(".fv-reading", {}, el("i.fv-own"), "this episode", readings[0]),
    many &&
      el(
        ".fv-reading",
        {},
        el("i.fv-many"),
        term(`mean of ${many.count} episodes`, "Drawn with the same settings. The band is a 95% interval."),
        readings[1],
      ),
    many &&
      el(
        ".fv-faint",
        {},
        `On average the best λ is ${(best / last).toFixed(2)}, ${(many.mean[best] - many.mean[last]).toFixed(1)} points above ProtoNet.`,
      ),
  );

  let [width, height, current] = [0, 0, 0];
  const x = (at) => margin.left + ((width - margin.left - margin.right) * at) / last;
  const y = (value) => margin.top + ((height - margin.top - margin.bottom) * (high - value)) / (high - low);
  const points = (series) => series.map((value, at) => `${x(at)},${y(value)}`);

  function redraw() {
    [width, height] = [area.clientWidth, area.clientHeight];
    const step = high - low > 50 ? 20 : high - low > 20 ? 10 : 5;
    const levels = range(Math.floor((high - low) / step) + 1).map((index) => high - index * step);
    setChildren(
      plot,
      levels.map((level) => [
        svg("line.fv-grid", { x1: x(0), x2: x(last), y1: y(level), y2: y(level) }),
        svg("text", { x: x(0) - 6, y: y(level) + 4, "text-anchor": "end" }, `${level}%`),
      ]),
      [0, 0.25, 0.5, 0.75, 1].map((lam) =>
        svg("text", { x: x(lam * last), y: height - 5, "text-anchor": "middle" }, String(lam)),
      ),
      many && svg("polygon.fv-many", { points: [...points(band[0]), ...points(band[1]).reverse()].join(" ") }),
      many && svg("polyline.fv-many", { points: points(many.mean).join(" ") }),
      svg("polyline.fv-own", { points: points(own).join(" ") }),
      auto !== null && [
        svg("line.fv-auto-mark", { x1: x(auto * last), x2: x(auto * last), y1: y(high), y2: y(low) }),
        svg(
          "text",
          { x: x(auto * last) + (auto < 0.5 ? 5 : -5), y: y(low) - 5, "text-anchor": auto < 0.5 ? "start" : "end" },
          `auto ${auto.toFixed(2)}`,
        ),
      ],
      cursor,
      dots,
    );
    show(current);
  }

  function show(at) {
    current = at;
    fill(cursor, { x1: x(at), x2: x(at), y1: y(high), y2: y(low) });
    fill(dots[0], { cx: x(at), cy: y(own[at]) });
    readings[0].textContent = `${own[at].toFixed(1)}%`;
    if (!many) return;
    fill(dots[1], { cx: x(at), cy: y(many.mean[at]) });
    readings[1].textContent = `${many.mean[at].toFixed(1)} ± ${many.interval[at].toFixed(1)}%`;
  }

  function drag(event) {
    if (event.type === "pointerdown") area.setPointerCapture(event.pointerId);
    if (!area.hasPointerCapture(event.pointerId)) return;
    pick(Math.round((last * (event.clientX - area.getBoundingClientRect().left - x(0))) / (x(last) - x(0))));
  }
  fill(area, { onpointerdown: drag, onpointermove: drag });
  return { node, show, destroy: onResize(area, redraw) };
}
