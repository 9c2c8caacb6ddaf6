// How a step found its query: unlabelled, then the top m, then the top n, then one.

import { el, fill, range, term, tile } from "./common.js";

const MOST_IN_STAGE = 80;

export function funnel(/** @type {Player} */ data, position) {
  const step = data.steps[position - 1];
  const together = range(data.steps.length).filter((index) => data.steps[index].turn === step.turn);
  const unlabelled = data.steps
    .slice(together[0])
    .map((later) => later.variable)
    .sort((a, b) => a - b);
  const stages = /** @type {[number[], string, string][]} */ (
    [
      [unlabelled, "unlabelled", "The queries that still wait for a label."],
      !step.seed && [
        step.supported,
        "with most evidential support",
        "The top m: the confidences θ of their factors, combined by Dempster's rule. A KNN factor counts once its other end is labelled. Ties all stay.",
      ],
      !step.seed && [
        step.promising,
        "with least rough entropy",
        "The top n of those: the ones that the features' regression lines find clearest.",
      ],
      [
        together.map((index) => data.steps[index].variable),
        step.seed ? "nearest to a centroid that has no seed" : "with least entropy",
        together.length > 1 ? "These are labelled together." : "The one that is labelled.",
      ],
    ].filter(Boolean)
  );
  const sizes = [17, 21, 32, 44].slice(-stages.length);
  return el(
    ".fv-funnel",
    {},
    stages.map(([members, title, meaning], stage) => {
      const next = new Set(stages[stage + 1]?.[0] ?? members);
      const picture = (index) => fill(tile(data, index), { "data-dropped": !next.has(index) });
      return el(
        "",
        {
          "data-stage": stage,
          style: { "--size": `${members.length > 12 ? Math.min(21, sizes[stage]) : Math.max(32, sizes[stage])}px` },
        },
        el("", {}, stage > 0 && "↓ ", el("b", {}, members.length.toLocaleString("en")), " ", term(title, meaning)),
        el(
          ".fv-stage-pictures",
          {},
          members.slice(0, MOST_IN_STAGE).map(picture),
          members.length > MOST_IN_STAGE && "…",
        ),
      );
    }),
  );
}
