// Pictures with a caption each. In the app a click reports the picture's entry of data.picks.

import { arrowKeysAmong, el, imageCard, tile, tooltip } from "./common.js";

export function draw(root, /** @type {Strip} */ data, /** @type {Host} */ host) {
  const item = (caption, index) =>
    el(
      host.report && data.picks.length ? "button.fv-captioned" : ".fv-captioned",
      // By the second click of a double click, another picture may be in this place.
      { onclick: ({ detail }) => detail < 2 && data.picks.length && host.report?.({ pick: data.picks[index] }) },
      tile(data, index, "var(--fv-line)"),
      el("span", {}, data.classes[data.images[index].truth].name),
      el("span.fv-faint", {}, caption),
    );
  root.append(el(".fv-lead", {}, data.lead), el(".fv-captions", {}, data.captions.map(item)));
  arrowKeysAmong([...root.querySelectorAll("button")]);
  tooltip(root, (index) => imageCard(data, index));
}
