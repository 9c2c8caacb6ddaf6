// The GML player. Position 0 is the graph before any label; position t shows the t-th label being given.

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
  svg,
  tile,
  tooltip,
  within,
} from "./common.js";
import { explainGraph, stepEvidence, stepVerdict } from "./player-decision.js";
import { funnel } from "./player-funnel.js";
import { factorGraph } from "./player-graph.js";
import { stepHeat } from "./player-heat.js";
import { pageKeys } from "./player-keys.js";
import { mistakeNote } from "./player-mistake.js";
import { sigmoids } from "./player-sigmoids.js";
import { timeline } from "./player-timeline.js";

const SPEEDS = [0.5, 1, 2, 4, 8];
const MILLISECONDS_PER_STEP = 1000;
const TABS = ["Evidence", "Funnel", "Sigmoids", "Heat"];
const ICONS = {
  first: "M2 2h2v12H2zM14 2v12L5 8z",
  back: "M12 2v12L3 8z",
  forward: "M4 2v12l9-6z",
  last: "M12 2h2v12h-2zM2 2v12l9-6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
};
const icon = (name) => svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

/** The same data as if nobody knew the queries' classes. File names would give them away too. */
const withoutTruth = (/** @type {Player} */ data) => ({
  ...data,
  labelled: false,
  images: data.images.map((image, index) => (index < data.supports ? image : { ...image, truth: null, name: "" })),
});

export function draw(root, /** @type {Player} */ data, /** @type {Host} */ host) {
  const { step, truth, tab, speed } = data.state;
  const state = {
    step: within(step, 0, data.steps.length, 1),
    truth,
    tab: TABS.find((name) => name.toLowerCase() === tab) ?? TABS[0],
    speed: SPEEDS.indexOf(SPEEDS.includes(Number(speed)) ? Number(speed) : 1),
  };
  const holder = root.appendChild(el(""));
  let player;
  function start() {
    player?.destroy();
    const hidden = data.labelled && state.truth === "hidden";
    const toggleTruth = () => {
      state.truth = hidden ? "shown" : "hidden";
      host.link({ truth: state.truth });
      start();
      root.querySelector(".fv-truth").focus();
    };
    setChildren(holder, el(""));
    player = mountPlayer(
      holder.firstChild,
      hidden ? withoutTruth(data) : data,
      state,
      host,
      data.labelled && toggleTruth,
    );
  }
  start();
  return { destroy: () => player.destroy(), refresh: () => player.refresh() };
}

