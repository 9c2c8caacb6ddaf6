// Arithmetic and colours of heat maps. Python sends a map for each class, and this only mixes and subtracts them.

import { range, sum } from "./common.js";

// Orange and blue stay apart for colour-blind readers. figures/static/heat.py has the same scale.
const [FOR, AGAINST, MOST_OPAQUE] = [[230, 97, 1], [33, 102, 172], 0.72];
const decoded = new WeakMap();

function bytesOf(holder, text) {
  if (!decoded.has(holder))
    decoded.set(
      holder,
      Int8Array.from(atob(text), (each) => each.charCodeAt(0)),
    );
  return decoded.get(holder);
}

/** Weights by class: one for `label`, less one for `against`, or if that is null, less the mean of the others. */
const contrast = (ways, { label, against }) =>
  range(ways).map((way) => (way === label ? 1 : against === null ? -1 / (ways - 1) : -Number(way === against)));

/** The weight of each row of the maps in a `Choice`. The neighbour's row comes last. */
function rowWeights(/** @type {Heat} */ heat, /** @type {HeatChoice} */ choice) {
  if (choice.neighbour) return heat.scales.map((_, row) => Number(row === heat.scales.length - 1));
  return heat.mixes[choice.setting].flatMap((mix) => contrast(heat.classes.length, choice).map((each) => mix * each));
}

const dot = (weights, values) => sum(weights.map((weight, place) => weight * values[place]));

export function mapOf(/** @type {Heat} */ heat, /** @type {HeatChoice} */ choice) {
  const [bytes, values] = [bytesOf(heat, heat.maps), new Float32Array(heat.shape[0] * heat.shape[1])];
  rowWeights(heat, choice).forEach((weight, row) => {
    const scale = (weight * heat.scales[row]) / 127;
    for (let cell = 0; scale && cell < values.length; cell++) values[cell] += scale * bytes[row * values.length + cell];
  });
  return values;
}

/** The score, and its terms. A term is null if the method has no such vectors. */
export function termsOf(/** @type {Heat} */ heat, /** @type {HeatChoice} */ choice) {
  const weights = rowWeights(heat, choice);
  const score = choice.neighbour
    ? heat.neighbour.vote
    : dot(contrast(heat.classes.length, choice), heat.scores[choice.setting]);
  const [patches, whole] = [heat.exact, heat.unsplit].map((sums) => sums && dot(weights, sums));
  return { score, patches, whole, rest: score - patches - whole };
}

/** The class given against the true one, or if that is the same or unknown, against the next likeliest. */
export function usualChoice(/** @type {Heat} */ heat, truth, setting = heat.setting) {
  const [label, scores] = [heat.labels[setting], heat.scores[setting]];
  const others = range(scores.length).filter((way) => way !== label);
  const against = others.includes(truth) ? truth : others.sort((a, b) => scores[b] - scores[a])[0];
  return { label, against, setting };
}

function paint(canvas, /** @type {number[]} */ [height, width], colourOf) {
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  const pixels = context.createImageData(width, height);
  for (let cell = 0; cell < width * height; cell++) pixels.data.set(colourOf(cell), 4 * cell);
  context.putImageData(pixels, 0, 0);
}

/** Weak evidence is transparent, so that the picture shows through. */
export function paintHeat(canvas, shape, values) {
  canvas.classList.add("fv-heat");
  const top = values.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-12);
  paint(canvas, shape, (cell) => [
    ...(values[cell] > 0 ? FOR : AGAINST),
    (255 * MOST_OPAQUE * Math.abs(values[cell])) / top,
  ]);
}

/** Darken an example, except where it is like the query's place at these shares of its width and height. */
export function paintMatches(canvas, /** @type {Places} */ query, /** @type {Places} */ example, [across, down]) {
  const [height, width, depth] = query.shape;
  const start = depth * (Math.floor(down * height) * width + Math.floor(across * width));
  const [own, theirs] = [
    bytesOf(query, query.vectors).subarray(start, start + depth),
    bytesOf(example, example.vectors),
  ];
  paint(canvas, example.shape, (cell) => {
    const cosine = own.reduce((total, value, axis) => total + value * theirs[cell * depth + axis], 0) / 127 ** 2;
    return [0, 0, 0, 190 * (1 - Math.max(0, Math.min(1, (cosine - 0.3) / 0.4)))];
  });
}
