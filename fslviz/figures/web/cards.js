// A card for a classified picture, and its tooltip.

import { className, el, imageCard, percent, tile, tooltip } from "./common.js";

export const NO_CLASS = { name: "none of these", colour: "#8A8F98" };
export const verdictOf = (/** @type {Gallery} */ data, index) =>
  data.cards[index].aside ? NO_CLASS : data.classes[data.cards[index].likeliest[0][0]];

export function answerCard(/** @type {Gallery} */ data, index, tag = "div") {
  const { likeliest, belongs, aside, sure, byPerson } = data.cards[index];
  const [kind, [[first], [second, ofSecond]]] = [verdictOf(data, index), likeliest];
  const rival = aside
    ? data.classes[first].name
    : 1 - (belongs ?? 1) > (belongs ?? 1) * ofSecond
      ? "none"
      : data.classes[second].name;
  return el(
    `${tag}.fv-answer.fv-panel`,
    { style: { "--c": kind.colour, "--share": percent(sure) } },
    tile(data, index, kind.colour),
    el("b", {}, kind.name),
    el("i"),
    el(".fv-faint", {}, byPerson ? "your answer" : [percent(sure), sure < data.doubtfulBelow && `, or ${rival}`]),
  );
}

export function answerTooltip(root, /** @type {Gallery} */ data) {
  tooltip(root, (index) => {
    const card = data.cards[index];
    if (!card || card.byPerson) return imageCard(data, index);
    return imageCard(
      data,
      index,
      card.belongs !== null && `Of any class: ${percent(card.belongs)}. If so:`,
      card.likeliest.map(([way, share]) => el("", {}, className(data.classes[way]), ` ${percent(share)}`)),
    );
  });
}