function mountPlayer(root, /** @type {Player} */ data, state, /** @type {Host} */ host, toggleTruth) {
  const { steps, classes, supports } = data;
  const isWrong = (step) => isMistake(data, step.variable, step.label);
  const positionOf = new Map(steps.map((step, index) => [step.variable, index + 1]));
  const mistakes = range(steps.length + 1).filter((position) => position && isWrong(steps[position - 1]));
  let timer = null;

  const tip = tooltip(root, describe);
  function goTo(index) {
    if (!positionOf.has(index)) return;
    tip.hide();
    seek(positionOf.get(index));
  }
  const graph = factorGraph(root, data, {
    hover(index, at) {
      if (index === null) return tip.hide();
      tip.show(describe(index), at);
      host.offerLook(tile(data, index), { left: at.left - 16, top: at.top - 16, width: 0 });
    },
    click: goTo,
  });
  const scrubber = el("input", {
    type: "range",
    min: 0,
    max: steps.length,
    "aria-label": "Step",
    oninput: () => seek(scrubber.valueAsNumber),
  });
  const line = timeline(data, scrubber);
  const [lead, counter, verdict, details] = [
    el(".fv-lead"),
    el("span.fv-counter"),
    el(".fv-outcome"),
    el(".fv-details", { role: "tabpanel" }),
  ];
  const tabs = TABS.map((name) => el("button", { role: "tab", onclick: () => openTab(name) }, name));
  const tabList = el(".fv-tabs", { role: "tablist" }, tabs);
  const decision = el(
    ".fv-decision.fv-panel",
    { "data-acts": true, onclick: ({ target }) => goTo(Number(target.closest("[data-image]")?.dataset.image)) },
    verdict,
    tabList,
    details,
  );

  const button = (label, key, content, onclick) =>
    el("button.fv-button", { "aria-label": label, title: `${label} (${key})`, onclick }, content ?? label);
  const playButton = button("Play", "Space", null, togglePlay);
  const truthButton = toggleTruth && button(data.labelled ? "Hide truth" : "Show truth", "H", null, toggleTruth);
  const mistakeButton = data.labelled && button("Next mistake", "M", [errorMark(), "Next mistake"], nextMistake);
  playButton.classList.add("fv-primary");
  truthButton?.classList?.add("fv-truth");
  const speedMenu = el(
    "select.fv-button",
    { "aria-label": "Speed", title: "Speed (+ and −)", onchange: () => setSpeed(speedMenu.selectedIndex) },
    SPEEDS.map((times) => el("option", {}, `${times}×`)),
  );
  const controls = el(
    ".fv-transport",
    {},
    playButton,
    button("To the start", "Home", icon("first"), () => seek(0)),
    button("Step back", "←", icon("back"), () => seek(state.step - 1)),
    button("Step", "→", icon("forward"), () => seek(state.step + 1)),
    button("To the end", "End", icon("last"), () => seek(steps.length)),
    counter,
    speedMenu,
    el("span.fv-spacer"),
    mistakeButton,
    truthButton,
  );
  const heading = data.uncorrected === null ? lead : whatIfBanner(data, host);
  root.append(
    el(".fv-screen", {}, heading, el(".fv-player", {}, el(".fv-left", {}, controls, line.node, graph.node), decision)),
  );
  graph.start();

  function describe(index) {
    if (index < supports) return imageCard(data, index, "support image");
    const at = positionOf.get(index);
    return imageCard(
      data,
      index,
      at <= state.step ? `labelled ${classes[steps[at - 1].label].name} at step ${at}` : "not labelled yet",
    );
  }

  function show(to) {
    const position = Math.max(0, Math.min(steps.length, to));
    if (position !== state.step) host.link({ step: position });
    state.step = position;
    const step = steps[position - 1];
    const correct = host.report && ((variable) => host.report({ correct: variable - supports }));
    scrubber.value = position;
    counter.textContent = `${position} / ${steps.length}`;
    lead.textContent = summary(position);
    if (mistakeButton) mistakeButton.setAttribute("aria-disabled", String(!mistakes.length));
    graph.show(position);
    line.show(position);
    tabList.hidden = !step;
    tabs.forEach((tab) => tab.setAttribute("aria-selected", String(tab.textContent === state.tab)));
    setChildren(
      verdict,
      step && [stepVerdict(data, step), isWrong(step) && mistakeNote(data, position, { seek, correct })],
    );
    const panel = {
      Evidence: () => stepEvidence(data, step),
      Funnel: () => funnel(data, position),
      Sigmoids: () => sigmoids(data, position),
      Heat: () => stepHeat(data, step, host),
    };
    setChildren(details, step ? panel[state.tab]() : explainGraph(data));
  }

  function summary(position) {
    if (!position)
      return `Only the ${supports} support images have labels, and ${plural(steps.length, "query waits", "queries wait")} for one.`;
    if (!data.labelled)
      return `${position} of ${plural(steps.length, "query", "queries")} labelled. Each label is evidence for later steps, right or not.`;
    const wrong = mistakes.filter((at) => at <= position).length;
    const tally = `After ${plural(position, "label")}: ${position - wrong} right and ${wrong} wrong.`;
    return `${tally} ${position < steps.length ? "Each label is evidence for later steps, right or not." : `GML ends at ${percent(1 - wrong / position)}.`}`;
  }

  function seek(to) {
    show(to);
    setPlaying(false);
  }

  function openTab(name) {
    state.tab = name;
    host.link({ tab: name.toLowerCase() });
    show(state.step);
  }

  function nextMistake() {
    if (mistakes.length) seek(mistakes.find((at) => at > state.step) ?? mistakes[0]);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(advance, MILLISECONDS_PER_STEP / SPEEDS[state.speed]) : null;
    const label = playing ? "Pause" : "Play";
    setChildren(
      fill(playButton, { "aria-label": label, title: `${label} (Space)` }),
      icon(playing ? "pause" : "forward"),
      label,
    );
  }

  function advance() {
    show(state.step + 1);
    if (state.step === steps.length) setPlaying(false);
  }

  function togglePlay() {
    if (!timer && state.step === steps.length) show(0);
    setPlaying(!timer);
  }

  function setSpeed(index) {
    state.speed = speedMenu.selectedIndex = Math.max(0, Math.min(SPEEDS.length - 1, index));
    host.link({ speed: SPEEDS[state.speed] });
    if (timer) setPlaying(true);
  }

  const stopListening = pageKeys(scrubber, {
    " ": togglePlay,
    arrowright: () => seek(state.step + 1),
    arrowleft: () => seek(state.step - 1),
    home: () => seek(0),
    end: () => seek(steps.length),
    "+": () => setSpeed(state.speed + 1),
    "=": () => setSpeed(state.speed + 1),
    "-": () => setSpeed(state.speed - 1),
    m: nextMistake,
    h: toggleTruth,
  });
  speedMenu.selectedIndex = state.speed;
  seek(state.step);
  return {
    refresh: () => mistakes.includes(state.step) && show(state.step),
    destroy() {
      clearInterval(timer);
      stopListening();
      graph.destroy();
    },
  };
}

function whatIfBanner(/** @type {Player} */ data, /** @type {Host} */ host) {
  const given = data.steps.filter((step) => step.corrected).length;
  const right = data.steps.filter((step) => !isMistake(data, step.variable, step.label)).length;
  const outcome = data.labelled
    ? ` It ends with ${right} of ${data.steps.length} right, where GML alone has ${data.uncorrected}.`
    : "";
  return el(
    ".fv-what-if",
    { role: "status" },
    el(
      "span",
      {},
      el("b", {}, "What if. "),
      `This run was given ${plural(given, "true label")}, so it does not measure GML.`,
      outcome,
    ),
    host.report && el("button.fv-button", { onclick: () => host.report({ correct: null }) }, "Back to the real run"),
  );
}
