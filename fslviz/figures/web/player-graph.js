// vis-network draws the whole graph at fixed places. Over it we paint the factors, and then, in front of a
// veil, the subgraph of the variable being labelled.

import { el, errorMark, isMistake, onResize, range, signed, sum, term, themeColour } from "./common.js";
import { leadingClasses, neighboursOf } from "./player-decision.js";

export function factorGraph(root, /** @type {Player} */ data, { hover, click }) {
  const { graph, images, classes, supports, steps } = data;
  const { size, nodes: places } = graph;
  const [text, muted, panel, bad] = ["text", "muted", "panel", "bad"].map((name) => themeColour(root, name));
  const font = (pixels) => `600 ${pixels}px ${getComputedStyle(root).fontFamily}`;
  const stage = el(".fv-vis", { role: "img", "aria-label": "The factor graph", "data-offers": true });
  const key = (glyph, ...words) => el("span", {}, el("b", {}, glyph), words);
  const node = el(
    ".fv-graph.fv-panel",
    {},
    el(".fv-stage", {}, stage),
    el(
      ".fv-legend",
      {},
      key(
        "◆",
        term(
          "Class centroid distance (CCD)",
          "A factor that favours a class by how close the image is to that class's centroid. The number beside a class sums these factors alone; the table has all the evidence.",
        ),
      ),
      key("■", term("Nearest neighbours (KNN)", "A factor that favours giving two similar images the same label.")),
      el("span", {}, "A frame shows the class that was chosen."),
      data.labelled && el("span", {}, errorMark(), "wrong"),
    ),
  );
  const redraw = () => network?.body.emitter.emit("_requestRedraw"); // at most once a frame
  const pictures = images.map(({ src }) => Object.assign(new Image(), { src, onload: redraw }));
  // Our own pictures: vis-network would load each again, and scale it to four sizes.
  const variable =
    (id) =>
    ({ ctx }) => ({ drawNode: () => paint(ctx).variable(id), nodeDimensions: { width: size, height: size } });
  const variables = places
    .slice(0, images.length)
    .map((place, id) => ({ ...place, label: undefined, ctxRenderer: variable(id) }));
  let [network, stopResizing, position, labels] = [null, null, 0, []];

  function paint(context) {
    const factor = (x, y, radius, colour, turn) => {
      context.save();
      context.translate(x, y);
      context.rotate(turn ? Math.PI / 4 : 0);
      context.fillStyle = colour;
      context.fillRect(-radius, -radius, 2 * radius, 2 * radius);
      context.restore();
    };
    const wire = (from, to, colour, width, dashes = []) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: width });
      context.setLineDash(dashes);
      context.stroke(new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`));
      context.setLineDash([]);
    };
    const box = ({ x, y }, width, height, inside, edge, edgeWidth) => {
      Object.assign(context, { fillStyle: inside, strokeStyle: edge, lineWidth: edgeWidth });
      context.beginPath();
      context.roundRect(x - width / 2, y - height / 2, width, height, 5);
      context.fill();
      context.stroke();
    };
    const write = (words, { x, y }, pixels, colour, most) => {
      Object.assign(context, { font: font(pixels), fillStyle: colour, textAlign: "center", textBaseline: "middle" });
      context.fillText(words, x, y + 1, most);
    };
    const cross = (index, side) => {
      if (labels[index] === undefined || !isMistake(data, index, labels[index])) return;
      const at = { x: places[index].x + side / 2, y: places[index].y - side / 2 };
      context.fillStyle = bad;
      context.beginPath();
      context.arc(at.x, at.y, Math.min(7, side / 3), 0, 2 * Math.PI);
      context.fill();
      write("✗", at, Math.min(10, side / 2), "#fff");
    };
    const framed = (index, side, edgeWidth) => {
      box(
        places[index],
        side + edgeWidth,
        side + edgeWidth,
        "#fff",
        classes[labels[index]]?.colour ?? muted,
        edgeWidth,
      );
      if (pictures[index].complete)
        context.drawImage(pictures[index], places[index].x - side / 2, places[index].y - side / 2, side, side);
    };
    const picture = (index, side, edgeWidth) => {
      framed(index, side, edgeWidth);
      cross(index, side + edgeWidth);
    };
    const variable = (index) =>
      framed(index, 0.92 * size, labels[index] === undefined ? 1 : size / (index < supports ? 7 : 11));
    const between = (from, to, share) => ({ x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) });
    return { factor, wire, box, write, cross, picture, variable, between };
  }

  function underneath(context) {
    const { factor, wire, between } = paint(context);
    for (const { from, to } of graph.edges) {
      const { x, y } = between(places[from], places[to], 0.5);
      factor(x, y, size / 16, muted, false);
    }
    for (const place of places.slice(supports, images.length)) {
      const stub = { x: place.x, y: place.y - 0.72 * size };
      wire(place, stub, muted, 1);
      factor(stub.x, stub.y, size / 14, muted, true);
    }
  }

  function inFront(context) {
    const { factor, wire, box, write, cross, picture, between } = paint(context);
    const hubs = places.slice(images.length);
    const step = steps[position - 1];
    const captions = classes.map((kind) => kind.name);
    if (step) {
      const [width, height] = graph.canvas;
      Object.assign(context, { globalAlpha: 0.6, fillStyle: panel });
      context.fillRect(-2 * width, -2 * height, 5 * width, 5 * height);
      context.globalAlpha = 1;
      range(images.length).forEach((index) => cross(index, size));
      const toClasses = step.terms.filter(({ kind }) => data.kinds[kind].toClass);
      const here = places[step.variable];
      const pulls = classes.map((_, way) => sum(toClasses.map(({ weights }) => weights[way])));
      const [weakest, strongest] = [Math.min(...pulls), Math.max(...pulls)];
      const shown = toClasses.length ? leadingClasses(step) : [];
      for (const way of shown)
        wire(
          here,
          hubs[way],
          classes[way].colour,
          1.2 + (3.5 * (pulls[way] - weakest)) / (strongest - weakest || 1),
          [7, 5],
        );
      const neighbours = neighboursOf(step);
      const colourOf = ({ label, labelled }) => (labelled ? classes[label].colour : muted);
      for (const link of neighbours)
        wire(here, places[link.other], colourOf(link), Math.min(6, 1.5 + 3 * Math.abs(link.weight)));
      for (const link of neighbours) picture(link.other, 0.9 * size, link.labelled ? 3 : 1.5);
      for (const link of neighbours) {
        const { x, y } = between(here, places[link.other], 0.54);
        factor(x, y, 5.5, panel, false);
        factor(x, y, 4, text, false);
      }
      for (const way of shown) {
        // On the longest clear stretch of its line, so that it covers no picture that matters.
        const spots = range(13).map((index) => between(here, hubs[way], 0.2 + 0.05 * index));
        const obstacles = [here, hubs[way], ...neighbours.map((link) => places[link.other])];
        const room = (spot) =>
          Math.min(1.5 * size, ...obstacles.map(({ x, y }) => Math.max(Math.abs(x - spot.x), Math.abs(y - spot.y))));
        const at = spots.reduce((best, spot) => (room(spot) >= room(best) ? spot : best));
        factor(at.x, at.y, 7.5, panel, true);
        factor(at.x, at.y, 6, classes[way].colour, true);
        captions[way] += ` ◆ ${signed(pulls[way], 1)}`;
      }
      Object.assign(context, { shadowColor: "#0007", shadowBlur: 14 });
      box(here, Math.max(34, 1.15 * size), Math.max(34, 1.15 * size), "#fff", "#fff", 4);
      context.shadowColor = "transparent";
      picture(step.variable, Math.max(34, 1.15 * size), 4.5);
    }
    hubs.forEach((hub, way) => {
      context.font = font(15);
      const width = Math.min(150, context.measureText(captions[way]).width + 16);
      const at = { x: Math.max(width / 2 - 8, Math.min(graph.canvas[0] + 8 - width / 2, hub.x)), y: hub.y };
      box(at, width, 26, panel, classes[way].colour, way === step?.label ? 5 : 2.5);
      write(captions[way], at, 15, text, width - 10);
    });
  }

  function fit() {
    if (!stage.clientWidth || !stage.clientHeight) return;
    const [width, height] = graph.canvas;
    network.setSize(`${stage.clientWidth}px`, `${stage.clientHeight}px`);
    network.moveTo({
      position: { x: width / 2, y: height / 2 },
      scale: Math.min(stage.clientWidth / (width + 24), stage.clientHeight / (height + 24)),
    });
  }

  function start() {
    network = new vis.Network(
      stage,
      { nodes: variables, edges: graph.edges },
      {
        width: `${stage.clientWidth}px`,
        height: `${stage.clientHeight}px`,
        physics: false,
        autoResize: false,
        layout: { improvedLayout: false },
        nodes: { chosen: false },
        edges: {
          chosen: false,
          smooth: false,
          width: 1,
          color: { color: muted, opacity: Math.min(0.3, 120 / graph.edges.length + 0.04), inherit: false },
        },
        interaction: {
          dragNodes: false,
          dragView: false,
          zoomView: false,
          hover: true,
          hoverConnectedEdges: false,
          selectConnectedEdges: false,
        },
      },
    );
    network.on("beforeDrawing", underneath);
    network.on("afterDrawing", inFront);
    network.on(
      "hoverNode",
      ({ node: index, event }) => index < images.length && hover(index, { left: event.clientX, top: event.clientY }),
    );
    network.on("blurNode", () => hover(null));
    // Not vis-network's own click: it would have to get every touch, and the page could not be scrolled.
    stage.onclick = ({ clientX, clientY }) => {
      const { left, top } = stage.getBoundingClientRect();
      click(network.getNodeAt({ x: clientX - left, y: clientY - top }));
    };
    stage.network = network; // for whoever needs to ask where a node is, as the browser tests do
    stopResizing = onResize(stage, fit);
  }

  function show(to) {
    position = to;
    labels = images.map((image, index) => (index < supports ? image.truth : undefined));
    for (const step of steps.slice(0, position)) labels[step.variable] = step.label;
    redraw();
  }

  function destroy() {
    stopResizing();
    network.destroy();
    network = null;
  }

  return { node, start, show, destroy };
}
