// Remedies, the best first: each with its gain, what it assumes, and how to run it.

import { el, percent, signed } from "./common.js";

export function draw(root, /** @type {Remedies} */ data, /** @type {Host} */ host) {
  const widest = Math.max(1, ...data.rows.map(({ gain }) => gain));
  const how = ({ command, python }) =>
    el(
      "details",
      {},
      el("summary", {}, command ? "As a command, and in Python" : "In Python"),
      command && el("pre", {}, command),
      el("pre", {}, python),
    );
  const action = (row, label, kind) =>
    host.report &&
    row.applies &&
    el(
      `button.fv-button${kind}`,
      { "aria-label": `${label}: ${row.name}`, onclick: () => host.report({ pick: row.name }) },
      label,
    );
  const words = (row) => el(".fv-about", {}, el("b", {}, row.name), el(".fv-faint", {}, row.about), how(row));
  const measured = (row, place) =>
    el(
      ".fv-remedy.fv-panel",
      {},
      el(
        ".fv-gain",
        {},
        el("", {}, el("b", {}, signed(row.gain, 1)), el("span.fv-faint", {}, ` ± ${row.ci95.toFixed(1)}`)),
        el("i", { style: { "--share": percent(Math.max(0, row.gain) / widest) } }),
        el(".fv-faint", {}, `to ${row.accuracy.toFixed(1)}%`),
        row.wider !== null && el(".fv-faint", {}, `± ${row.wider.toFixed(1)} on new pictures`),
      ),
      words(row),
      action(row, "Apply", place ? "" : ".fv-primary"),
    );
  const offered = (row) =>
    el(
      ".fv-remedy.fv-offer.fv-panel",
      {},
      el(".fv-gain.fv-faint", {}, "not measured"),
      words(row),
      action(row, "Start", ""),
    );
  root.append(el(".fv-lead", {}, data.lead), ...data.rows.map(measured), ...data.offers.map(offered));
}
