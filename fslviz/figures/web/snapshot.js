// A button that saves the figure, as it stands, as a PNG. The browser draws it from an SVG that holds a copy.

import { el, fill, svg, themeColour } from "./common.js";

const SNAPSHOT_SCALE = 2;
const LINE_HEIGHT = 1.35; // of .fv, whose `font` is lost in cssText because it holds a variable
const THEME_COLOURS = ["text", "paper", "accent"];

export function cameraButton(root, fileName) {
  const icon = svg(
    "svg",
    { viewBox: "0 0 24 24" },
    svg("path", {
      d: "M9 4 7 6H3v14h18V6h-4l-2-2zm3 4.5a4.5 4.5 0 1 1 0 9 4.5 4.5 0 0 1 0-9z",
      "fill-rule": "evenodd",
    }),
  );
  const save = async () => el("a", { href: await snapshot(root), download: `${fileName()}.png` }).click();
  return el(
    "button.fv-button.fv-snapshot",
    { title: "Save as an image", "aria-label": "Save as an image", onclick: save },
    icon,
  );
}

/** Inside the SVG, vh and media queries would measure the SVG and not the window. */
const asOnScreen = (css) =>
  css
    .replace(/([\d.]+)vh/g, (_, share) => `${(share * innerHeight) / 100}px`)
    .replace(/@media ([^{]+)/g, (_, query) => `@media ${matchMedia(query).matches ? "all" : "not all"} `);

async function snapshot(root) {
  const figure = root.closest(".fv");
  const { width, height } = figure.getBoundingClientRect();
  const [margin, computed, copy] = [12, getComputedStyle(figure), figure.cloneNode(true)];
  const twins = (selector) =>
    [...figure.querySelectorAll(selector)].map((node, place) => [node, copy.querySelectorAll(selector)[place]]);
  for (const [input, twin] of twins("input")) twin.setAttribute("value", input.value);
  for (const [option, twin] of twins("option")) twin.toggleAttribute("selected", option.selected);
  for (const [canvas, twin] of twins("canvas"))
    twin.replaceWith(
      el("img", {
        src: canvas.toDataURL(),
        style: {
          position: getComputedStyle(canvas).position,
          width: `${canvas.clientWidth}px`,
          height: `${canvas.clientHeight}px`,
        },
      }),
    );
  // Safari decodes a large picture in the background when it first draws it, and leaves it out meanwhile.
  for (const picture of copy.querySelectorAll("img")) picture.setAttribute("decoding", "sync");
  for (const extra of copy.querySelectorAll(".fv-snapshot, .fv-tooltip, .fv-on-screen")) extra.remove();
  const colours = Object.fromEntries(THEME_COLOURS.map((name) => [`--fv-${name}`, themeColour(root, name)]));
  const inherited = Object.fromEntries(
    ["--fv-room", "--fv-scale", "font-family", "font-size", "font-variant-numeric", "color-scheme"].map((name) => [
      name,
      asOnScreen(computed.getPropertyValue(name)),
    ]),
  );
  fill(copy, { style: { ...colours, ...inherited, "line-height": LINE_HEIGHT, width: `${width}px` } });

  const rules = await styleRules(computed.fontFamily);
  const [whole, tall] = [Math.ceil(width + 2 * margin), Math.ceil(height + 2 * margin)];
  const frame = svg(
    "svg",
    { width: whole, height: tall },
    svg("foreignObject", { x: margin, y: margin, width: whole, height: tall }, el("style", {}, rules), copy),
  );
  const image = el("img", {
    src: `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(frame).replace(/(?![\t\n\r])\p{Cc}/gu, "\ufffd"))}`,
  });
  await image.decode();
  const canvas = el("canvas", { width: SNAPSHOT_SCALE * whole, height: SNAPSHOT_SCALE * tall });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: colours["--fv-paper"] });
  context.drawImage(image, 0, 0, canvas.width, canvas.height); // Safari's first drawing can lack pictures.
  await new Promise((resolve) => setTimeout(resolve, 200)); // Its fonts load after it does, and no event says when.
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

/** The figures' own rules, and their font as data: an SVG in an image may fetch nothing. */
async function styleRules(fontFamily) {
  const rules = [...document.styleSheets].flatMap((sheet) =>
    [...sheet.cssRules].map((rule) => ({ rule, base: sheet.href ?? location.href })),
  );
  const texts = rules.map(async ({ rule, base }) => {
    if (!(rule instanceof CSSFontFaceRule))
      return /\.fv|plotly|\.vis-/.test(rule.cssText) ? asOnScreen(rule.cssText) : "";
    const address = rule.style.getPropertyValue("src").match(/url\("(.+?)"\)/)?.[1];
    if (
      !address ||
      !fontFamily.includes(rule.style.getPropertyValue("font-family").replaceAll('"', "")) ||
      rule.style.getPropertyValue("font-style") === "italic"
    )
      return "";
    const blob = await (await fetch(new URL(address, base))).blob();
    const inlined = await new Promise((resolve) =>
      Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(blob),
    );
    return rule.cssText.replace(address, inlined);
  });
  return (await Promise.all(texts)).join("\n");
}
