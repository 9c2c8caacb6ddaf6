// The panel beside the graph: one decision, as a sum of evidence.

import { className, el, errorMark, isMistake, percent, range, scoreTerm, signed, sum, term, tile } from "./common.js";

const MOST_COLUMNS = 5;

/** The classes worth a column: the label given and the likeliest others, in the episode's order. */
export function leadingClasses(/** @type {Step} */ step) {
  const rank = (way) => (way === step.label ? 2 : step.probabilities[way]);
  return range(step.probabilities.length)
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, MOST_COLUMNS)
    .sort((a, b) => a - b);
}

/** A step's KNN factors, with the backbones' factors on the same pair added up. Strongest first. */
export function neighboursOf(/** @type {Step} */ step) {
  const merged = new Map();
  for (const link of step.links)
    merged.set(link.other, { ...link, weight: link.weight + (merged.get(link.other)?.weight ?? 0) });
  return [...merged.values()].sort((a, b) => b.weight - a.weight);
}

export function stepVerdict(/** @type {Player} */ data, /** @type {Step} */ step) {
  const { classes, images } = data;
  const truth = images[step.variable].truth;
  const ways = leadingClasses(step);
  const entropy = term(
    "entropy",
    `Doubt about the top class, from 0 (certain) to 1 bit. ${step.seed ? "A seed is chosen by distance, not by this." : "Of the candidates that the funnel leaves, those with the least are labelled."}`,
  );
  return el(
    ".fv-verdict",
    {},
    tile(data, step.variable, classes[step.label].colour),
    el(
      "",
      {},
      el(".fv-label", {}, className(classes[step.label])),
      step.corrected && el("", {}, "given, not inferred"),
      !step.corrected && step.label === truth && el("", {}, el("span.fv-mark.fv-right", {}, "✓"), " right"),
      isMistake(data, step.variable, step.label) &&
        el("", {}, errorMark(), " wrong: it is ", el("b", {}, classes[truth].name)),
      el(".fv-faint", {}, scoreTerm("scores"), ", ", entropy, ` ${step.entropy.toFixed(3)} bits`),
    ),
    el(
      ".fv-odds",
      {},
      ways.map((way) => [
        el("span", { title: classes[way].name }, classes[way].name),
        el("i", { style: { "--c": classes[way].colour, "--share": percent(step.probabilities[way]) } }),
        el("b", {}, percent(step.probabilities[way])),
      ]),
    ),
  );
}

export function stepEvidence(/** @type {Player} */ data, /** @type {Step} */ step) {
  const about =
    "The softmax of this backbone's rows alone. The centroids and neighbours behind them were shaped by all the backbones. For a run on one, switch the others off in the sidebar.";
  const vote = ([way, sure], backbone) =>
    el(
      "span",
      {},
      el("span", {}, `${data.backbones[backbone]}'s `, term("vote", about), ":"),
      className(data.classes[way]),
      percent(sure),
    );
  const before =
    "GML first looks for signs of style: support images of different classes that resemble each other, or the same queries. It then subtracts each side's mean (recentring), or shrinks the leading directions that vary within classes (flattening). A rough clustering tells whether the queries form clusters at all, whether even shares fit, and which backbone separates the classes better.";
  const degree = (share, done) => share >= 0.005 && (share >= 0.995 ? done : `${percent(share)} ${done}`);
  const findings = [
    degree(data.recentred, "recentred"),
    degree(data.flattened, "flattened"),
    data.clustered === false && "the queries form no clear clusters, so the centroids stay with the support",
    data.even !== null && (data.even ? "shares held even" : "shares left free"),
    data.backboneWeights?.length > 1 &&
      data.backboneWeights.map((share, backbone) => `${data.backbones[backbone]} ${percent(share)}`).join(" : "),
  ].filter(Boolean);
  return [
    data.choice && el(".fv-faint", {}, data.choice),
    step.seed &&
      el(".fv-faint", {}, "A seed: with one shot, each class first takes the query nearest to its centroid."),
    evidenceTable(data, step, leadingClasses(step)),
    step.votes.length > 1 && el(".fv-legend.fv-backbone-votes", {}, step.votes.map(vote)),
    !step.seed && neighbourStrip(data, step),
    findings.length > 0 && el(".fv-faint", {}, term("Before labelling", before), `: ${findings.join("; ")}.`),
  ];
}

