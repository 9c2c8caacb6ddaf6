import { el, errorMark, isMistake, plural, tile } from "./common.js";

/** For a wrong label: the later decisions that it entered, those that it changed, and a way to replay without it. */
export function mistakeNote(/** @type {Player} */ data, position, { seek, correct }) {
  const { steps, classes } = data;
  const step = steps[position - 1];
  const positionOf = (variable) => steps.findIndex((other) => other.variable === variable) + 1;
  const voted = steps
    .slice(position)
    .filter((later) => later.links.some((link) => link.other === step.variable && link.labelled));
  const changes = data.swayed[step.variable];
  const changed = ([variable, otherwise]) => {
    const given = steps[positionOf(variable) - 1].label;
    const picture = tile(data, variable, classes[given].colour, isMistake(data, variable, given) && errorMark());
    const label = `Step ${positionOf(variable)}: ${classes[given].name}, and otherwise ${classes[otherwise].name}`;
    delete picture.dataset.image;
    return el(
      "button.fv-swayed",
      { "aria-label": label, "data-tip": label, onclick: () => seek(positionOf(variable)) },
      picture,
    );
  };
  const effect =
    changes && (changes.length ? `, and changed ${plural(changes.length, "label")}:` : ", and changed no label.");
  return el(
    ".fv-mistake",
    {},
    el("", {}, `As a neighbour it voted in ${plural(voted.length, "later decision")}`, effect || "."),
    changes?.length > 0 && el(".fv-votes", {}, changes.map(changed)),
    correct && el("button.fv-button", { onclick: () => correct(step.variable) }, "What if this one had been right?"),
  );
}
