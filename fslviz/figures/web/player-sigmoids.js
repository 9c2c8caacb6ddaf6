// Each feature's fitted sigmoid, over the labelled cases that it has seen.

import { el, range, signed, svg, term } from "./common.js";

const SIGMOID = { width: 170, height: 52 };

/** [x, is a match] for every case among the labelled images. */
function evidenceFor(/** @type {Player} */ data, fit, backbone, labels) {
  if (fit.table === null) {
    const known = data.pairs.filter(([b, i, j]) => b === backbone && labels.has(i) && labels.has(j));
    return known.map(([, i, j, x]) => [x, labels.get(i) === labels.get(j)]);
  }
  const alone = (way, image) =>
    image < data.supports && labels.get(image) === way && data.tables[fit.table][backbone][way][image] === 1;
  return data.tables[fit.table][backbone].flatMap((row, way) =>
    row.flatMap((x, image) => (labels.has(image) && !alone(way, image) ? [[x, labels.get(image) === way]] : [])),
  );
}

export function sigmoids(/** @type {Player} */ data, position) {
  const step = data.steps[position - 1];
  const fits = data.fits[step.fit];
  if (!fits) return el(".fv-faint", {}, "Nothing is fitted until the seeds are labelled.");
  const labels = new Map(range(data.supports).map((index) => [index, data.images[index].truth]));
  for (const earlier of data.steps.filter(({ turn }) => turn < step.turn)) labels.set(earlier.variable, earlier.label);
  const { width, height } = SIGMOID;

  function plot(fit, backbone) {
    const [low, high] = fit.kind === "knn" ? [0, 1] : [0, 1.3];
    const across = (x) => (width * (Math.max(low, Math.min(high, x)) - low)) / (high - low);
    const [strength, tau, alpha] = [fit.strength, fit.tau, fit.alpha].map((values) => values[backbone]);
    if (!strength) return el(".fv-faint", {}, "not in use");
    const [here, theta, weight] = step.workings[`${fit.kind} ${backbone}`] ?? [];
    const number = (value, digits) => value.toFixed(digits).replace("-", "−");
    const curve = range(41).map((index) => {
      const x = low + ((high - low) * index) / 40;
      return `${across(x)},${6 + (height - 12) * (1 - 1 / (1 + (data.classes.length - 1) * Math.exp(-tau * (x - alpha))))}`;
    });
    const cases = evidenceFor(data, fit, backbone, labels);
    const dots = (match) =>
      cases
        .map(([x, isMatch], index) =>
          isMatch === match ? `M${across(x).toFixed(1)} ${(match ? 2 : height - 9) + ((index * 5) % 8)}h0` : "",
        )
        .join("");
    return el(
      ".fv-sigmoid",
      { "data-feature": `${fit.kind} ${backbone}` },
      svg(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" },
        svg("path.fv-match", { d: dots(true) }),
        svg("path.fv-mismatch", { d: dots(false) }),
        svg("polyline", { points: curve.join(" ") }),
        here !== undefined && svg("path.fv-here", { d: `M${across(here)} 0V${height}` }),
      ),
      el(
        ".fv-faint.fv-working",
        {},
        here === undefined
          ? `τ ${number(tau, 1)}, α ${number(alpha, 2)}; no neighbour counts`
          : `${number(strength, 2)} × ${number(theta, 2)} × ${number(tau, 1)} × (${number(here, 2)} − ${number(alpha, 2).replace(/^−.*/, "($&)")}) = ${signed(weight)}`,
      ),
    );
  }

  const title = ({ kind }) =>
    kind === "knn" ? ["Neighbours", "by similarity, 0 to 1"] : [data.kinds[kind].title, "by distance, 0 to 1.3"];
  const about =
    "The curve is the chance of a match that the feature alone would give. τ is its steepness, α the x at which the factor weighs nothing, and θ the confidence in it. The numbers are rounded." +
    (data.soft
      ? " This preset also fits on unlabelled queries, by their probabilities. It refits in some rounds only, and x moves in all."
      : "");
  return [
    el(
      ".fv-sigmoids",
      { style: { "--backbones": data.backbones.length } },
      el("span"),
      data.backbones.map((name) => el(".fv-heading", {}, el("span.fv-symbol", {}, name))),
      fits.map((fit) => [
        el("", { "data-tip": `${title(fit).join(", ")}` }, title(fit)[0]),
        data.backbones.map((_, backbone) => plot(fit, backbone)),
      ]),
    ),
    el(
      ".fv-faint",
      {},
      `Each sum is strength × θ × τ × (x − α), for this query and ${data.classes[step.label].name}, or its strongest neighbour; the upright line is that x. Dots are labelled cases: same class above, another below. `,
      term("About the curves", about),
    ),
  ];
}
