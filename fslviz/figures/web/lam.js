// The λ view. data.labels[i] holds GPN's answer for every query at λ = i / 100.

function draw(root, data, host) {
  const { classes, images, supports, labels } = data;
  const queries = range(data.queries.length);
  const last = labels.length - 1;
  // Where the truth is unknown, ProtoNet's answer is the yardstick.
  const isRight = (at, query) => labels[at][query] === (images[supports + query].truth ?? labels[last][query]);
  const accuracy = labels.map((_, at) => queries.filter((query) => isRight(at, query)).length / queries.length);
  const lamText = (at) => (at / last).toFixed(2);

  const slider = el("input", { type: "range", min: 0, max: last, step: 1, "aria-label": "λ", oninput: move });
  const formula = el(".fv-formula");
  const lead = el(".fv-lead");
  const map = prototypeMap(data);
  const chart = accuracyChart(data.labelled ? "Accuracy" : "Agreement with ProtoNet", accuracy, data.many, data.auto, (at) => {
    slider.value = at;
    move();
  });
  const [fixedTray, brokenTray] = [el(".fv-tray"), el(".fv-tray")];
  const [fixedCount, brokenCount] = [el("b", { "data-count": "fixed" }), el("b", { "data-count": "broken" })];
  const trayTiles = queries.map((query) => tile(data, supports + query));

  const end = (title, note) => el(".fv-end", {}, el("b", {}, title), el(".fv-faint", {}, note));
  const knowledge = term("Knowledge", `Where ${data.auto === null ? "a graph network over WordNet" : "a text encoder that reads its name"} expects the class to lie, having seen none of its images.`);
  const autoButton =
    data.auto !== null &&
    el("button.fv-button.fv-auto", { "data-tip": "GPN's own estimate for this episode, made without the queries' labels. The better the names pick out the support images, the lower it is.", onclick: () => (restore({ lam: "auto" }), host.link?.({ lam: "auto" }), host.report?.({ lam: "auto" })) }, `auto: ${data.auto.toFixed(2)}`);
  const support = term("Support", "The mean of the class's labelled images.");
  const control = el(".fv-control.fv-panel", {}, end(knowledge, "λ = 0: zero-shot"), el("", {}, formula, slider), end(support, "λ = 1: ProtoNet"), autoButton);
  const changes = el(
    ".fv-changes.fv-panel",
    {},
    data.labelled
      ? [
          el("", {}, el("span.fv-mark.fv-right", {}, "✓"), fixedCount, term("fixed", "Wrong under ProtoNet, right at this λ.")),
          fixedTray,
          el("", {}, errorMark(), brokenCount, term("broken", "Right under ProtoNet, wrong at this λ.")),
        ]
      : el("", {}, brokenCount, term("changed", "Given another class than under ProtoNet.")),
    brokenTray,
  );
  root.append(el(".fv-screen", {}, lead, control, el(".fv-lam", {}, map.node, chart.node, changes)));

  function show() {
    const at = slider.valueAsNumber;
    const fixed = queries.filter((query) => isRight(at, query) && !isRight(last, query));
    const broken = queries.filter((query) => !isRight(at, query) && isRight(last, query));
    slider.setAttribute("aria-valuetext", lamText(at));
    setChildren(
      formula,
      el("b.fv-value", {}, `λ = ${lamText(at)}`),
      el("span", {}, term("prototype", "The point that stands for a class. A query takes the class of the nearest one."), " = "),
      el("span", {}, el("b", {}, lamText(last - at)), " × knowledge + ", el("b", {}, lamText(at)), " × support"),
    );
    if (autoButton) autoButton.setAttribute("aria-pressed", at === Math.round(data.auto * last));
    lead.textContent = summary(at, fixed.length, broken.length);
    fixedCount.textContent = fixed.length;
    brokenCount.textContent = broken.length;
    trayTiles.forEach((picture, query) => picture.style.setProperty("--c", classes[labels[at][query]].colour));
    setChildren(fixedTray, fixed.map((query) => trayTiles[query]));
    setChildren(brokenTray, broken.map((query) => trayTiles[query]));
    map.show(at / last, labels[at], (query) => (isMistake(data, supports + query, labels[at][query]) ? "wrong" : isRight(last, query) ? "" : "fixed"));
    chart.show(at);
  }

  function summary(at, fixed, broken) {
    if (data.knowledgeless) return "There is no knowledge prototype for these classes, so GPN is ProtoNet at every λ.";
    if (at === last) return `At λ = 1 GPN is ProtoNet${data.labelled ? `, and gets ${percent(accuracy[at])} right` : ""}. Drag λ to the left to mix in knowledge.`;
    if (!data.labelled) return `At this λ, knowledge changes the class of ${broken} of ${plural(queries.length, "query", "queries")}.`;
    const scores = `GPN gets ${percent(accuracy[at])} right, where ProtoNet gets ${percent(accuracy[last])}`;
    return `At this λ, knowledge fixes ${plural(fixed, "query", "queries")} and breaks ${broken}: ${scores}.`;
  }

  // Neither a drag nor a key calls the server. The link follows λ, and the app hears of it on the way out.
  let reported = null;
  function move() {
    show();
    host.link?.({ lam: slider.valueAsNumber / last });
  }

  function report() {
    const lam = slider.valueAsNumber / last;
    if (lam !== reported) host.report?.({ lam: (reported = lam) });
  }
  fill(root, { onpointerleave: report, onfocusout: ({ relatedTarget }) => root.contains(relatedTarget) || report() }, []);

  function rightFor(query) {
    const spans = [];
    for (const at of range(last + 1).filter((at) => isRight(at, query))) {
      if (spans.at(-1)?.[1] === at - 1) spans.at(-1)[1] = at;
      else spans.push([at, at]);
    }
    return spans.length ? `right for λ from ${spans.map((span) => span.map(lamText).join(" to ")).join(", ")}` : "wrong for every λ";
  }
  tooltip(root, (index) => {
    if (index < supports) return imageCard(data, index, "support image");
    const [query, at] = [index - supports, slider.valueAsNumber];
    return imageCard(data, index, `${verdictMark(data, index, labels[at][query])}GPN says ${classes[labels[at][query]].name}`, data.labelled && rightFor(query));
  });

  function restore({ lam }) {
    slider.value = Math.round((lam === "auto" ? data.usual : lam) * last);
    reported = slider.valueAsNumber / last;
    show();
  }
  restore(data.state);
  return { restore, destroy: chart.destroy };
}

