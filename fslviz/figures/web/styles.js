// A row of sample pictures for each found style.

import { el, range, tile, tooltip } from "./common.js";

export function draw(root, /** @type {Styles} */ data) {
  const row = ({ name, about, first, count }) =>
    el(
      ".fv-style",
      {},
      el("", {}, el("b", {}, name), el(".fv-faint", {}, about)),
      el(
        ".fv-samples",
        {},
        range(count).map((index) => tile(data, first + index, "var(--fv-line)")),
      ),
    );
  root.append(el(".fv-lead", {}, data.lead), ...data.groups.map(row));
  tooltip(root, (index) => data.images[index].name);
}
