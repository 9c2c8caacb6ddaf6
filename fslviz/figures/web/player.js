// The GML player. Position 0 is the graph before any label; position t shows the t-th label being given.

const SPEEDS = [0.5, 1, 2, 4, 8];
const MILLISECONDS_PER_STEP = 1000;
const ICONS = {
  first: "M2 2h2v12H2zM14 2v12L5 8z",
  back: "M12 2v12L3 8z",
  forward: "M4 2v12l9-6z",
  last: "M12 2h2v12h-2zM2 2v12l9-6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
};
const icon = (name) => svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

function draw(root, data, host) {
  const { steps, classes, supports } = data;
  const isWrong = (step) => isMistake(data, step.variable, step.label);
  const positionOf = new Map(steps.map((step, index) => [step.variable, index + 1]));
  let [position, speed, timer] = [0, 1, null];

  const tip = tooltip(root, describe);
  const graph = factorGraph(root, data, {
    hover: (index, at) => (index === null ? tip.hide() : tip.show(describe(index), at)),
    click: (index) => positionOf.has(index) && seek(positionOf.get(index)),
  });
  const decision = el(".fv-decision.fv-panel");
  const lead = el(".fv-lead");
  const counter = el("span.fv-counter");
  const scrubber = el("input", { type: "range", min: 0, max: steps.length, "aria-label": "Step", oninput: () => seek(scrubber.valueAsNumber) });
  const button = (label, key, content, onclick) => el("button.fv-button", { "aria-label": label, title: `${label} (${key})`, onclick }, content);
  const playButton = button("Play", "Space", null, togglePlay);
  playButton.classList.add("fv-primary");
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
    button("Step back", "←", icon("back"), () => seek(position - 1)),
    button("Step", "→", icon("forward"), () => seek(position + 1)),
    button("To the end", "End", icon("last"), () => seek(steps.length)),
    scrubber,
    counter,
    speedMenu,
  );
  root.append(el(".fv-screen", {}, lead, controls, el(".fv-player", {}, graph.node, decision)));
  graph.start();

  function describe(index) {
    if (index < supports) return imageCard(data, index, "support image");
    const at = positionOf.get(index);
    return imageCard(data, index, at <= position ? `labelled ${classes[steps[at - 1].label].name} at step ${at}` : "not labelled yet");
  }

  function show(to) {
    position = Math.max(0, Math.min(steps.length, to));
    scrubber.value = position;
    counter.textContent = `${position} / ${steps.length}`;
    lead.textContent = summary();
    graph.show(position);
    setChildren(decision, position ? explainStep(data, steps[position - 1]) : explainGraph(data));
  }

  function summary() {
    if (!position) return `Only the ${supports} support images have labels, and ${plural(steps.length, "query waits", "queries wait")} for one.`;
    if (!data.labelled) return `${position} of ${plural(steps.length, "query", "queries")} labelled. Each label is evidence for the next, right or not.`;
    const mistakes = steps.slice(0, position).filter(isWrong).length;
    const tally = `After ${plural(position, "step")}, ${position - mistakes} of the labels ${position - mistakes === 1 ? "is" : "are"} right and ${mistakes} wrong.`;
    return `${tally} ${position < steps.length ? "Each is evidence for the next, right or not." : `GML ends at ${percent(1 - mistakes / position)}.`}`;
  }

  function seek(to) {
    show(to);
    setPlaying(false);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(advance, MILLISECONDS_PER_STEP / SPEEDS[speed]) : null;
    const label = playing ? "Pause" : "Play";
    setChildren(fill(playButton, { "aria-label": label, title: `${label} (Space)` }, []), icon(playing ? "pause" : "forward"), label);
    if (!playing) host.remember({ step: position });
  }

  function advance() {
    show(position + 1);
    if (position === steps.length) setPlaying(false);
  }

  function togglePlay() {
    if (!timer && position === steps.length) show(0);
    setPlaying(!timer);
  }

  function setSpeed(index) {
    speed = speedMenu.selectedIndex = Math.max(0, Math.min(SPEEDS.length - 1, index));
    if (timer) setPlaying(true);
  }

  const shortcuts = {
    " ": togglePlay,
    ArrowRight: () => seek(position + 1),
    ArrowLeft: () => seek(position - 1),
    Home: () => seek(0),
    End: () => seek(steps.length),
    "+": () => setSpeed(speed + 1),
    "=": () => setSpeed(speed + 1),
    "-": () => setSpeed(speed - 1),
  };
  // On the document, so that the keys work without a click first. A control keeps its own keys if it was
  // reached with Tab or is being typed in, but not merely because it was the last thing clicked.
  let tabbing = Boolean(document.activeElement?.matches(":not(input):focus-visible"));
  function onKey(event) {
    const { key, target } = event;
    if (key === "Tab") tabbing = true;
    if (!shortcuts[key] || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = target.closest("textarea, [role=listbox], [aria-expanded=true], input:not([type=range], [type=radio], [role=combobox])");
    const control = target.closest(key === " " ? "button, a, summary, select, input" : "input, select, [role=radio], [role=toolbar]");
    if (typing || (tabbing && control && target !== scrubber)) return;
    if (!tabbing) target.blur?.();
    event.preventDefault();
    event.stopPropagation();
    shortcuts[key]();
  }
  const listening = new AbortController();
  document.addEventListener("keydown", onKey, { capture: true, signal: listening.signal });
  document.addEventListener("pointerdown", () => (tabbing = false), { capture: true, signal: listening.signal });

  setSpeed(speed);
  seek(data.state.step ?? 1);
  return {
    destroy() {
      clearInterval(timer);
      listening.abort();
      graph.destroy();
    },
  };
}
