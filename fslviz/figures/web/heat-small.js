// A small heat map inside another figure. A click on it opens the closer look.

import { el, setChildren, signed } from "./common.js";
import { mapOf, paintHeat, termsOf, usualChoice } from "./heat-maps.js";

export const swatch = (side, text) => el(`span.fv-heat-key.fv-heat-${side}`, {}, text);

/** A picture in its own shape, under a canvas. */
export function overlaid(src, /** @type {number[]} */ [height, width]) {
  const canvas = el("canvas");
  const style = { "--shape": width / height };
  return { canvas, node: el("span.fv-overlaid", { style }, el("img", { src, alt: "", draggable: "false" }), canvas) };
}

/**
 * `choose` gives the two classes from the heat, and may change. Call `show` again when it does.
 * @param {{decision?: number, choose?: (heat: Heat) => HeatChoice, loaded?: (heat: Heat) => void}} options
 */
export function smallHeat(/** @type {Pictures} */ data, index, /** @type {Host} */ host, options = {}) {
  const { row, truth } = data.images[index];
  const { decision = 0, choose = (heat) => usualChoice(heat, truth) } = options;
  const [status, caption] = [
    el(".fv-heat-status.fv-faint", { role: "status" }, "Making the heat map…"),
    el(".fv-faint"),
  ];
  const node = el(".fv-small-heat", {}, status);
  let [heat, picture] = [null, null];

  function show() {
    if (!heat) return;
    const choice = choose(heat);
    const [label, against] = [choice.label, choice.against].map((way) => heat.classes[way]?.name ?? "the others");
    paintHeat(picture.canvas, heat.shape, mapOf(heat, choice));
    picture.node.opens = { decision, choice };
    setChildren(
      caption,
      swatch("for", choice.neighbour ? "like the neighbour" : `for ${label}`),
      swatch("against", choice.neighbour ? "unlike it" : `for ${against}`),
      el("span", {}, choice.neighbour ? "vote " : "difference ", el("b", {}, signed(termsOf(heat, choice).score))),
    );
  }

  // The node is put on the page first, or the source would think that nobody waits.
  Promise.resolve()
    .then(() => host.heat.heat(row, decision, status))
    .then((found) => {
      [heat, picture] = [found, overlaid(found.src, found.shape)];
      Object.assign(picture.node, { pictures: data, tabIndex: 0, title: "Look closer" }).dataset.look = index;
      setChildren(node, picture.node, caption);
      show();
      options.loaded?.(heat);
    })
    .catch((error) => setChildren(status, error.message));
  return { node, show };
}
