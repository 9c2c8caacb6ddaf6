// The tab with the heat maps of the current step.

import { el, signed, tile } from "./common.js";
import { smallHeat } from "./heat-small.js";

export function stepHeat(/** @type {Player} */ data, /** @type {Step} */ step, /** @type {Host} */ host) {
  const [about, neighbour] = [el(".fv-faint"), el("")];
  function loaded(/** @type {Heat} */ heat) {
    about.textContent = heat.about;
    if (!heat.neighbour) return neighbour.append(el(".fv-faint", {}, "No neighbour votes for this label."));
    const other = data.images.findIndex(({ row }) => row === heat.neighbour.row);
    const choose = () => ({ label: step.label, against: null, setting: 0, neighbour: true });
    neighbour.append(
      el(".fv-heading", {}, "The neighbour whose vote counted most"),
      el(
        ".fv-step-heat",
        {},
        el(".fv-vote", {}, tile(data, other, data.classes[step.label].colour), signed(heat.neighbour.vote)),
        smallHeat(data, step.variable, host, { choose }).node,
      ),
    );
  }
  return [
    el(".fv-heading", {}, "The centroid factors"),
    el(".fv-step-heat", {}, smallHeat(data, step.variable, host, { loaded }).node),
    neighbour,
    about,
  ];
}
