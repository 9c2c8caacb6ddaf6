// Label a folder: answer a question, see what that changed, and go through the classes.

import { answerTooltip } from "./cards.js";
import { el, fill, svg } from "./common.js";
import { groupPanel } from "./labelling-group.js";
import { outboxOf } from "./labelling-outbox.js";
import { changeStrip, questionPanel } from "./labelling-questions.js";

// What is half typed or picked outlasts the redraw that the server's answer brings.
const drafts = {};

export function draw(root, /** @type {Labelling} */ data, /** @type {Host} */ host) {
  drafts[data.job.id] ??= { text: "", typing: false, unknown: "", own: new Set(), picked: new Set() };
  const draft = drafts[data.job.id];
  const outbox = outboxOf(data.job, draft.own, host);
  const questions = questionPanel(data, outbox, draft);
  fill(root, { "data-steps": data.job.steps.length }, [
    el(".fv-standing", {}, el(".fv-lead", {}, data.lead), goalMenu(data, outbox)),
    data.warning !== "" &&
      el(".fv-warning", { role: "note" }, el("", {}, data.warning), data.sides && sidesMap(data.sides)),
    questions.panel,
    changeStrip(data),
    groupPanel(data, outbox, draft, questions.render),
  ]);
  answerTooltip(root, data);
  root.addEventListener("focusin", ({ target }) => {
    draft.inGroup = !target.closest(".fv-ask");
  });
  if (draft.inGroup && document.activeElement === document.body)
    root.querySelector(".fv-groups [aria-pressed=true]")?.focus({ preventScroll: true });
  const field = () => root.querySelector(".fv-ask input");
  if (draft.typing) {
    field()?.focus();
    field()?.setSelectionRange(draft.text.length, draft.text.length);
  }
  document.addEventListener("keydown", questions.onKey);
  return {
    destroy() {
      draft.typing = document.activeElement === field();
      outbox.close();
      document.removeEventListener("keydown", questions.onKey);
    },
  };
}

function goalMenu(/** @type {Labelling} */ { goal }, outbox) {
  const options = goal.offered.map((value) => new Option(`${value}%`, value, false, value === goal.chosen));
  const onchange = ({ target }) => outbox.send({ goal: target.value });
  return el("label.fv-faint", {}, "Goal: errors under ", el("select.fv-button", { onchange }, options));
}

function sidesMap([examples, pictures]) {
  const dots = (points, kind) => points.map(([cx, y]) => svg(`circle.${kind}`, { cx, cy: -y, r: 0.05 }));
  const about = "A map of both sides. Points that lie close together look alike to the backbones.";
  return el(
    ".fv-sides",
    { title: about },
    svg(
      "svg",
      { viewBox: "-1.1 -1.1 2.2 2.2", role: "img", "aria-label": about },
      dots(pictures, "fv-side-picture"),
      dots(examples, "fv-side-example"),
    ),
    el("", {}, el(".fv-side-example", {}, "● examples"), el(".fv-faint", {}, "○ pictures")),
  );
}
