// The ways to open any picture of a figure large: a click, its magnifier, or Enter.

import { byTouch, className, el, fill, svg } from "./common.js";
import { look } from "./look.js";

const PICTURES = "[data-image], [data-look]";
// In these a click already does something else, so only the magnifier and the key Z open the picture.
const ACTING = "button, a, [data-acts]";
const LOUPE = 20;

export function closerLook(root, data, /** @type {Host} */ host) {
  let pointed = null;
  const glass = svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: "M10 10l4 4M11 7a4 4 0 1 1-8 0 4 4 0 0 1 8 0" }));
  const loupe = el(
    "button.fv-loupe.fv-on-screen",
    { hidden: "", tabindex: -1, title: "Look closer (Z)", "aria-label": "Look closer", onclick: () => open(pointed) },
    glass,
  );
  const pictureAt = (target) => (target.closest("dialog") ? null : target.closest(PICTURES));

  function offer(picture, own = picture?.getBoundingClientRect()) {
    pointed = picture;
    loupe.hidden = !pointed;
    if (!pointed) return;
    const frame = root.parentElement.getBoundingClientRect();
    // It must not cover the middle of a small picture, where a click does something else.
    const outside = own.width < 3 * LOUPE ? LOUPE - Math.min(LOUPE / 2, own.width / 4) : -2;
    fill(loupe, {
      style: { left: `${own.left - frame.left - outside}px`, top: `${own.top - frame.top - outside}px` },
    });
  }
  const follow = ({ target }) => loupe.contains(target) || target.closest("[data-offers]") || offer(pictureAt(target));
  host.offerLook = offer;

  function open(picture) {
    const pictures = picture.pictures ?? data;
    const image = pictures.images[picture.dataset.look ?? picture.dataset.image];
    const kind = pictures.classes?.[image.truth];
    const view = look(image, host, picture.opens);
    const dialog = el(
      "dialog.fv-closer",
      {
        role: "dialog",
        "aria-label": "A closer look",
        onclose() {
          view.destroy();
          dialog.remove();
        },
        onpointerdown: ({ target }) => target === dialog && dialog.close(),
        onkeydown: (event) => event.stopPropagation(), // The page's own keys must not act behind it.
      },
      el(
        "",
        {},
        el(
          ".fv-closer-title",
          {},
          el(
            "b",
            {},
            kind
              ? className(kind)
              : pictures.labelled && pictures.classes.length
                ? "Of another class"
                : "A closer look",
          ),
          el("span.fv-faint", {}, "truth" in image && image.name), // A lesson's file names would give its answer away.
          el("button.fv-button", { "aria-label": "Close", onclick: () => dialog.close() }, "✕"),
        ),
        view.node,
      ),
    );
    loupe.hidden = true;
    root.after(dialog);
    dialog.showModal();
    view.stage.focus({ preventScroll: true });
  }

  fill(root, {
    onpointerover: (event) => event.pointerType === "touch" || follow(event),
    onpointerleave: ({ pointerType }) => pointerType === "touch" || fill(loupe, { hidden: "" }),
    onfocusin: (event) => event.target.matches(":focus-visible") && follow(event),
    onclick(event) {
      const picture = pictureAt(event.target);
      // A finger's first tap shows the picture's tooltip and its magnifier.
      const waits = byTouch() && picture !== pointed && !picture?.dataset.look;
      // The click's own action may have redrawn the figure, so the picture may no longer have its parents.
      const acts = event.composedPath().some((each) => each.matches?.(ACTING));
      if (picture && !waits && (picture.opens || !acts)) open(picture);
      else if (byTouch() && !event.target.closest("[data-offers]")) follow(event);
    },
    onkeydown(event) {
      const { key, target } = event;
      const inButton = target.matches("button") && target.querySelector(PICTURES);
      const picture = key.toLowerCase() === "z" ? inButton || pictureAt(target) : key === "Enter" && pictureAt(target);
      if (!picture || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      open(picture);
    },
  });
  root.addEventListener("scroll", () => fill(loupe, { hidden: "" }), true);
  root.append(loupe);
}