function evidenceTable(/** @type {Player} */ data, /** @type {Step} */ step, ways) {
  const { classes, images } = data;
  const gap = ({ weights }) => Math.max(...weights) - sum(weights) / weights.length;
  const widest = Math.max(1e-9, ...step.terms.map(gap));
  // A cell is shaded by how far it lifts its class above that row's average: only differences decide.
  const cell = (weights, way) => {
    const lift = Math.max(0, weights[way] - sum(weights) / weights.length) / widest;
    return el(
      "td",
      { style: { "--c": classes[way].colour, "--lift": percent(0.5 * lift) } },
      weights[way] ? signed(weights[way]) : "·",
    );
  };
  const head = ways.map((way) =>
    el(
      "th",
      { scope: "col", "aria-label": classes[way].name },
      tile(
        data,
        images.findIndex((image) => image.truth === way),
        classes[way].colour,
      ),
    ),
  );
  const rows = step.terms.map(({ kind, backbone, weights }, index) => {
    const opens = step.terms[index - 1]?.kind !== kind;
    const span = step.terms.filter((other) => other.kind === kind).length;
    return el(
      opens ? "tr.fv-opens" : "tr",
      { "data-term": kind },
      opens && el("th", { scope: "row", rowspan: span }, term(data.kinds[kind].title, data.kinds[kind].about)),
      el("th.fv-backbone", { title: data.backbones[backbone] }, data.backbones.length > 1 && data.backbones[backbone]),
      ways.map((way) => cell(weights, way)),
    );
  });
  const total = term("Sum", "The probabilities above are the softmax of this row.");
  return el(
    "table.fv-evidence",
    {},
    el("thead", {}, el("tr", {}, el("th.fv-heading", { colspan: 2 }, "Evidence for"), head)),
    el("tbody", {}, rows),
    el(
      "tfoot",
      {},
      el(
        "tr",
        {},
        el("th", { colspan: 2 }, total),
        ways.map((way) =>
          el(
            way === step.label ? "td.fv-chosen" : "td",
            { style: { "--c": classes[way].colour } },
            signed(step.total[way]),
          ),
        ),
      ),
    ),
  );
}

function neighbourStrip(/** @type {Player} */ data, /** @type {Step} */ step) {
  const neighbours = neighboursOf(step);
  const vote = ({ other, label, labelled, weight }) => {
    const wrong = labelled && isMistake(data, other, label);
    return el(
      labelled ? ".fv-vote" : ".fv-vote.fv-soft",
      {},
      tile(data, other, data.classes[label].colour, wrong && errorMark()),
      signed(weight),
    );
  };
  return el(
    "",
    {},
    el(
      ".fv-heading",
      {},
      "Neighbours' weights",
      neighbours.some(({ labelled }) => !labelled) && el("span.fv-symbol", {}, " · dashed: not labelled yet"),
    ),
    neighbours.length
      ? el(".fv-votes", {}, neighbours.map(vote))
      : el(".fv-faint", {}, "No neighbour counts as evidence here."),
  );
}

export function explainGraph(/** @type {Player} */ data) {
  const keys = [
    ["Space", "play or pause"],
    ["← →", "step back, step"],
    ["Home End", "start, end"],
    ["+ −", "speed"],
    ["M", "next mistake"],
    ["H", "hide or show the truth"],
  ];
  const { m, n, labels_per_step: count } = data.funnel;
  const has = (fits) => data.steps.some((step) => step.terms.some(({ kind }) => fits(kind)));
  return [
    el(".fv-heading", {}, "How to read the graph"),
    el("", {}, "Each picture is a variable: its class is to be found. Those with thick frames are the support."),
    el(
      "",
      {},
      has((kind) => data.kinds[kind].toClass) &&
        "◆ Class centroid distance (CCD) factors tie a query to the classes whose centres it is near. ",
      has((kind) => kind === "knn") && "■ Nearest-neighbour (KNN) factors tie it to the images that look most like it.",
    ),
    el(
      "",
      {},
      `At each step GML keeps the ${m} queries with most evidential support, and of those the ${n} that look clearest at a glance. Among these it labels the ${count > 1 ? count : "one"} with least entropy.`,
    ),
    data.steps[0].seed && el("", {}, "With one shot, each class first takes the query nearest to its centroid."),
    data.soft &&
      el(
        "",
        {},
        "In this preset the unlabelled queries count too, by their probabilities, so the classes take shape before their labels are fixed.",
      ),
    el(".fv-heading.fv-for-keys", {}, "Keys"),
    el(
      ".fv-keys.fv-for-keys",
      {},
      keys.map(([key, action]) => [el("kbd", {}, key), el("span", {}, action)]),
    ),
    el(".fv-faint", {}, "Click a picture to go to its step."),
  ];
}
