// The pictures of one class, of none, or the most doubtful of all: to accept or to move, many at once.

import { answerCard, NO_CLASS } from "./cards.js";
import { arrowKeysAmong, className, el, range, setChildren } from "./common.js";
import { once } from "./labelling-outbox.js";

export function groupPanel(/** @type {Labelling} */ data, outbox, draft, onAnswer) {
  const { name, page, pages, shown, open } = data.group;
  const fileOf = (index) => data.images[index].name;
  const show = (group, page) => {
    draft.picked.clear();
    outbox.send({ group, page });
  };
  const tab = (group, title, count) =>
    el(
      "button.fv-button",
      { "aria-pressed": String(group === name), onclick: () => show(group, 0) },
      title,
      el("span.fv-faint", {}, count.toLocaleString("en")),
    );
  const tabs = el(
    ".fv-groups",
    {},
    tab("doubtful", "Most doubtful", open),
    data.classes.map((kind, way) => tab(String(way), className(kind), data.counts[way])),
    tab("none", className(NO_CLASS), data.asideCount),
  );

  const cards = range(shown).map((index) => answerCard(data, index, "button"));
  const bar = el(".fv-actions");
  let last = 0;
  function pick(index, { shiftKey }) {
    const on = !draft.picked.has(fileOf(index));
    for (const each of shiftKey
      ? range(Math.abs(index - last) + 1).map((step) => Math.min(index, last) + step)
      : [index])
      draft.picked[on ? "add" : "delete"](fileOf(each));
    last = index;
    render();
  }
  cards.forEach((card, index) => card.addEventListener("click", (event) => pick(index, event)));
  arrowKeysAmong(cards);

  function answer(indices, labelOf) {
    draft.picked.clear();
    outbox.add({ answers: Object.fromEntries(indices.map((index) => [fileOf(index), labelOf(index)])) });
    onAnswer();
    render();
  }

  function render() {
    const picked = range(shown).filter((index) => draft.picked.has(fileOf(index)));
    cards.forEach((card, index) => card.setAttribute("aria-pressed", String(picked.includes(index))));
    const accepted = picked.length ? picked : range(shown).filter((index) => !data.cards[index].byPerson);
    const own = (index) => (data.cards[index].aside ? null : data.labels[data.cards[index].likeliest[0][0]]);
    const button = (text, enabled, onclick, attributes = {}) =>
      el(
        "button.fv-button",
        { "aria-disabled": String(!enabled), onclick: () => enabled && onclick(), ...attributes },
        text,
      );
    const move = el(
      "select.fv-button",
      {
        "aria-label": "Move to",
        // On a closed menu these keys would pick an entry, and so move the pictures at once.
        onkeydown(event) {
          if (!/^(Arrow.*|Page.*|Home|End|\S)$/.test(event.key)) return;
          // Safari has no showPicker, but on a Mac these two keys open the menu themselves.
          if (!move.showPicker && navigator.platform.startsWith("Mac") && /^Arrow(Up|Down)$/.test(event.key)) return;
          event.preventDefault();
          move.showPicker?.();
        },
        disabled: !picked.length,
        onchange: () => answer(picked, () => data.labels[move.selectedIndex - 1] ?? null),
      },
      el("option", {}, picked.length ? `Move ${picked.length} to…` : "Move to…"),
      [...data.classes, NO_CLASS].map((kind) => el("option", {}, kind.name)),
    );
    setChildren(
      bar,
      button(
        picked.length ? `Accept ${picked.length}` : `Accept all ${accepted.length} shown`,
        accepted.length > 0,
        null,
        { onclick: once(() => accepted.length > 0 && answer(accepted, own)) },
      ),
      move,
      el(
        "span.fv-faint",
        {},
        shown ? "Tap pictures to pick them. The most doubtful come first." : "There is no picture here.",
      ),
      pages > 1 &&
        el(
          ".fv-pages",
          {},
          button("‹", page > 0, () => show(name, page - 1), { "aria-label": "Previous page" }),
          `${page + 1} / ${pages}`,
          button("›", page < pages - 1, () => show(name, page + 1), { "aria-label": "Next page" }),
        ),
    );
  }

  render();
  return [tabs, bar, el(".fv-gallery", {}, cards)];
}
