// A table with shaded cells. A cell with a `pick` is a button in the app.

import { arrowKeysAmong, el, percent, term, tooltip } from "./common.js";

export function draw(root, /** @type {Grid} */ data, /** @type {Host} */ host) {
  const cell = ({ text, shade, tip, bad, chosen, pick, words }) =>
    el(
      words ? "td.fv-words" : "td",
      {
        "data-tip": tip,
        "data-chosen": chosen,
        style: { "--shade": percent(0.55 * shade), "--c": bad ? "var(--fv-bad)" : "var(--fv-accent)" },
      },
      pick && host.report ? el("button", { "aria-label": tip, onclick: () => host.report({ pick }) }, text) : text,
    );
  const heading = ([title, meaning]) =>
    el("th", { scope: "col" }, el("span", {}, meaning ? term(title, meaning) : title));
  const table = el(
    data.dense ? "table.fv-grid-table.fv-dense" : "table.fv-grid-table",
    {},
    el("tr", {}, el("th.fv-faint", {}, data.corner), data.columns.map(heading)),
    data.rows.map(([title, cells]) => el("tr", {}, el("th", { scope: "row" }, title), cells.map(cell))),
  );
  root.append(el(".fv-lead", {}, data.lead), el(".fv-scrolls", {}, table));
  arrowKeysAmong([...table.querySelectorAll("button")]);
  tooltip(root);
}
