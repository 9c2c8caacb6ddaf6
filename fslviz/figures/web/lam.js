// The λ view. data.labels[i] holds GPN's answer for every query at λ = i / 100.

import {
  el,
  errorMark,
  fill,
  imageCard,
  isMistake,
  percent,
  plural,
  range,
  setChildren,
  term,
  tile,
  tooltip,
  verdictMark,
} from "./common.js";
import { GLOSSARY } from "./glossary.js";
import { usualChoice } from "./heat-maps.js";
import { smallHeat } from "./heat-small.js";
import { accuracyChart } from "./lam-chart.js";
import { prototypeMap } from "./lam-map.js";

export function draw(root, /** @type {Lam} */ data, /** @type {Host} */ host) {
  const { classes, images, supports, labels } = data;
  const queries = range(data.queries.length);
  const last = labels.length - 1;
  // Where the truth is unknown, ProtoNet's answer is the yardstick.
  const isRight = (at, query) => labels[at][query] === (images[supports + query].truth ?? labels[last][query]);
  const accuracy = labels.map((_, at) => queries.filter((query) => isRight(at, query)).length / queries.length);
  const lamText = (at) => (at / last).toFixed(2);

  const slider = el("input", { type: "range", min: 0, max: last, step: 1, "aria-label": "λ", oninput: move });
  const formula = el(".fv-formula");
  const lead = el(".fv-lead");
  const map = prototypeMap(data);
  const chart = accuracyChart(
    data.labelled ? "Accuracy" : "Agreement with ProtoNet",
    accuracy,
    data.many,
    data.auto,
    (at) => {
      slider.value = at;
      move();
    },
  );
  const [fixedTray, brokenTray] = [el(".fv-tray"), el(".fv-tray")];
  const [fixedCount, brokenCount] = [el("b", { "data-count": "fixed" }), el("b", { "data-count": "broken" })];
  const trayTiles = queries.map((query) => tile(data, supports + query));

  const end = (title, note) => el(".fv-end", {}, el("b", {}, title), el(".fv-faint", {}, note));
  const knowledge = term(
    "Knowledge",
    `Where ${data.auto === null ? "a graph network over WordNet" : "a text encoder that reads its name"} expects the class to lie, having seen none of its images.`,
  );
  const autoButton =
    data.auto !== null &&
    el(
      "button.fv-button.fv-auto",
      {
        "data-tip":
          "GPN's own estimate for this episode, made without the queries' labels. The better the names pick out the support images, the lower it is.",
        onclick() {
          setLam("auto");
          host.link({ lam: "auto" });
        },
      },
      `auto: ${data.auto.toFixed(2)}`,
    );
  const support = term("Support", `${GLOSSARY.support} This end of the slider is its mean.`);
  const control = el(
    ".fv-control.fv-panel",
    {},
    end(knowledge, "λ = 0: zero-shot"),
    el("", {}, formula, slider),
    end(support, "λ = 1: ProtoNet"),
    autoButton,
  );
  const changes = el(
    ".fv-changes.fv-panel",
    {},
    data.labelled
      ? [
          el(
            "",
            {},
            el("span.fv-mark.fv-right", {}, "✓"),
            fixedCount,
            term("fixed", "Wrong under ProtoNet, right at this λ."),
          ),
          fixedTray,
          el("", {}, errorMark(), brokenCount, term("broken", "Right under ProtoNet, wrong at this λ.")),
        ]
      : el("", {}, brokenCount, term("changed", "Given another class than under ProtoNet.")),
    brokenTray,
  );
  for (const node of map.node.querySelectorAll("[data-image]"))
    node.toggleAttribute("data-mapped", Boolean(data.heat?.[images[node.getAttribute("data-image")].row]));
  const heatPanel = el(".fv-lam-heat.fv-panel", { hidden: "" });
  const mappable = queries.filter((query) => host.heat.offered(images[supports + query].row));
  const firstToMap = mappable.find((query) => !isRight(last, query)) ?? mappable[0];
  const heatButton =
    firstToMap !== undefined &&
    el(
      "button.fv-button.fv-on-screen",
      {
        "data-tip": "Show where in a query's picture GPN finds its evidence. A click on a query chooses another.",
        onclick: () => showHeat(heat ? null : firstToMap),
      },
      "Heat map",
    );
  let heat = null;
  const panels = el(".fv-lam", { "data-acts": true, onclick: pickQuery }, map.node, chart.node, changes, heatPanel);
  root.append(el(".fv-screen", {}, lead, fill(control, {}, [heatButton]), panels));
  host.setLam = (at) => {
    slider.value = at;
    move();
  };

  function pickQuery({ target }) {
    const query = Number(target.closest("[data-image]")?.dataset.image) - supports;
    if (mappable.includes(query)) showHeat(query);
  }

  /** The two classes stay as they were at the click, so that only λ changes the map. */
  function showHeat(query) {
    [changes.hidden, heatPanel.hidden] = [query !== null, query === null];
    heatButton.setAttribute("aria-pressed", String(query !== null));
    const began = slider.valueAsNumber;
    const choose = (found) => ({
      ...usualChoice(found, images[supports + query].truth, began),
      setting: slider.valueAsNumber,
    });
    heat = query === null ? null : smallHeat(data, supports + query, host, { choose });
    setChildren(heatPanel, heat?.node);
  }

  function show() {
    const at = slider.valueAsNumber;
    const fixed = queries.filter((query) => isRight(at, query) && !isRight(last, query));
    const broken = queries.filter((query) => !isRight(at, query) && isRight(last, query));
    slider.setAttribute("aria-valuetext", lamText(at));
    setChildren(
      formula,
      el("b.fv-value", {}, `λ = ${lamText(at)}`),
      el("span", {}, term("prototype", GLOSSARY.prototype), " = "),
      el("span", {}, el("b", {}, lamText(last - at)), " × knowledge + ", el("b", {}, lamText(at)), " × support"),
    );
    if (autoButton) autoButton.setAttribute("aria-pressed", String(at === Math.round(data.auto * last)));
    lead.textContent = summary(at, fixed.length, broken.length);
    fixedCount.textContent = String(fixed.length);
    brokenCount.textContent = String(broken.length);
    trayTiles.forEach((picture, query) => picture.style.setProperty("--c", classes[labels[at][query]].colour));
    setChildren(
      fixedTray,
      fixed.map((query) => trayTiles[query]),
    );
    setChildren(
      brokenTray,
      broken.map((query) => trayTiles[query]),
    );
    map.show(at / last, labels[at], (query) =>
      isMistake(data, supports + query, labels[at][query]) ? "wrong" : isRight(last, query) ? "" : "fixed",
    );
    chart.show(at);
    heat?.show();
  }

  function summary(at, fixed, broken) {
    if (data.knowledgeless) return "There is no knowledge prototype for these classes, so GPN is ProtoNet at every λ.";
    if (at === last)
      return `At λ = 1 GPN is ProtoNet${data.labelled ? `, and gets ${percent(accuracy[at])} right` : ""}. Drag λ to the left to mix in knowledge.`;
    if (!data.labelled)
      return `At this λ, knowledge changes the class of ${broken} of ${plural(queries.length, "query", "queries")}.`;
    const scores = `GPN gets ${percent(accuracy[at])} right, where ProtoNet gets ${percent(accuracy[last])}`;
    return `At this λ, knowledge fixes ${plural(fixed, "query", "queries")} and breaks ${broken}: ${scores}.`;
  }

  function move() {
    show();
    host.link({ lam: slider.valueAsNumber / last });
  }

  function setLam(lam) {
    slider.value = Math.round((Number.isFinite(Number(lam)) ? Number(lam) : data.usual) * last);
    show();
  }

  function rightFor(query) {
    const spans = [];
    for (const at of range(last + 1).filter((at) => isRight(at, query))) {
      if (spans.at(-1)?.[1] === at - 1) spans.at(-1)[1] = at;
      else spans.push([at, at]);
    }
    return spans.length
      ? `right for λ from ${spans.map((span) => span.map(lamText).join(" to ")).join(", ")}`
      : "wrong for every λ";
  }
  tooltip(root, (index) => {
    if (index < supports) return imageCard(data, index, "support image");
    const [query, at] = [index - supports, slider.valueAsNumber];
    return imageCard(
      data,
      index,
      `${verdictMark(data, index, labels[at][query])}GPN says ${classes[labels[at][query]].name}`,
      data.labelled && rightFor(query),
    );
  });

  setLam(data.state.lam);
  return { destroy: chart.destroy };
}
