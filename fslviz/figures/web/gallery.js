// Classified pictures, and then those of no class.

import { answerCard, answerTooltip, NO_CLASS } from "./cards.js";
import { arrowKeysAmong, className, el, fill, range } from "./common.js";

export function draw(root, /** @type {Gallery} */ data) {
  const group = (aside) =>
    range(data.cards.length)
      .filter((index) => data.cards[index].aside === aside)
      .map((index) => answerCard(data, index));
  const count = (kind, number) => el("span", {}, className(kind), el("b", {}, String(number)));
  const [inside, aside] = [group(false), group(true)];
  fill(root, {}, [
    el(".fv-lead", {}, data.lead),
    el(
      ".fv-legend",
      {},
      data.classes.map((kind, way) => count(kind, data.counts[way])),
      data.asideCount > 0 && count(NO_CLASS, data.asideCount),
    ),
    el(".fv-gallery", {}, inside),
    aside.length > 0 && [el(".fv-heading", {}, "None of these"), el(".fv-gallery", {}, aside)],
  ]);
  arrowKeysAmong([...root.querySelectorAll(".fv-tile")]);
  answerTooltip(root, data);
}
