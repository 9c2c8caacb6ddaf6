import { arrowKeysAmong, el, fill, range, svg, term } from "./common.js";

/** Queries as pictures, each tied to the prototype that it goes to. */
export function prototypeMap(/** @type {Lam} */ data) {
  const { classes, images, supports, size } = data;
  const at = ([x, y]) => `translate(${x} ${y})`;
  const scaledAt = (point) => `${at(point)} scale(${data.scale})`;
  const diamond = "M0 -10 10 0 0 10 -10 0Z";
  const picture = (index, side) => [
    images[index].own && svg("circle.fv-own-ring", { r: 0.85 * side }),
    svg("rect.fv-frame", { x: -side / 2, y: -side / 2, width: side, height: side, rx: 5 }),
    svg("image", { href: images[index].src, x: 2 - side / 2, y: 2 - side / 2, width: side - 4, height: side - 4 }),
  ];
  const isOwn = (query) => images[supports + query].own;
  const sideOf = (query) => (isOwn(query) ? 1.5 * size : size);
  const mark = (kind, glyph, side) =>
    svg(
      `g.fv-${kind}-mark`,
      { transform: at([side / 2 - 1, 1 - side / 2]) },
      svg("circle", { r: Math.min(7, size / 3) }),
      svg("text", { y: 3.5 }, glyph),
    );

  const spokes = data.queries.map(([x1, y1]) => svg("line.fv-spoke", { x1, y1 }));
  const pictures = data.queries.map((point, query) =>
    svg(
      "g.fv-query",
      { transform: at(point), "data-image": supports + query },
      picture(supports + query, sideOf(query)),
    ),
  );
  // A layer of their own, so that no picture covers a neighbour's mark.
  const marks = data.queries.map((point, query) =>
    svg("g.fv-marks", { transform: at(point) }, mark("wrong", "✗", sideOf(query)), mark("fixed", "✓", sideOf(query))),
  );
  arrowKeysAmong(pictures);
  const tracks = classes.map((kind, way) => {
    const [[x1, y1], [x2, y2]] = [data.knowledge[way], data.means[way]];
    const own = range(supports).filter((index) => images[index].truth === way);
    const pile = own
      .slice(0, 3)
      .map((index, depth) =>
        svg("g", { transform: at([4 * depth, -4 * depth]), "data-image": index }, picture(index, data.supportSize)),
      );
    return svg(
      "g.fv-track",
      { style: { "--c": kind.colour } },
      svg("line", { x1, y1, x2, y2 }),
      svg("path", { d: diamond, transform: scaledAt([x1, y1]), "data-tip": `The knowledge prototype of ${kind.name}` }),
      svg("g", { transform: scaledAt([x2, y2]) }, pile.reverse()),
    );
  });
  const prototypes = classes.map((kind) =>
    svg(
      "g.fv-prototype",
      { style: { "--c": kind.colour } },
      svg("circle", { r: 11 }),
      svg("text", { y: -17, transform: `scale(${data.scale ** -0.5})` }, kind.name),
    ),
  );

  const key = (shape, text) => el("span", {}, svg("svg.fv-key", { viewBox: "-12 -12 24 24" }, shape), text);
  const plane =
    "A linear projection, aimed at the centres of the classes, with pictures nudged apart. GPN measures in all dimensions, so the nearest prototype here is not always the one chosen.";
  const node = el(
    ".fv-prototypes.fv-panel",
    {},
    svg(
      "svg",
      { viewBox: `0 0 ${data.canvas.join(" ")}`, role: "group", "aria-label": "Queries and prototypes" },
      spokes,
      pictures,
      tracks,
      marks,
      // The visitor's own picture goes on top, where no mark but its own can lie over it.
      range(pictures.length)
        .filter(isOwn)
        .flatMap((query) => [pictures[query], marks[query]]),
      prototypes,
    ),
    el(
      ".fv-legend",
      {},
      key(svg("path", { d: diamond }), "knowledge"),
      key(svg("circle", { r: 9, style: { fill: "currentColor" } }), "prototype"),
      key(svg("rect", { x: -9, y: -9, width: 18, height: 18, rx: 3, "stroke-width": 4 }), "support mean"),
      el("span", {}, "A frame shows the class that was chosen."),
      term("About this map", plane),
    ),
  );

  function show(lam, labels, statusOf) {
    const places = data.means.map((mean, way) =>
      mean.map((value, axis) => lam * value + (1 - lam) * data.knowledge[way][axis]),
    );
    prototypes.forEach((prototype, way) => prototype.setAttribute("transform", scaledAt(places[way])));
    labels.forEach((way, query) => {
      const style = { "--c": classes[way].colour };
      fill(spokes[query], { x2: places[way][0], y2: places[way][1], style });
      fill(pictures[query], { "data-label": way, style });
      marks[query].dataset.status = statusOf(query);
    });
  }
  return { node, show };
}
