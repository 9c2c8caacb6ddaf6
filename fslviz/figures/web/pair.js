// The heat maps of a query, before and after a change. Both sides set the same two classes against each other.

import { el, setChildren } from "./common.js";
import { smallHeat } from "./heat-small.js";

/** `labels` has each side's class for the image. The map is for its true class, against the wrong one. */
export function heatPair(/** @type {Pictures} */ data, index, labels, /** @type {Host} */ host) {
  const { truth } = data.images[index];
  const against = labels.find((label) => label !== truth) ?? null;
  const side = (title, decision) => {
    const choose = (heat) => ({ label: truth, against, setting: heat.setting });
    const verdict = `${title}: ${labels[decision] === truth ? "✓" : "✗"} ${data.classes[labels[decision]].name}`;
    return el("", {}, el("", {}, verdict), smallHeat(data, index, host, { decision, choose }).node);
  };
  return el(".fv-heat-pair.fv-panel", {}, ["Before", "After"].map(side));
}

export function draw(root, /** @type {Pair} */ data, /** @type {Host} */ host) {
  setChildren(root, el(".fv-lead", {}, data.lead), heatPair(data, 0, data.labels, host));
}
