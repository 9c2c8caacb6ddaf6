// Shared by every figure. A figure's script defines draw(root, data, host), which may return
// { restore(state), destroy() }. Names reach the page only as text nodes and attributes, never as markup.
//
// In the app, host.report(change) tells the server. host.link(values) writes into the URL, and
// host.remember(state) keeps a state for the figure's return, both without it. An offline page has none of them.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [property, v] of Object.entries(value)) node.style.setProperty(property, v);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

/** el("span.a.b", attributes, ...children) */
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), { class: classes.join(" ") || null, ...attributes }, children);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(node, { class: classes.join(" ") || null, ...attributes }, children);
}

const setChildren = (node, ...children) => node.replaceChildren(...fill(new DocumentFragment(), {}, children).childNodes);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const percent = (share) => `${Math.round(100 * share)}%`;
const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function signed(value, digits = 2) {
  const text = Math.abs(value).toFixed(digits);
  return Number(text) === 0 ? text : (value < 0 ? "−" : "+") + text;
}

/** A theme colour as the canvas and Plotly need it. */
function themeColour(root, name) {
  const probe = root.appendChild(el("span", { style: { color: `var(--fv-${name})` } }));
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

const className = (kind) => el("span.fv-class", { style: { "--c": kind.colour } }, kind.name);
const domainName = (domain) => `${domain.glyph} ${domain.name}`;
const errorMark = () => el("span.fv-mark.fv-wrong", { "aria-label": "wrong" }, "✗");
const outsiderMark = () => el("span.fv-mark.fv-outsider", { "aria-label": "outsider" }, "∅");

/** Never true while the image's class is unknown. */
const isMistake = (data, index, label) => data.images[index].truth !== null && data.images[index].truth !== label;
const verdictMark = (data, index, label) => (data.images[index].truth === null ? "" : isMistake(data, index, label) ? "✗ " : "✓ ");

/** A picture in a frame of `colour`. */
function tile(data, index, colour, ...marks) {
  const image = data.images[index];
  const picture = el("img", { src: image.src, alt: data.classes[image.truth]?.name ?? image.name, draggable: "false" });
  return el("span.fv-tile", { "data-image": index, style: colour ? { "--c": colour } : {} }, picture, marks);
}

/** A word that explains itself on hover or focus. */
const term = (text, meaning) => el("span.fv-term", { tabindex: 0, "data-tip": meaning }, text);

function imageCard(data, index, ...lines) {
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
      el(".fv-faint", {}, image.name),
    ),
  );
}

/** One tooltip for a figure: it follows anything with data-tip, or with data-image through `describe`. */
function tooltip(root, describe) {
  const box = root.appendChild(el(".fv-tooltip", { role: "tooltip", hidden: "" }));
  const hide = () => (box.hidden = true);
  function show(content, { left, right = left, top, bottom = top }) {
    setChildren(box, content);
    box.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = box;
    box.style.left = `${Math.max(4, right + 12 + width > innerWidth ? left - 12 - width : right + 12)}px`;
    box.style.top = `${Math.max(4, bottom + 8 + height > innerHeight ? top - 8 - height : bottom + 8)}px`;
  }
  function follow({ target }) {
    const source = target.closest("[data-tip], [data-image]");
    if (source) show(source.dataset.tip ?? describe(Number(source.dataset.image)), source.getBoundingClientRect());
  }
  fill(root, { onpointerover: follow, onfocusin: follow, onpointerout: hide, onfocusout: hide }, []);
  root.addEventListener("keydown", ({ key }) => key === "Escape" && hide());
  return { show, hide };
}

/** Make many pictures one stop for Tab, with the arrow keys moving among them. */
function arrowKeysAmong(items) {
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
function onResize(node, redraw) {
  const observer = new ResizeObserver(() => node.clientWidth && requestAnimationFrame(redraw));
  observer.observe(node);
  redraw();
  return () => observer.disconnect();
}