/** Queries as pictures, each tied to the prototype that it goes to. */
function prototypeMap(data) {
  const { classes, images, supports, size } = data;
  const at = ([x, y]) => `translate(${x} ${y})`;
  const scaledAt = (point) => `${at(point)} scale(${data.scale})`;
  const diamond = "M0 -10 10 0 0 10 -10 0Z";
  const picture = (index, side) => [
    svg("rect.fv-frame", { x: -side / 2, y: -side / 2, width: side, height: side, rx: 5 }),
    svg("image", { href: images[index].src, x: 2 - side / 2, y: 2 - side / 2, width: side - 4, height: side - 4 }),
  ];
  const mark = (kind, glyph) =>
    svg(`g.fv-${kind}-mark`, { transform: at([size / 2 - 1, 1 - size / 2]) }, svg("circle", { r: Math.min(7, size / 3) }), svg("text", { y: 3.5 }, glyph));

  const spokes = data.queries.map(([x1, y1]) => svg("line.fv-spoke", { x1, y1 }));
  const pictures = data.queries.map((point, query) =>
    svg("g.fv-query", { transform: at(point), "data-image": supports + query }, picture(supports + query, size)),
  );
  // A layer of their own, so that no picture covers a neighbour's mark.
  const marks = data.queries.map((point) => svg("g.fv-marks", { transform: at(point) }, mark("wrong", "✗"), mark("fixed", "✓")));
  arrowKeysAmong(pictures);
  const tracks = classes.map((kind, way) => {
    const [[x1, y1], [x2, y2]] = [data.knowledge[way], data.means[way]];
    const own = range(supports).filter((index) => images[index].truth === way);
    const pile = own.slice(0, 3).map((index, depth) => svg("g", { transform: at([4 * depth, -4 * depth]), "data-image": index }, picture(index, data.supportSize)));
    return svg(
      "g.fv-track",
      { style: { "--c": kind.colour } },
      svg("line", { x1, y1, x2, y2 }),
      svg("path", { d: diamond, transform: scaledAt([x1, y1]), "data-tip": `The knowledge prototype of ${kind.name}` }),
      svg("g", { transform: scaledAt([x2, y2]) }, pile.reverse()),
    );
  });
  const prototypes = classes.map((kind) =>
    svg("g.fv-prototype", { style: { "--c": kind.colour } }, svg("circle", { r: 11 }), svg("text", { y: -17, transform: `scale(${data.scale ** -0.5})` }, kind.name)),
  );

  const key = (shape, text) => el("span", {}, svg("svg.fv-key", { viewBox: "-12 -12 24 24" }, shape), text);
  const plane = "A linear projection, aimed at the centres of the classes, with pictures nudged apart. GPN measures in all dimensions, so the nearest prototype here is not always the one chosen.";
  const node = el(
    ".fv-prototypes.fv-panel",
    {},
    svg("svg", { viewBox: `0 0 ${data.canvas.join(" ")}`, role: "group", "aria-label": "Queries and prototypes" }, spokes, pictures, tracks, marks, prototypes),
    el(
      ".fv-legend",
      {},
      key(svg("path", { d: diamond }), "knowledge"),
      key(svg("circle", { r: 9, style: { fill: "currentColor" } }), "prototype"),
      key(svg("rect", { x: -9, y: -9, width: 18, height: 18, rx: 3, "stroke-width": 4 }), "support mean"),
      el("span", {}, "a query's frame is GPN's answer"),
      term("About this map", plane),
    ),
  );

  function show(lam, labels, statusOf) {
    const places = data.means.map((mean, way) => mean.map((value, axis) => lam * value + (1 - lam) * data.knowledge[way][axis]));
    prototypes.forEach((prototype, way) => prototype.setAttribute("transform", scaledAt(places[way])));
    labels.forEach((way, query) => {
      const style = { "--c": classes[way].colour };
      fill(spokes[query], { x2: places[way][0], y2: places[way][1], style }, []);
      fill(pictures[query], { "data-label": way, style }, []);
      marks[query].dataset.status = statusOf(query);
    });
  }
  return { node, show };
}
