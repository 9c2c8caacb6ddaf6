// A question, a prediction, and then one control over frames that Python has computed.

import {
  className,
  domainName,
  el,
  errorMark,
  fill,
  mistakeKey,
  onResize,
  setChildren,
  tooltip,
  within,
} from "./common.js";
import { AVERAGES, MOST_BUTTONS } from "./lesson-averages.js";
import { PANELS } from "./lesson-panels.js";

export function draw(root, /** @type {Lesson} */ data, /** @type {Host} */ host) {
  const { frames } = data;
  const linked = data.state ?? {};
  const state = {
    choice: within(linked.choice, 0, data.choices.length - 1, null),
    frame: within(linked.frame, 0, frames.length - 1, data.start),
    // The reader's own labels, as in "0.1_2.4": query, class.
    own: Object.fromEntries(
      [...String(linked.picks ?? "").matchAll(/(\d+)\.(\d+)/g)].map(([, query, way]) => [query, Number(way)]),
    ),
  };
  const revealed = () => state.choice !== null;
  const [lead, stage, chart] = [
    el(".fv-lead", { "aria-live": "polite" }),
    el(".fv-stage.fv-panel"),
    el(".fv-average.fv-panel"),
  ];
  const [formula, verdict] = [el(".fv-formula.fv-panel"), el(".fv-verdict", { "aria-live": "polite" })];

  const legend = el(
    ".fv-legend",
    {},
    mistakeKey(),
    el("span.fv-marked", {}, el("span.fv-tile.fv-focus"), "the marked query"),
  );
  function answer(choice) {
    if (revealed()) return;
    terms.open = false;
    change({ choice, frame: data.answer_frame });
    verdict.scrollIntoView({ block: "nearest" });
  }
  const choices = data.choices.map((text, place) =>
    el("button.fv-button.fv-choice", { onclick: () => answer(place) }, text, el("span")),
  );
  function defined({ term, definition }) {
    const start = definition.toLowerCase().indexOf(term.toLowerCase());
    const end = start + term.length;
    if (start < 0) return el("li", {}, definition);
    return el("li", {}, definition.slice(0, start), el("b", {}, definition.slice(start, end)), definition.slice(end));
  }
  const terms = el(
    "details.fv-terms.fv-panel",
    {},
    el("summary", {}, `New terms: ${data.terms.map(({ term }) => term).join(", ")}`),
    el("ul", {}, data.terms.map(defined)),
  );
  terms.open = !revealed();
  const again = el(
    "button.fv-button",
    {
      onclick() {
        change({ choice: null, frame: data.start, own: {} });
        choices[0].focus();
      },
    },
    "Ask again",
  );
  const explore = el("a.fv-button.fv-primary", { target: "_self" });
  const actions = el(".fv-actions.fv-on-screen", {}, host.framed && explore, again);

  const buttons = frames.map(({ name }, frame) => el("button.fv-button", { onclick: () => change({ frame }) }, name));
  const slider = el("input", {
    type: "range",
    min: 0,
    max: frames.length - 1,
    "aria-label": data.control,
    oninput: () => change({ frame: slider.valueAsNumber }),
  });
  const value = el("b.fv-value");
  const control = el(
    ".fv-control",
    { role: "group", "aria-label": data.control },
    el("b", {}, data.control),
    frames.length > MOST_BUTTONS ? [slider, value] : buttons,
  );

  const story = el(
    ".fv-story",
    {},
    !host.framed && el("p.fv-question.fv-title", {}, `Lesson ${data.number}: ${data.title}`),
    el("p.fv-setup", {}, data.setup),
    el("p.fv-question", {}, data.question),
    el(".fv-choices", {}, choices),
    verdict,
    actions,
  );
  const note = el(".fv-faint.fv-note", {}, data.note);
  const figure = el(".fv-show", {}, control, lead, el(".fv-panels", {}, stage, chart), legend, formula, note);
  root.append(el(".fv-screen", {}, data.terms.length > 0 && terms, el(".fv-lesson", {}, story, figure)));

  function change(changes) {
    Object.assign(state, changes);
    const picks = Object.entries(state.own)
      .map((pick) => pick.join("."))
      .join("_");
    host.link({ choice: state.choice, frame: state.frame, picks });
    show();
  }

  function show() {
    const frame = frames[state.frame];
    explore.textContent = frame.link_title;
    explore.hidden = !frame.link;
    choices.forEach((button, place) => {
      const mark = !revealed() ? null : place === data.answer ? "right" : place === state.choice ? "wrong" : null;
      fill(button, { "aria-disabled": String(revealed() && !mark), "data-mark": mark ?? "" });
      setChildren(
        button.lastChild,
        mark === "right" && el("span.fv-mark.fv-right", { "aria-label": "right" }, "✓"),
        mark === "wrong" && errorMark(),
      );
    });
    control.inert = !revealed();
    legend.style.visibility = revealed() && frame.panel.labels && !frame.panel.sure ? "" : "hidden";
    legend.lastElementChild.toggleAttribute("hidden", frame.panel.focus == null);
    actions.hidden = verdict.hidden = !revealed();
    setChildren(verdict, el("b", {}, state.choice === data.answer ? "Yes. " : "Not so. "), revealed() && data.why);
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", String(place === state.frame)));
    fill(slider, { "aria-valuetext": frame.name }).value = state.frame;
    value.textContent = frame.name;
    const address = frame.link + (new URLSearchParams(location.search).get("present") === "1" ? "&present=1" : "");
    explore.href = host.withWayBack?.(address) ?? address;
    lead.textContent = revealed() ? frame.lead : "Answer the question to see the results.";
    formula.hidden = !revealed();
    setChildren(formula, revealed() && [el(".fv-rule", {}, frame.rule), frame.working.map((line) => el("", {}, line))]);
    setChildren(
      chart,
      el(".fv-heading", {}, data.average.title),
      revealed() ? AVERAGES[data.average.kind](data, state.frame) : el(".fv-unknown", {}, "?"),
    );
    drawStage();
  }

  function drawStage() {
    const { panel } = frames[state.frame];
    function pick(query, way) {
      change({ own: { ...state.own, [query]: way } });
      /** @type {HTMLElement} */ (stage.querySelector(`[data-cell="${query}.${way}"]`)).focus();
    }
    PANELS[panel.kind](stage, panel, { data, revealed: revealed(), own: state.own, pick });
    // Smaller text before any that must be scrolled to, on a projector.
    story.style.removeProperty("--fv-scale");
    let scale = Number.parseFloat(getComputedStyle(story).getPropertyValue("--fv-scale")) || 1;
    while (scale > 0.86 && story.scrollHeight > story.clientHeight + 1) {
      scale -= 0.05;
      story.style.setProperty("--fv-scale", String(scale));
    }
    // All the bars at once, or the one that matters may be the one cut off.
    for (let tightness = 0; tightness <= 2 && (!tightness || chart.scrollHeight > chart.clientHeight + 1); tightness++)
      chart.dataset.tight = String(tightness);
  }

  tooltip(root, (row) => {
    const image = data.images[row];
    const { classes, styles } = frames[state.frame].panel;
    const name = revealed() && el("b", {}, className(styles[classes.indexOf(image.class)]));
    return el(
      ".fv-card",
      {},
      el("img", { src: image.src, alt: "" }),
      el("", {}, name, el("", {}, domainName(data.domains[image.domain]))),
    );
  });
  show();
  return { destroy: onResize(stage, drawStage) };
}
