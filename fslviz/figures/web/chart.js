// Plotly figures side by side, in the page's colours.

import { byTouch, el, onResize, themeColour } from "./common.js";

export function draw(root, /** @type {Chart} */ data, /** @type {Host} */ host) {
  const plots = data.figures.map(() => el(".fv-plot-area"));
  const size = data.height ? { height: `${data.height}px` } : {};
  const panel = (plot, index) =>
    el(".fv-panel", { style: { ...size, "flex-grow": data.figures[index].grow ?? 1 } }, plot);
  root.append(el(".fv-lead", {}, data.lead), el(".fv-charts", {}, plots.map(panel)));
  const font = { color: themeColour(root, "muted"), family: getComputedStyle(root).fontFamily, size: 13 };
  const stops = [];
  data.figures.forEach(async ({ data: traces, layout }, index) => {
    const plot = plots[index];
    for (const axis of [layout.xaxis, layout.yaxis]) axis.gridcolor = themeColour(root, "line");
    await Plotly.newPlot(
      plot,
      traces,
      { ...layout, font, ...(byTouch() && { dragmode: false }) },
      { displayModeBar: false },
    );
    if (!plot.isConnected) return;
    plot.on(
      "plotly_click",
      ({ points: [{ customdata }] }) => Number.isInteger(customdata) && host.report?.({ pick: customdata }),
    );
    stops.push(onResize(plot.parentElement, () => plot.data && Plotly.Plots.resize(plot)));
    plot.dataset.ready = "true";
  });
  return {
    destroy() {
      for (const stop of stops) stop();
      for (const plot of plots) Plotly.purge(plot);
    },
  };
}
