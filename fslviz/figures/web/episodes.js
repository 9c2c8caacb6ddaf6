// Episodes as rows. In the app each row opens its episode.

import { arrowKeysAmong, domainName, el, tile, tooltip } from "./common.js";

export function draw(root, /** @type {Episodes} */ data, /** @type {Host} */ host) {
  const picture = (row, index) => {
    const { truth, domain } = row.images[index];
    const mark = row.domains.length > 1 ? `${row.domains[domain].glyph} ` : "";
    const tip = `${row.classes[truth].name}, ${row.domains[domain].name}`;
    const framed = tile(row, index, row.classes[truth].colour);
    delete framed.dataset.image;
    framed.dataset.look = index;
    return el(".fv-member", { "data-tip": tip }, framed, el("span", {}, mark, row.classes[truth].name));
  };
  const line = (row) =>
    el(
      host.report ? "button.fv-episode" : ".fv-episode",
      { "data-episode": row.episode, onclick: () => host.report?.({ pick: row.episode }) },
      el("b", {}, `#${row.episode}`),
      el(
        ".fv-members",
        {},
        row.images.map((_, index) => picture(row, index)),
      ),
      row.scores.map((score) => el("span", {}, score)),
    );
  const domains = data.rows[0]?.domains ?? [];
  const key =
    domains.length > 1 &&
    [...domains.slice(0, 5).map(domainName), ...(domains.length > 5 ? [`and ${domains.length - 5} more`] : [])].map(
      (name) => `\u2003${name}`,
    );
  const head = el(
    ".fv-episode.fv-faint",
    {},
    el("span"),
    el("span", {}, data.lead, host.report && data.rows.length > 0 && " Click one to open it.", key),
    data.columns.map((title) => el("span", {}, title)),
  );
  root.append(el(".fv-episodes", { style: { "--scores": data.columns.length } }, head, data.rows.map(line)));
  arrowKeysAmong([...root.querySelectorAll("button")]);
  tooltip(root);
}
