// A pad to draw on, or to put a photo on. Each finished stroke sends the picture. The tab keeps it for a reload.

import { el, fill } from "./common.js";
import { keepDrawing, keptDrawing, reportOf } from "./kept-drawing.js";

const SIDE = 224; // of the picture that is sent
const PEN = 0.035; // of the side
const LEAST_EXTENT = 0.5; // A doodle is enlarged to fill the picture, as the demo's are, but a dot is not.

function paint(canvas, strokes, photo, { left, top, extent } = { left: 0, top: 0, extent: 1 }) {
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", lineCap: "round", lineJoin: "round" });
  const scale = canvas.width / extent;
  context.fillRect(0, 0, canvas.width, canvas.height);
  if (photo) context.drawImage(photo, 0, 0, canvas.width, canvas.height);
  context.lineWidth = PEN * canvas.width;
  for (const stroke of strokes) {
    const points = [stroke[0], ...stroke].map(([x, y]) => `${(x - left) * scale} ${(y - top) * scale}`);
    context.stroke(new Path2D(`M${points.join("L")}l.01 0`));
  }
  return canvas;
}

function boxAround(strokes) {
  const [xs, ys] = [0, 1].map((axis) => strokes.flat().map((point) => point[axis]));
  const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
  const extent = 1.15 * Math.max(LEAST_EXTENT, ...[xs, ys].map((values) => Math.max(...values) - Math.min(...values)));
  return { left: middle(xs) - extent / 2, top: middle(ys) - extent / 2, extent };
}

/** Its central square, so that nothing large is ever sent. */
async function squareOf(file) {
  const [bitmap, canvas] = [await createImageBitmap(file), el("canvas", { width: SIDE, height: SIDE })];
  const side = Math.min(bitmap.width, bitmap.height);
  const context = Object.assign(paint(canvas, []).getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(bitmap, (bitmap.width - side) / 2, (bitmap.height - side) / 2, side, side, 0, 0, SIDE, SIDE);
  return canvas.toDataURL("image/jpeg", 0.9);
}

export function draw(root, /** @type {Pad} */ data, /** @type {Host} */ host) {
  const [kept, id] = [keptDrawing(data.removed), Math.random().toString(36).slice(2)];
  const state = kept?.key === data.key ? kept : { id, key: data.key, way: 0, support: false, strokes: [], photo: null };
  const canvas = el("canvas", { width: 2 * SIDE, height: 2 * SIDE, role: "img", "aria-label": "The drawing pad" });
  const fault = el(".fv-faint", { role: "alert" });
  let photo = null;

  async function change(changes) {
    Object.assign(state, changes);
    if (!state.photo) photo = null;
    else if (photo?.src !== state.photo) {
      photo = el("img", { src: state.photo });
      await photo.decode();
    }
    paint(canvas, state.strokes, photo);
    roles.forEach((button, place) => button.setAttribute("aria-pressed", String(state.support === Boolean(place))));
    // Merely showing a blank pad must leave another episode's drawing in place, as it does on the server.
    if (!changes && !photo && !state.strokes.length) return;
    const box = photo ? undefined : boxAround(state.strokes);
    const sent =
      (photo || state.strokes.length > 0) &&
      paint(el("canvas", { width: SIDE, height: SIDE }), state.strokes, photo, box);
    state.picture = sent ? sent.toDataURL() : null;
    keepDrawing(state);
    host.report(reportOf(state));
  }

  function follow(event) {
    if (event.type === "pointerdown") {
      canvas.setPointerCapture(event.pointerId);
      state.strokes.push([]);
    }
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const { left, top, width } = canvas.getBoundingClientRect();
    const inside = (pixels) => Math.round(1000 * Math.max(0, Math.min(1, pixels / width))) / 1000;
    state.strokes.at(-1).push([inside(event.clientX - left), inside(event.clientY - top)]);
    paint(canvas, state.strokes, photo);
  }
  fill(canvas, { onpointerdown: follow, onpointermove: follow, onlostpointercapture: () => change({}) });

  async function upload() {
    const square = await squareOf(file.files[0]).catch(() => null);
    fault.textContent = square ? "" : "This browser cannot read that file as a picture.";
    file.value = "";
    if (square) change({ photo: square, strokes: [] });
  }
  const file = el("input", { type: "file", accept: "image/*", hidden: "", onchange: upload });
  const button = (title, onclick) => el("button.fv-button", { onclick }, title);
  const roles = ["a query", "its support"].map((title, place) =>
    button(`As ${title}`, () => change({ support: Boolean(place) })),
  );
  const options = data.classes.map((kind, way) => el("option", { selected: way === state.way }, kind.name));
  const menu = el("select.fv-button", { onchange: () => change({ way: menu.selectedIndex }) }, options);
  const undo = () => change(state.strokes.length ? { strokes: state.strokes.slice(0, -1) } : { photo: null });
  fill(root, {}, [
    el("label.fv-row", {}, el("b", {}, "Draw"), menu),
    el(".fv-row", {}, roles),
    canvas,
    el(
      ".fv-row",
      {},
      button("Undo", undo),
      button("Clear", () => change({ strokes: [], photo: null })),
      button("Photo…", () => file.click()),
      file,
    ),
    fault,
  ]);
  change();
}
