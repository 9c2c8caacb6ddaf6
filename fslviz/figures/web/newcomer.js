// A picture that has joined the episode: each method's verdict, and where it lands as λ moves.

import {
  className,
  el,
  errorMark,
  imageCard,
  isMistake,
  percent,
  range,
  scoreTerm,
  setChildren,
  tooltip,
} from "./common.js";
import { prototypeMap } from "./lam-map.js";

export function draw(root, /** @type {Newcomer} */ data, /** @type {Host} */ host) {
  const { classes, supports, labels, image } = data;
  const [query, last, count] = [image - supports, labels.length - 1, data.queries.length];
  const truth = classes[data.images[image].truth];
  const wrongAt = (at, each) => isMistake(data, supports + each, labels[at][each]);
  const rightAt = (at) => range(count).filter((each) => !wrongAt(at, each)).length;
  const tick = () => el("span.fv-mark.fv-right", { "aria-label": "right" }, "✓");

  const asQuery = ({ label, sure, step }) => [
    el(".fv-said", {}, isMistake(data, image, label) ? errorMark() : tick(), el("b", {}, className(classes[label]))),
    el(".fv-faint", {}, scoreTerm("score"), ` ${percent(sure)}`, step !== null && `, at step ${step} of ${count}`),
  ];
  const asSupport = ({ right, before }) => [
    el(".fv-said", {}, el("b", {}, `${right} of ${count} right`)),
    el(".fv-faint", {}, `${before} with the picture that yours replaces`),
  ];
  const verdict = (each) =>
    el(
      ".fv-panel",
      { "data-verdict": each.title },
      el(".fv-heading", {}, el("span.fv-symbol", {}, each.title)),
      (query < 0 ? asSupport : asQuery)(each),
    );
  const [lead, cards] = [el(".fv-lead"), el(".fv-verdicts")];

  // The slider's track has the colour of GPN's answer at each λ.
  const stops = labels.map((each, at) => `${classes[each[query]]?.colour} ${at}% ${at + 1}%`);
  const track = query < 0 ? "var(--fv-line), var(--fv-line)" : stops.join();
  const slider = el("input", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": "λ",
    style: { "--track": `linear-gradient(90deg, ${track})` },
    oninput() {
      show();
      host.link({ lam: slider.valueAsNumber / last });
    },
  });
  const [reading, map] = [el(".fv-reading", { "aria-live": "polite" }), prototypeMap(data)];
  const control = el(".fv-control", {}, el("span.fv-faint", {}, "names"), slider, el("span.fv-faint", {}, "examples"));
  root.append(el(".fv-screen", {}, lead, cards, reading, control, map.node));

  function show() {
    const at = slider.valueAsNumber;
    const verdicts = data.verdicts.map(({ answers, ...rest }) => ({ ...rest, ...(answers[at] ?? answers[0]) }));
    const agreeing = verdicts.filter(({ label }) => !isMistake(data, image, label)).length;
    lead.textContent =
      query < 0
        ? `Your picture is now an example of “${truth.name}”.`
        : `${agreeing} of ${verdicts.length} methods see your picture as “${truth.name}”.`;
    setChildren(cards, verdicts.map(verdict));
    const outcome =
      query < 0
        ? `gets ${rightAt(at)} of ${count} right`
        : ["says ", el("b", {}, className(classes[labels[at][query]]))];
    setChildren(reading, `At λ = ${(at / last).toFixed(2)}, GPN `, outcome, ". Drag λ to move the prototypes.");
    map.show(at / last, labels[at], (each) => (wrongAt(at, each) ? "wrong" : ""));
  }
  slider.value = Math.round((data.state.lam === "auto" ? data.usual : Number(data.state.lam)) * last);
  show();
  tooltip(root, (index) => imageCard(data, index));
}
