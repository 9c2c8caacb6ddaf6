import { el, isMistake, percent, sum, svg, term } from "./common.js";
import { GLOSSARY } from "./glossary.js";

/** Entropy as bars and running accuracy as a line, over the slider that scrubs through them. */
export function timeline(/** @type {Player} */ data, scrubber) {
  const { steps } = data;
  const wrong = steps.map((step) => isMistake(data, step.variable, step.label));
  const running = wrong.map((_, index) => 1 - sum(wrong.slice(0, index + 1)) / (index + 1));
  const bar = ({ entropy }, index) => `M${index + 0.1} 100v${-4 - 96 * entropy}h0.8V100z`;
  const bars = (kind, chosen) =>
    svg(`path.${kind}`, { d: steps.map((step, index) => (chosen(step, index) ? bar(step, index) : "")).join("") });
  const ahead = svg("rect.fv-ahead", { y: -6, height: 112, width: steps.length + 1 });
  const accuracy = el("b");
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${steps.length} 100`, preserveAspectRatio: "none", "aria-hidden": true },
    bars("fv-entropy", (step, index) => !wrong[index] && !step.corrected),
    bars("fv-mistakes", (_, index) => wrong[index]),
    bars("fv-corrections", (step) => step.corrected),
    data.labelled &&
      svg("polyline", { points: running.map((share, index) => `${index + 0.5},${100 - 100 * share}`).join(" ") }),
    ahead,
  );
  const cross = (index) => el("span", { style: { left: `${(100 * (index + 0.5)) / steps.length}%` } }, "✗");
  const node = el(
    ".fv-timeline",
    {},
    el(
      ".fv-timeline-key.fv-faint",
      {},
      data.labelled && el("", {}, el("i.fv-running"), "right so far ", accuracy),
      el(
        "",
        {},
        el("i"),
        term("entropy", `${GLOSSARY.entropy} Each bar is that of one step's label, from 0 to 1 bit.`),
      ),
    ),
    el(
      ".fv-track-area",
      {},
      el(
        ".fv-track-plot",
        {},
        plot,
        wrong.map((isWrong, index) => isWrong && cross(index)),
      ),
      scrubber,
    ),
  );
  function show(position) {
    ahead.setAttribute("x", position);
    ahead.setAttribute("width", steps.length - position);
    accuracy.textContent = position ? percent(running[position - 1]) : "";
  }
  return { node, show };
}
