// One picture, large: the original, what each backbone was given, and the heat maps of the decisions about it.

import { el, setChildren, tooltip } from "./common.js";
import { heatControls } from "./heat-controls.js";
import { zoomStage } from "./zoom.js";

const NO_DECISION =
  "A query has a heat map where a method labels it in one episode, as on the Episode, GPN and GML pages.";

/**
 * @param {Picture} image
 * @param {{decision?: number, choice?: HeatChoice}} start
 */
export function look(image, /** @type {Host} */ host, start = {}) {
  const { row, truth = null } = image;
  let [controls, ticket] = [null, null];
  const stage = zoomStage((place) => controls?.pointAt(place));
  const [canvas, given, views, side] = [
    el("canvas.fv-look-heat"),
    el(".fv-look-given", { hidden: "" }),
    el(".fv-look-views"),
    el(".fv-look-side", { hidden: "" }),
  ];
  const [size, decisions, body] = [el("span.fv-faint"), el(".fv-look-views"), el("")];
  const strength = el("input", {
    type: "range",
    value: 100,
    "aria-label": "Strength of the heat map",
    oninput: () => stage.layer.style.setProperty("--heat-strength", String(strength.valueAsNumber / 100)),
  });
  const fader = el("label.fv-look-fader.fv-faint", { hidden: "" }, "Heat", strength);
  stage.layer.append(canvas);
  side.append(decisions, body);
  const tools = el(".fv-look-tools.fv-on-screen", {}, stage.buttons, fader, views, size);
  const node = el(".fv-look", {}, el(".fv-look-main", {}, stage.node, given, tools), side);
  tooltip(node);

  function showPicture(src, whole) {
    const next = el("img", { src });
    next.onload = () => {
      if (stage.image.naturalWidth > next.naturalWidth && !whole) return;
      stage.image.src = src;
      const pixels = `${next.naturalWidth} × ${next.naturalHeight} px`;
      if (whole || !host.look) size.textContent = whole ? pixels : `This page holds a copy of ${pixels}.`;
    };
  }

  /** A row of buttons, of which one is pressed. */
  function choices(holder, titles, act, first = 0) {
    const press = (chosen) => {
      buttons.forEach((button, place) => button.setAttribute("aria-pressed", String(place === chosen)));
      act(chosen);
    };
    const buttons = titles.map((title, place) => el("button.fv-button", { onclick: () => press(place) }, title));
    setChildren(holder, titles.length > 1 && buttons);
    press(first);
  }

  function showGiven(input) {
    [stage.node.hidden, given.hidden] = [Boolean(input), !input];
    if (!input) return;
    const [count, pixels] = [input.views.length, input.size.join(" × ")];
    const how = count > 1 ? `as ${count} tiles of ${pixels} px, and its vector is their mean` : `at ${pixels} px`;
    const pictures = input.views.map((src) => el("img", { src, alt: `The input of ${input.title}` }));
    setChildren(given, el("", { style: { "--count": count } }, pictures), `${input.title} gets the picture ${how}.`);
  }

  async function showDecision(decision) {
    const status = el(".fv-heat-status.fv-faint", { role: "status" }, "Making the heat map…");
    // Classes that the figure chose stay, so that two decisions can be compared.
    const { setting, neighbour, ...classes } = start.choice ?? {};
    const choice = decision === (start.decision ?? 0) ? start.choice : classes;
    ticket = status;
    setChildren(body, status);
    canvas.hidden = true;
    try {
      const heat = await host.heat.heat(row, decision, status);
      if (ticket !== status) return;
      controls = heatControls(heat, canvas, host.heat, { row, truth, decision, choice, onLam: host.setLam });
      canvas.hidden = fader.hidden = false;
      if (!host.look) showPicture(heat.src, false);
      setChildren(body, controls.node);
    } catch (error) {
      setChildren(status, error.message);
    }
  }

  async function load() {
    const about = await host.heat.about(row);
    if (host.look) showPicture(host.original(row), true);
    const titles = ["Original", ...about.inputs.map(({ title }) => `As ${title} gets it`)];
    choices(views, titles, (place) => showGiven(about.inputs[place - 1]));
    side.hidden = !about.decisions.length;
    if (side.hidden && "truth" in image)
      tools.append(el("span.fv-faint", {}, host.look ? NO_DECISION : host.heat.whyNone));
    if (about.decisions.length) choices(decisions, about.decisions, showDecision, start.decision ?? 0);
  }

  stage.image.src = image.src;
  showPicture(image.src, false);
  load().catch((error) => {
    side.hidden = false;
    setChildren(body, el(".fv-faint", { role: "status" }, error.message));
  });
  return { node, stage: stage.node, destroy: stage.destroy };
}
