// Columns are classes. The support stands on top, and under it each method's sorting of the queries.

const TILE_GAP = 3;
const AUROC = "The chance that a query of one of the classes scores higher than an outsider. 0.5 is guessing.";
const TILE_SIZES = { least: 26, most: 72 };

function draw(root, data) {
  const { classes, images, supports, rows } = data;
  const queries = range(images.length - supports);
  const truth = (query) => images[supports + query].truth;
  const outsiders = data.labelled ? queries.filter((query) => truth(query) === null) : [];
  const insiders = queries.length - outsiders.length;

  const headers = classes.map((kind, way) => {
    const own = range(supports).filter((index) => images[index].truth === way);
    const domains = [...new Set(own.map((index) => images[index].domain))].sort().map((d) => data.domains[d]);
    const origin = domains.length === 1 ? domainName(domains[0]) : domains.map((domain) => domain.glyph).join(" ");
    return el(
      own.length === 1 ? ".fv-support.fv-single" : ".fv-support",
      { style: { "--c": kind.colour } },
      el(".fv-tiles", {}, own.map((index) => tile(data, index, kind.colour))),
      el(".fv-caption", {}, el("b", { title: kind.name }, kind.name), data.domains.length > 1 && el(".fv-faint", {}, origin)),
    );
  });

  function rowTitle(row) {
    if (!row.sure || !data.labelled) return el(".fv-row-title", {}, el("b", {}, row.title));
    const right = queries.filter((query) => row.labels[query] === truth(query)).length;
    return el(
      ".fv-row-title",
      { "data-method": row.title },
      el("b", {}, row.about ? term(row.title, row.about) : row.title),
      row.note && el(".fv-faint", {}, row.note),
      el(".fv-score", {}, percent(right / insiders)),
      el(".fv-faint", {}, `${right} of ${insiders}`),
      row.auroc != null && el(".fv-faint", {}, term("AUROC", AUROC), ` ${row.auroc.toFixed(2)}`),
    );
  }

  const sorted = rows.map((row) => classes.map((_, way) => queries.filter((query) => row.labels[query] === way)));
  const cells = sorted.map((bins, place) =>
    bins.map((members, way) => {
      const picture = (query, ...frame) =>
        fill(tile(data, supports + query, ...frame), { "data-aside": rows[place].belongs?.[query] < 0.5 }, []);
      const wrong = members.filter((query) => isMistake(data, supports + query, way)).sort((a, b) => truth(a) - truth(b));
      return el(
        ".fv-bin.fv-tiles",
        { style: { "--c": classes[way].colour } },
        members.filter((query) => !wrong.includes(query) && !outsiders.includes(query)).map((query) => picture(query)),
        wrong.map((query) => picture(query, classes[truth(query)].colour, errorMark())),
        members.filter((query) => outsiders.includes(query)).map((query) => picture(query, null, outsiderMark())),
      );
    }),
  );

  const supportTitle = term("Support", "The labelled examples: all that a method is told about these classes.");
  const grid = el(
    ".fv-board",
    { style: { "--ways": classes.length } },
    el(".fv-row-title", {}, el("b", {}, supportTitle)),
    headers,
    rows.map((row, index) => [rowTitle(row), cells[index]]),
  );
  const legend = el(
    ".fv-legend",
    {},
    el("span", {}, "Each", term("query", "An unlabelled image that the method must classify."), "stands under the class that the method chose."),
    data.labelled && el("span", {}, errorMark(), "wrong, and framed in its true class's colour"),
    outsiders.length > 0 && el("span", {}, outsiderMark(), "of none of the classes"),
    rows.some((row) => row.belongs) && el("span", {}, "Faded: the method takes it for none of these."),
  );
  const screen = el(".fv-screen", {}, el(".fv-lead", {}, data.lead), grid, rows[0].sure && legend);
  root.append(screen);

  tooltip(root, (index) => {
    const query = index - supports;
    if (query < 0) return imageCard(data, index, "support image");
    const verdict = (row) =>
      `${verdictMark(data, index, row.labels[query])}${row.title}: ${classes[row.labels[query]].name}${row.sure[query] === null ? "" : `, ${percent(row.sure[query])}`}${row.belongs ? `; belongs ${percent(row.belongs[query])}` : ""}`;
    return imageCard(data, index, outsiders.includes(query) && "an outsider", rows.filter((row) => row.sure).map(verdict));
  });
  const tiles = [...grid.querySelectorAll(".fv-tile")];
  arrowKeysAmong(tiles);
  function showTwins({ target }) {
    const image = target.closest("[data-image]")?.dataset.image;
    for (const other of tiles) other.classList.toggle("fv-twin", other.dataset.image === image);
  }
  fill(grid, { onpointerover: showTwins, onpointerleave: showTwins, onfocusin: showTwins }, []);

  // The largest pictures with which every row still fits on the screen.
  function fitPictures() {
    const width = cells[0][0].clientWidth - 12 + TILE_GAP;
    const room = grid.clientHeight - headers[0].offsetHeight - 18 * rows.length;
    const fullest = sorted.map((bins) => Math.max(...bins.map((members) => members.length)));
    const height = (size) =>
      sum(fullest.map((count) => Math.ceil(count / Math.floor(width / (size + TILE_GAP))) * (size + TILE_GAP)));
    let size = TILE_SIZES.most;
    while (size > TILE_SIZES.least && !(height(size) <= room)) size -= 1;
    grid.style.setProperty("--size", `${size}px`);
  }
  return { destroy: onResize(screen, fitPictures) };
}
