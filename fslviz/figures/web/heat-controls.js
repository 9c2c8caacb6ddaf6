// What stands beside a large heat map: the choice of classes, how the score adds up, and the support's pictures.

import { el, fill, setChildren, signed, term } from "./common.js";
import { mapOf, paintHeat, paintMatches, termsOf, usualChoice } from "./heat-maps.js";
import { overlaid, swatch } from "./heat-small.js";

const TERMS = {
  patches: ["Sum over the patches", "The exact part of the map. Its cells add up to this."],
  whole: [
    "Whole-picture vectors",
    "A class token, or your own module's output. Its part of the map is an estimate from hiding regions, which is scaled to add up to this.",
  ],
  rest: ["The rest", "Terms that no place in this picture has, such as the lengths of the prototypes."],
};
const ABOUT_NEIGHBOUR =
  "The map shows what each part of the picture adds to its likeness to the neighbour, and so to that neighbour's vote.";

/**
 * @param {HTMLElement} canvas The map is painted on it.
 * @param {{row: number, truth: number | null, decision: number, choice?: Partial<HeatChoice>, onLam?: (at: number) => void}} start
 */
export function heatControls(/** @type {Heat} */ heat, canvas, /** @type {HeatSource} */ source, start) {
  const choice = { ...usualChoice(heat, start.truth), ...start.choice };
  const [keys, sums, examples, lam] = [el(".fv-legend"), el("table.fv-look-sums"), el(".fv-look-examples"), el("b")];
  const [verdict, about] = [el(""), el(".fv-faint")];
  let [matches, shown, asked] = [null, [], null];

  const option = (text, value) => el("option", { value }, text);
  const ways = () => heat.classes.map(({ name }, way) => option(way === start.truth ? `${name} (true)` : name, way));
  const label = el(
    "select.fv-button",
    { "aria-label": "Evidence for", onchange: () => choose(label.value, choice.against, choice.label) },
    ways(),
    heat.neighbour && option("the strongest neighbour", "neighbour"),
  );
  const against = el(
    "select.fv-button",
    { "aria-label": "against", onchange: () => choose(choice.label, against.value, choice.against) },
    ways(),
    option("the mean of the others", "others"),
  );
  const againstRow = el("label", {}, "against", against);
  const slider = el("input", {
    type: "range",
    max: heat.mixes.length - 1,
    "aria-label": "λ of the heat map",
    oninput() {
      choice.setting = slider.valueAsNumber;
      start.onLam?.(choice.setting);
      show();
    },
  });

  /** If both would be the same class, the two swap. */
  function choose(first, second, replaced) {
    choice.neighbour = first === "neighbour";
    if (choice.neighbour) return show();
    const [one, other] = [Number(first), second === "others" || second === null ? null : Number(second)];
    const swapped = one === choice.label ? { label: replaced ?? (one ? 0 : 1), against: other } : { against: replaced };
    Object.assign(choice, { label: one, against: other }, one === other && swapped);
    show();
  }

  function show() {
    const names = [choice.label, choice.against].map((way) => heat.classes[way]?.name ?? "the others");
    const terms = termsOf(heat, choice);
    label.value = choice.neighbour ? "neighbour" : choice.label;
    against.value = choice.against ?? "others";
    againstRow.hidden = Boolean(choice.neighbour);
    slider.value = choice.setting;
    lam.textContent = `λ = ${(choice.setting / 100).toFixed(2)}`;
    paintHeat(canvas, heat.shape, mapOf(heat, choice));
    setChildren(
      keys,
      swatch("for", choice.neighbour ? "like the neighbour" : `speaks for ${names[0]}`),
      swatch("against", choice.neighbour ? "unlike it" : `speaks for ${names[1]}`),
    );
    const line = (title, value) => el("tr", {}, el("th", {}, title), el("td", {}, signed(value)));
    const what = heat.kind === "centroids" ? "Centroid factors" : "Score";
    setChildren(
      sums,
      Object.entries(TERMS).map(([name, words]) => terms[name] !== null && line(term(words[0], words[1]), terms[name])),
      line(choice.neighbour ? "The neighbour's vote" : `${what} of ${names[0]}, less ${names[1]}`, terms.score),
    );
    about.textContent = choice.neighbour ? ABOUT_NEIGHBOUR : heat.about;
    verdict.textContent = `${heat.title} gives this picture the class “${heat.classes[heat.labels[choice.setting]].name}”.`;
    showExamples();
  }

  async function showExamples() {
    const rival = choice.against ?? usualChoice({ ...heat, labels: [choice.label] }, null, 0).against;
    const wanted = choice.neighbour ? [null] : [choice.label, rival];
    const mine = wanted.join();
    if (asked === mine) return;
    asked = mine;
    const classes = wanted.filter((way) => way !== null);
    const found = await source
      .matches(start.row, start.decision, classes, choice.neighbour ? heat.neighbour.row : null)
      .catch(() => null);
    if (asked !== mine || !found) return;
    matches = found;
    shown = found.examples
      .filter(({ way }) => wanted.includes(way))
      .map((example) => ({ example, ...overlaid(example.src, example.shape) }));
    const group = (way) => {
      const own = shown.filter(({ example }) => example.way === way).map(({ node }) => node);
      const title =
        way === null ? "The neighbour" : swatch(way === choice.label ? "for" : "against", heat.classes[way].name);
      return el("", {}, el("", {}, title), el("", {}, own.length ? own : "This page carries none of its pictures."));
    };
    const by = found.by ? `to ${found.by}` : "in colour";
    const hint = `Point at a place in the picture. The places that look like it ${by} light up here.`;
    setChildren(examples, wanted.map(group), el(".fv-faint", {}, hint));
  }

  function pointAt(place) {
    for (const { example, canvas: veil } of shown) {
      veil.hidden = !place;
      if (place) paintMatches(veil, matches.query, example, place);
    }
  }

  const node = fill(el(".fv-look-controls"), {}, [
    verdict,
    el("label", {}, "Evidence for", label),
    againstRow,
    heat.kind === "gpn" && el("label", {}, lam, el("span.fv-look-lam.fv-faint", {}, "knowledge", slider, "support")),
    keys,
    examples,
    sums,
    about,
  ]);
  show();
  return { node, pointAt, choice };
}
