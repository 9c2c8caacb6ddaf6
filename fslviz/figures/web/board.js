// Columns are classes. The support stands on top, and under it each method's sorting of the queries.
// If the classes do not fit side by side, the board is turned, and they become rows.

import {
  arrowKeysAmong,
  domainName,
  el,
  fill,
  imageCard,
  isMistake,
  isNarrow,
  judgedTile,
  mistakeKey,
  onResize,
  outsiderMark,
  percent,
  plural,
  range,
  setChildren,
  sum,
  term,
  tile,
  tooltip,
  verdictMark,
} from "./common.js";
import { GLOSSARY } from "./glossary.js";

const TILE_GAP = 3;
const [TITLE_WIDTH, LEAST_COLUMN] = [92, 86];
const AUROC = "The chance that a query of one of the classes scores higher than an outsider. 0.5 is guessing.";
const TILE_SIZES = { least: 26, most: 72 };

export function draw(root, /** @type {Board} */ data) {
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
      { style: { "--c": kind.colour, "--way": way + 1, "--row": 0 } },
      el(
        ".fv-tiles",
        {},
        own.map((index) => tile(data, index, kind.colour)),
      ),
      el(
        ".fv-caption",
        {},
        el("b", { title: kind.name }, kind.name),
        data.domains.length > 1 && el(".fv-faint", {}, origin),
      ),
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
      const picture = (query) => {
        const framed = outsiders.includes(query)
          ? tile(data, supports + query, classes[way].colour, outsiderMark())
          : judgedTile(data, supports + query, way);
        Object.assign(framed, { opens: { decision: place } });
        return fill(framed, { "data-aside": rows[place].belongs?.[query] < 0.5 });
      };
      const wrong = members
        .filter((query) => isMistake(data, supports + query, way))
        .sort((a, b) => truth(a) - truth(b));
      return el(
        ".fv-bin.fv-tiles",
        { "data-of": rows[place].title, style: { "--c": classes[way].colour, "--way": way + 1, "--row": place + 1 } },
        members.filter((query) => !wrong.includes(query) && !outsiders.includes(query)).map(picture),
        wrong.map(picture),
        members.filter((query) => outsiders.includes(query)).map(picture),
      );
    }),
  );

  const supportTitle = term("Support", GLOSSARY.support);
  const grid = el(
    ".fv-board",
    { style: { "--ways": classes.length, "--rows": rows.length } },
    el(".fv-row-title.fv-corner", {}, el("b", {}, supportTitle)),
    headers,
    rows.map((row, index) => [fill(rowTitle(row), { style: { "--row": index + 1 } }), cells[index]]),
  );
  const legend = el(
    ".fv-legend",
    {},
    el("span", {}, "Each", term("query", GLOSSARY.query), "stands with the class that the method chose."),
    data.labelled && mistakeKey(),
    outsiders.length > 0 && el("span", {}, outsiderMark(), "of none of the classes"),
    rows.some((row) => row.belongs) && el("span", {}, "Faded: the method takes it for none of these."),
  );
  const more = el(".fv-more.fv-on-screen", { hidden: "" });
  const screen = el(".fv-screen", {}, el(".fv-lead", {}, data.lead), grid, more, rows[0].sure && legend);
  root.append(screen);

  tooltip(root, (index) => {
    const query = index - supports;
    if (query < 0) return imageCard(data, index, "support image");
    const verdict = (row) =>
      `${verdictMark(data, index, row.labels[query])}${row.title}: ${classes[row.labels[query]].name}${row.sure[query] === null ? "" : `, score ${percent(row.sure[query])}`}${row.belongs ? `; belongs ${percent(row.belongs[query])}` : ""}`;
    return imageCard(
      data,
      index,
      outsiders.includes(query) && "an outsider",
      rows.filter((row) => row.sure).map(verdict),
      rows[0].sure && "A score is the method's own, and is not the chance of being right.",
    );
  });
  const tiles = [...grid.querySelectorAll("span")].filter((each) => each.matches(".fv-tile"));
  arrowKeysAmong(tiles);
  function showTwins({ target }) {
    const image = target.closest("[data-image]")?.dataset.image;
    for (const other of tiles) other.classList.toggle("fv-twin", other.dataset.image === image);
  }
  fill(grid, { onpointerover: showTwins, onpointerleave: showTwins, onfocusin: showTwins, onscroll: tellOfMore });

  function tellOfMore() {
    const below = headers.filter(
      (header) => header.getBoundingClientRect().bottom > grid.getBoundingClientRect().bottom + 1,
    );
    more.hidden = grid.scrollTop + grid.clientHeight > grid.scrollHeight - 8;
    setChildren(
      more,
      el("span", {}, `↓ Scroll for ${below.length ? plural(below.length, "more class", "more classes") : "more"}`),
    );
  }

  // The largest pictures with which the board still fits on the screen.
  function fitPictures() {
    const turned = isNarrow(root) || TITLE_WIDTH + LEAST_COLUMN * classes.length > screen.clientWidth;
    grid.classList.toggle("fv-turned", turned);
    const width = cells[0][0].clientWidth - 2 * Number.parseFloat(getComputedStyle(cells[0][0]).paddingLeft) + TILE_GAP;
    const counts = sorted.map((bins) => bins.map((members) => members.length));
    const fullest = turned
      ? classes.map((_, way) => Math.max(...counts.map((row) => row[way])))
      : counts.map((row) => Math.max(...row));
    const heading = turned ? grid.querySelectorAll(".fv-row-title")[1] : headers[0];
    const room = isNarrow(root) ? 0.8 * innerHeight : grid.clientHeight - heading.clientHeight - 18 * fullest.length;
    const height = (size) =>
      sum(fullest.map((count) => Math.ceil(count / Math.floor(width / (size + TILE_GAP))) * (size + TILE_GAP)));
    let size = TILE_SIZES.most;
    while (size > TILE_SIZES.least && !(height(size) <= room)) size -= 1;
    // Then as large as the same number in a line allows.
    if (isNarrow(root))
      size = Math.max(
        size,
        Math.min(TILE_SIZES.most, Math.floor(width / Math.max(1, Math.floor(width / (size + TILE_GAP)))) - TILE_GAP),
      );
    grid.style.setProperty("--size", `${size}px`);
    tellOfMore();
  }
  return { destroy: onResize(screen, fitPictures) };
}
