// One map: pictures or markers at their places, to hover over and to draw a loop around.

import { arrowKeysAmong, el, fill, onResize, percent, range, svg, term, tile } from "./common.js";

const REACH = 16; // pixels from a point, within which it is hovered
const STAR = "M0-13 3.8-4.5 12.4-4 5.7 2.2 7.7 10.7 0 6.2-7.7 10.7-5.7 2.2-12.4-4-3.8-4.5z";

/** By the even-odd rule. */
function isInside([x, y], loop) {
  const crosses = ([x1, y1], [x2, y2]) => y1 > y !== y2 > y && x < x1 + ((x2 - x1) * (y - y1)) / (y2 - y1);
  return loop.filter((corner, place) => crosses(corner, loop.at(place - 1))).length % 2 === 1;
}

export function mapPanel(
  /** @type {Maps} */ data,
  /** @type {Maps["panels"][0]} */ panel,
  { colourOf, hover, choose, offer },
) {
  const { images, domains, pictureSize, canvas } = data;
  const { space, points } = panel;
  const picture = (image, index) => {
    const shape = domains.length > 1 && el("span.fv-shape", {}, domains[image.domain].glyph);
    return fill(tile(data, index, colourOf(image), shape), { "data-support": index < data.supports });
  };
  const marker = (image) =>
    svg("path.point", { d: `${domains[image.domain].path}z`, style: { fill: colourOf(image) } });
  const items = images.map(pictureSize ? picture : marker);
  const star = data.prototype && svg("path.point.fv-star", { d: STAR });
  const [ring, lasso] = [el(".fv-ring", { hidden: "" }), svg("polygon.fv-lasso")];
  const stage = el(
    ".fv-stage",
    { "data-space": space, "data-ready": "true", "data-offers": true },
    el(".fv-overlay", {}, pictureSize && items, ring),
    svg("svg", {}, !pictureSize && items, star, lasso),
  );
  const measure = ([name, [share, chance]]) =>
    el(
      "span",
      { "data-tip": `By chance, ${percent(chance)} of an image's neighbours would share its ${name}.` },
      `same ${name} `,
      el("b", {}, percent(share)),
    );
  const title = el("b", {}, term(panel.title[0].toUpperCase() + panel.title.slice(1), panel.about));
  const node = el(
    ".fv-map.fv-panel",
    {},
    el(".fv-map-title", {}, title, Object.entries(panel.shares).map(measure)),
    stage,
  );
  if (pictureSize) arrowKeysAmong(items);

  let places = [];
  const put = (item, index) => fill(item, { style: { left: `${places[index][0]}px`, top: `${places[index][1]}px` } });
  function layOut() {
    const [across, down] = [stage.clientWidth / canvas[0], stage.clientHeight / canvas[1]];
    places = points.map(([x, y]) => [x * across, (canvas[1] - y) * down]);
    stage.style.setProperty("--picture", `${(pictureSize + 3) * Math.min(across, down)}px`);
    if (pictureSize) items.forEach(put);
    else items.forEach((item, index) => item.setAttribute("transform", `translate(${places[index]}) scale(0.6)`));
    if (star) star.setAttribute("transform", `translate(${places.at(-1)})`);
  }

  let loop = null;
  function follow(event) {
    const { left, top } = stage.getBoundingClientRect();
    const at = [event.clientX - left, event.clientY - top];
    if (event.type === "pointerdown" && (event.pointerType !== "touch" || stage.closest(".fv-looping"))) {
      stage.setPointerCapture(event.pointerId);
      loop = [];
    }
    loop?.push(at);
    lasso.setAttribute("points", loop?.join(" ") ?? "");
    const gaps = images.map((_, index) => Math.hypot(places[index][0] - at[0], places[index][1] - at[1]));
    const least = Math.min(...gaps);
    if (least < REACH && !(loop?.length > 2)) offer(gaps.indexOf(least), items[gaps.indexOf(least)]);
    hover(least < REACH && !(loop?.length > 2) ? gaps.indexOf(least) : null, {
      left: event.clientX,
      top: event.clientY,
    });
  }
  function finish() {
    const inside = loop?.length > 3 && range(images.length).filter((index) => isInside(places[index], loop));
    loop = null;
    lasso.setAttribute("points", "");
    if (inside && inside.length) choose(inside);
  }
  const leave = ({ pointerType }) => pointerType === "touch" || hover(null);
  fill(stage, {
    onpointerdown: follow,
    onpointermove: follow,
    onpointerup: finish,
    onpointercancel: finish,
    onpointerleave: leave,
    ondblclick: () => choose(null),
  });

  let stop;
  return {
    node,
    start() {
      stop = onResize(stage, layOut);
    },
    mark(index) {
      ring.hidden = index === null;
      if (index !== null) put(ring, index);
    },
    select: (chosen) =>
      items.forEach((item, index) => item.classList.toggle("fv-aside", Boolean(chosen) && !chosen.has(index))),
    destroy: () => stop(),
  };
}
