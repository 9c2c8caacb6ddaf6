// What every figure has around its own drawing: a layout for its width, the mark of an edited episode, a camera, and
// the closer look at its pictures.

import { closerLook } from "./closer.js";
import { el, onResize, setChildren } from "./common.js";
import { heatSource } from "./heat-source.js";
import { cameraButton } from "./snapshot.js";

const WIDTHS = { "fv-narrow": 640, "fv-compact": 900 };

/**
 * @param {(root: HTMLElement, data: any, host: Host) => View | void} draw The figure's own.
 * @param {HTMLElement} frame An empty `.fv` element.
 * @param {Partial<Pictures>} data
 * @param {Host} host
 */
export function mount(draw, frame, data, host) {
  // A new element each time, so that no listener outlives its figure.
  const root = el("");
  const mark =
    data.edited &&
    el(
      ".fv-edited",
      { role: "status" },
      el("b", {}, "Edited episode. "),
      "Its results are a what-if, not a measurement.",
    );
  setChildren(frame, mark, root);
  // Not container queries: in older browsers they make the tooltip's place relative to the figure.
  const stop = onResize(frame, () => {
    for (const [name, width] of Object.entries(WIDTHS)) frame.classList.toggle(name, frame.clientWidth < width);
  });
  const state = { ...data.state };
  const link = (values) => {
    Object.assign(state, values);
    host.link?.(values);
  };
  const own = { ...host, link, heat: heatSource(data, host) };
  const view = draw(root, data, own);
  closerLook(root, data, own);
  const fileName = () =>
    [
      "fslviz",
      host.name,
      ...["lam", "step", "frame"].flatMap((name) => (name in state ? [name, state[name]] : [])),
    ].join("-");
  if (!host.noCamera) root.append(cameraButton(root, fileName));
  return {
    state,
    fileName,
    refresh: () => view && view.refresh?.(),
    destroy() {
      stop();
      if (view) view.destroy();
    },
  };
}
