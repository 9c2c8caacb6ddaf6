// A picture that can be zoomed and panned with the mouse, the keys and the fingers.

import { el, fill, onResize } from "./common.js";

const [STEP, PAN, LARGEST_PIXEL, SHARP_FROM] = [1.5, 60, 32, 4];

/** `onPoint` gets the place under the pointer as shares of the picture's width and height, or null. */
export function zoomStage(onPoint) {
  const image = el("img", { alt: "The picture", draggable: "false", onload: () => place() });
  const layer = el(".fv-zoomed", {}, image);
  const about = "The picture. The keys + and − zoom, the arrows pan, and 0 shows all of it.";
  const node = el(".fv-zoom", { tabindex: 0, role: "application", "aria-label": about }, layer);
  const view = { zoom: 1, x: 0, y: 0 }; // x and y move the picture's middle from the stage's
  const pointers = new Map();

  function place() {
    const [width, height] = [image.naturalWidth || 1, image.naturalHeight || 1];
    const fit = Math.min(node.clientWidth / width, node.clientHeight / height) || 1;
    view.zoom = Math.max(1, Math.min(view.zoom, Math.max(STEP ** 3, LARGEST_PIXEL / fit)));
    const [wide, tall] = [width * fit * view.zoom, height * fit * view.zoom];
    const bounded = (value, spare) => Math.max(-Math.max(0, spare) / 2, Math.min(Math.max(0, spare) / 2, value));
    [view.x, view.y] = [bounded(view.x, wide - node.clientWidth), bounded(view.y, tall - node.clientHeight)];
    const [left, top] = [view.x + (node.clientWidth - wide) / 2, view.y + (node.clientHeight - tall) / 2];
    Object.assign(layer.style, { width: `${wide}px`, height: `${tall}px`, left: `${left}px`, top: `${top}px` });
    image.style.imageRendering = view.zoom > 1 && fit * view.zoom >= SHARP_FROM ? "pixelated" : "";
    node.dataset.zoom = view.zoom.toFixed(2);
  }

  /** The point at `clientX`, `clientY` stays where it is. */
  function zoomBy(factor, at = null) {
    const [box, before] = [node.getBoundingClientRect(), { ...view }];
    const [x, y] = at ? [at.clientX - box.left - box.width / 2, at.clientY - box.top - box.height / 2] : [0, 0];
    view.zoom *= factor;
    place();
    const ratio = view.zoom / before.zoom;
    Object.assign(view, { x: x + (before.x - x) * ratio, y: y + (before.y - y) * ratio });
    place();
  }

  function panBy(across, down) {
    Object.assign(view, { x: view.x + across, y: view.y + down });
    place();
  }

  function point({ clientX, clientY }) {
    const box = layer.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    onPoint(shares.every((share) => share >= 0 && share < 1) ? shares : null);
  }

  function onpointermove(event) {
    const last = pointers.get(event.pointerId);
    const other = [...pointers.values()].find((each) => each !== last);
    if (last && other) {
      const gap = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
      zoomBy(gap(event) / gap(last), other);
    } else if (last) panBy(event.clientX - last.clientX, event.clientY - last.clientY);
    if (last) pointers.set(event.pointerId, event);
    point(event);
  }

  const actions = {
    "+": () => zoomBy(STEP),
    "=": () => zoomBy(STEP),
    "-": () => zoomBy(1 / STEP),
    0: () => zoomBy(0),
    ArrowLeft: () => panBy(PAN, 0),
    ArrowRight: () => panBy(-PAN, 0),
    ArrowUp: () => panBy(0, PAN),
    ArrowDown: () => panBy(0, -PAN),
  };
  const release = ({ pointerId }) => pointers.delete(pointerId);
  fill(node, {
    onpointerdown(event) {
      pointers.set(event.pointerId, event);
      node.setPointerCapture(event.pointerId);
      point(event);
    },
    onpointermove,
    onpointerup: release,
    onpointercancel: release,
    onpointerleave: ({ pointerType }) => pointerType === "touch" || onPoint(null),
    ondblclick: (event) => zoomBy(view.zoom > 1 ? 0 : STEP ** 3, event),
    onwheel(event) {
      event.preventDefault();
      zoomBy(STEP ** (-Math.sign(event.deltaY) * Math.min(1, Math.abs(event.deltaY) / 100 + 0.1)), event);
    },
    onkeydown(event) {
      if (!actions[event.key] || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      actions[event.key]();
      const box = node.getBoundingClientRect(); // Without a pointer, the middle of the stage is pointed at.
      point({ clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 });
    },
  });
  const button = (text, label, key) => el("button.fv-button", { "aria-label": label, onclick: actions[key] }, text);
  const buttons = [button("−", "Zoom out", "-"), button("+", "Zoom in", "+"), button("Fit", "Show all of it", "0")];
  return { node, image, layer, buttons, destroy: onResize(node, place) };
}
