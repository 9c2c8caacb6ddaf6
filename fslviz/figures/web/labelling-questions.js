// The question on screen, the ways to answer it, and those that come next.

import { NO_CLASS, verdictOf } from "./cards.js";
import { el, fill, percent, setChildren, term, tile } from "./common.js";
import { once } from "./labelling-outbox.js";

const WHY_CHOSEN = "It is in doubt, and so are pictures like it. Your answer labels them all again.";
const WHY_RANDOM =
  "This picture was drawn at random. Your answer is compared with the guess to measure the error, and is then learnt from. If you skip it, the top of the error's interval counts the guess as wrong.";

export function questionPanel(/** @type {Labelling} */ data, outbox, draft) {
  const panel = el(".fv-ask.fv-panel");
  const fileOf = (question) => data.images[question.card].name;
  let keys = {};

  /** The questions that no waiting step has dealt with, and the step to undo: this tab's last, or else the job's. */
  function outlook() {
    const waiting = outbox.waiting();
    const undone = new Set(waiting.map((event) => event.undo));
    const fresh = waiting.filter((event) => !event.undo && !undone.has(event.id));
    const stored = data.job.steps.filter(([id]) => !undone.has(id));
    const done = new Set(fresh.flatMap((step) => step.skip ?? Object.keys(step.answers)));
    const steps = [...stored, ...fresh.map(({ id }) => [id, "your last step"])];
    // After an undo the server picks the question, and a key pressed before then would answer another.
    return {
      open: stored.length < data.job.steps.length ? [] : data.questions.filter((each) => !done.has(fileOf(each))),
      last: steps.findLast(([id]) => draft.own.has(id)) ?? steps.at(-1),
    };
  }

  function act(event) {
    Object.assign(draft, { inGroup: false, unknown: "" });
    outbox.add(event);
    render();
  }

  function render() {
    const {
      open: [question, ...next],
      last,
    } = outlook();
    keys = {};
    function button(key, action, selector, ...content) {
      keys[key.toLowerCase()] = action;
      const attributes = {
        onclick: once(() => action?.()),
        "aria-disabled": String(!action),
        "aria-keyshortcuts": key,
      };
      return el(`button.fv-button${selector}`, attributes, content, el("kbd", { "aria-hidden": "true" }, key));
    }
    const undo = button("U", last ? () => act({ undo: last[0] }) : null, "", "Undo");
    if (last) undo.title = `Undo ${last[1]}`;
    if (!question) {
      const words = outbox.waiting().length ? "Labelling again…" : "Nothing is left to ask.";
      return setChildren(
        panel,
        el(".fv-asked.fv-faint", {}, words),
        el(".fv-choosing", {}, el(".fv-actions", {}, undo)),
      );
    }
    const answer = (label) => () => act({ answers: { [fileOf(question)]: label } });
    const { aside, belongs, likeliest } = data.cards[question.card];
    const guess = aside ? null : likeliest[0][0];
    function choice(key, way, share) {
      const [kind, sample] = [data.classes[way] ?? NO_CLASS, data.images[data.samples[way]]];
      const words = el("span.fv-words", {}, el("b", {}, kind.name), el("span.fv-faint", {}, percent(share)));
      const node = button(
        key,
        answer(way === null ? null : data.labels[way]),
        ".fv-choice",
        sample && el("img", { src: sample.src, alt: "", "data-look": data.images.indexOf(sample) }),
        words,
      );
      return fill(node, { "data-guess": way === guess, title: kind.name, style: { "--c": kind.colour } });
    }
    const choices = [
      ...question.choices.map(([way, share], place) => choice(String(place + 1), way, share)),
      choice("0", null, 1 - belongs),
    ];
    keys.enter = answer(guess === null ? null : data.labels[guess]);
    const field = el("input", {
      list: "fv-classes",
      placeholder: "A new or other class",
      "aria-label": "A new or other class",
      maxlength: 200,
      value: draft.text,
      enterkeyhint: "done",
    });
    fill(field, {
      oninput: () => (draft.text = field.value),
      onfocus: () => (draft.typing = true),
      onkeydown: ({ key }) => key === "Escape" && field.blur(),
    });
    keys.n = () => field.focus();
    function onsubmit(event) {
      event.preventDefault();
      const name = field.value.trim();
      const key = (text) => text.toLowerCase().replace(/[\s_]+/g, " ");
      const isKnown = [...data.labels, NO_CLASS.name].some((label) => key(label) === key(name));
      Object.assign(draft, { text: "", typing: false, unknown: isKnown ? "" : name });
      if (isKnown) return answer(name)();
      render();
      /** @type {HTMLElement} */ (panel.querySelector(".fv-new button"))?.focus();
    }
    function newClass(name) {
      const make = () => act({ answers: { [fileOf(question)]: name }, new: [name] });
      const retype = () => {
        Object.assign(draft, { text: name, unknown: "" });
        render();
        panel.querySelector("input").focus();
      };
      return el(
        ".fv-actions.fv-new",
        { role: "alert" },
        `There is no class “${name}” yet.`,
        el("button.fv-button", { onclick: retype }, "Correct the name"),
        el("button.fv-button", { onclick: make }, "Add it as a new class"),
      );
    }
    const known = el(
      "datalist",
      { id: "fv-classes" },
      data.labels.map((value) => el("option", { value })),
    );
    setChildren(
      panel,
      el(
        ".fv-asked",
        {},
        el("img", {
          src: question.picture,
          alt: fileOf(question),
          title: fileOf(question),
          "data-look": question.card,
        }),
      ),
      el(
        ".fv-choosing",
        {},
        el(
          "",
          {},
          el("b", {}, "What is this? "),
          el(
            "span.fv-faint",
            {},
            question.random ? term("This is a random check.", WHY_RANDOM) : term("Why this one?", WHY_CHOSEN),
            el("span.fv-keys", {}, " Enter takes the guess, which is outlined."),
          ),
        ),
        el(".fv-choices", {}, choices),
        el(
          ".fv-actions",
          {},
          el("form", { onsubmit }, field, known, el("button.fv-button", {}, "Answer")),
          button("S", () => act({ skip: fileOf(question) }), "", "Skip"),
          undo,
        ),
        draft.unknown !== "" && newClass(draft.unknown),
      ),
      el(
        ".fv-next",
        {},
        next.length > 0 && el(".fv-heading", {}, "Next"),
        next.map((each) => tile(data, each.card)),
      ),
    );
  }

  function onKey(event) {
    const { key, target, ctrlKey, metaKey, altKey, repeat } = event;
    if (
      target.closest(
        "input:not([role=combobox][aria-expanded=false]), textarea, select, [role=dialog], [role=listbox]",
      ) ||
      repeat ||
      altKey
    )
      return;
    // A redraw takes the focus from whichever button below had it, and Enter was meant for that.
    if (key === "Enter" && (draft.inGroup || target.closest("button, a, summary, input"))) return;
    const action = ctrlKey || metaKey ? key === "z" && keys.u : keys[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  render();
  return { panel, onKey, render };
}

export function changeStrip(/** @type {Labelling} */ data) {
  const change = ({ card, before, gone }) =>
    el(
      ".fv-change",
      {},
      tile(data, card, verdictOf(data, card).colour),
      el(
        "",
        {},
        el("s.fv-faint", {}, gone ?? data.classes[before]?.name ?? "none"),
        el("b", {}, data.cards[card].aside ? "none" : verdictOf(data, card).name),
      ),
    );
  return el(
    ".fv-changes",
    {},
    el(
      "span",
      { role: "status" },
      data.changed || "Each answer labels all the pictures again. What changes shows here.",
    ),
    data.changes.map(change),
  );
}
