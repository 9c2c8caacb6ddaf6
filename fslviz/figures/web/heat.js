// A heat map as a figure of its own.

import { el } from "./common.js";
import { look } from "./look.js";

export function draw(root, /** @type {HeatFigure} */ data, /** @type {Host} */ host) {
  const [image] = data.images;
  const { setting } = data.heat[image.row][0];
  const view = look(image, host, { choice: { label: data.label, against: data.against, setting } });
  const truth = data.classes[image.truth];
  const lead = `What does ${data.heat[image.row][0].title} see in this picture${truth ? ` of the class “${truth.name}”` : ""}?`;
  root.append(el(".fv-screen", {}, el(".fv-lead", {}, lead), view.node));
  return view;
}
