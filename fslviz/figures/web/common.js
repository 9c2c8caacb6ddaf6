// Shared by every figure. Names reach the page only as text nodes and attributes, never as markup.

export function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [property, v] of Object.entries(value)) node.style.setProperty(property, v);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

/**
 * el("span.a.b", attributes, ...children)
 * @returns {HTMLElement & Record<string, any>}
 */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(node, { class: classes.join(" ") || null, ...attributes }, children);
}

export const setChildren = (node, ...children) =>
  node.replaceChildren(...fill(new DocumentFragment(), {}, children).childNodes);
export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const byTouch = () => matchMedia("(hover: none)").matches;
export const isNarrow = (node) => Boolean(node.closest(".fv-narrow"));

/** A whole number from a link, which may hold anything. */
export function within(text, low, high, otherwise) {
  const number = Number.parseInt(text, 10);
  return Number.isNaN(number) ? otherwise : Math.max(low, Math.min(high, number));
}

export function signed(value, digits = 2) {
  const text = Math.abs(value).toFixed(digits);
  return Number(text) === 0 ? text : (value < 0 ? "−" : "+") + text;
}

/** A theme colour as the canvas and Plotly need it. */
export function themeColour(root, name) {
  const probe = root.appendChild(el("span", { style: { color: `var(--fv-${name})` } }));
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

export const className = (kind) => el("span.fv-class", { style: { "--c": kind.colour } }, kind.name);
export const domainName = (domain) => `${domain.glyph} ${domain.name}`;
export const errorMark = () => el("span.fv-mark.fv-wrong", { "aria-label": "wrong" }, "✗");
export const truthDot = (kind) =>
  el("span.fv-dot", { "aria-label": `it is ${kind.name}`, style: { "--truth": kind.colour } });
export const mistakeKey = () => [
  el("span", {}, "A frame shows the class that was chosen."),
  el("span", {}, errorMark(), "wrong; the dot is its true class"),
];
export const outsiderMark = () => el("span.fv-mark.fv-outsider", { "aria-label": "outsider" }, "∅");

/** Never true while the image's class is unknown. */
export const isMistake = (/** @type {Pictures} */ data, index, label) =>
  data.images[index].truth !== null && data.images[index].truth !== label;
export const verdictMark = (/** @type {Pictures} */ data, index, label) =>
  data.images[index].truth === null ? "" : isMistake(data, index, label) ? "✗ " : "✓ ";

/** A picture in a frame of `colour`. */
export function tile(/** @type {Pictures} */ data, index, colour = null, ...marks) {
  const image = data.images[index];
  const picture = el("img", { src: image.src, alt: data.classes[image.truth]?.name ?? image.name, draggable: "false" });
  const attributes = {
    "data-image": index,
    "data-own": image.own,
    "data-mapped": Boolean(data.heat?.[image.row]),
    style: colour ? { "--c": colour } : {},
  };
  return Object.assign(el("span.fv-tile", attributes, picture, marks), { pictures: data });
}

/** Framed in the label that it was given. */
export function judgedTile(/** @type {Pictures} */ data, index, label) {
  const marks = isMistake(data, index, label) && [errorMark(), truthDot(data.classes[data.images[index].truth])];
  return tile(data, index, data.classes[label].colour, marks);
}

/** A word that explains itself on hover or focus. */
export const term = (text, meaning) => el("span.fv-term", { tabindex: 0, "data-tip": meaning }, text);

export function imageCard(/** @type {Pictures} */ data, index, ...lines) {
  const image = data.images[index];
  return el(
    ".fv-card",
    {},
    el("img", { src: image.src, alt: "" }),
    el(
      "",
      {},
      image.truth !== null && el("b", {}, className(data.classes[image.truth])),
      data.domains.length > 1 && el("", {}, domainName(data.domains[image.domain])),
      lines.flat().map((line) => line && el("", {}, line)),
      data.heat?.[image.row] && el("", {}, "This page carries its heat map."),
      el(".fv-faint", {}, image.name),
    ),
  );
}

/** One tooltip for a figure: it follows anything with data-tip, or with data-image through `describe`. */
export function tooltip(root, describe = undefined) {
  const box = root.appendChild(el(".fv-tooltip", { role: "tooltip", hidden: "" }));
  const hide = () => (box.hidden = true);
  function show(content, { left, right = left, top, bottom = top }) {
    setChildren(box, content);
    box.hidden = false;
    // A finger never hovers away.
    for (const type of byTouch() ? ["pointerdown", "scroll"] : [])
      addEventListener(type, hide, { once: true, capture: true });
    const { offsetWidth: width, offsetHeight: height } = box;
    box.style.left = `${Math.max(4, Math.min(innerWidth - width - 4, right + 12 + width > innerWidth ? left - 12 - width : right + 12))}px`;
    box.style.top = `${Math.max(4, bottom + 8 + height > innerHeight ? top - 8 - height : bottom + 8)}px`;
  }
  function follow({ target }) {
    const source = target.closest(describe ? "[data-tip], [data-image]" : "[data-tip]");
    if (source) show(source.dataset.tip ?? describe(Number(source.dataset.image)), source.getBoundingClientRect());
  }
  const ifMouse = (action) => (event) => event.pointerType !== "touch" && action(event);
  const onclick = (event) => byTouch() && !event.target.closest("button") && follow(event);
  const onfocusin = (event) => event.target.matches(":focus-visible") && follow(event);
  fill(root, { onpointerover: ifMouse(follow), onpointerout: ifMouse(hide), onclick, onfocusin, onfocusout: hide });
  root.addEventListener("keydown", ({ key }) => key === "Escape" && hide());
  return { show, hide };
}

/** Make many pictures one stop for Tab, with the arrow keys moving among them. */
export function arrowKeysAmong(items) {
  items.forEach((item, index) => {
    item.setAttribute("tabindex", index ? -1 : 0);
    item.addEventListener("keydown", (event) => {
      const next = items[index + ({ ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key] ?? NaN)];
      if (!next) return;
      event.preventDefault();
      item.setAttribute("tabindex", -1);
      next.setAttribute("tabindex", 0);
      next.focus();
    });
  });
}

/** Call `redraw` now and whenever `node` changes size. Returns the way to stop. */
export function onResize(node, redraw) {
  let request = 0;
  const observer = new ResizeObserver(() => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(() => node.clientWidth && redraw());
  });
  observer.observe(node);
  redraw();
  return () => {
    observer.disconnect();
    cancelAnimationFrame(request);
  };
}

// A method's probabilities can be far from how often it is right, so no figure may present them as that.
const ABOUT_SCORES =
  "This is the method's own score, and not the chance that the label is right. " +
  "The Confusions view of the Diagnose page measures how often such labels are right.";
export const scoreTerm = (word) => term(word, ABOUT_SCORES);
