// A small tree for each class. A node stands as many columns to the right as it is hops away.

import { arrowKeysAmong, el, svg, term, tooltip } from "./common.js";

const LANE = 38;
const HEADER = 26;

export function draw(root, /** @type {Paths} */ data) {
  const columns = 1 + Math.max(4, ...data.trees.flat().map((node) => node.hops));
  const across = (hops) => `${(100 * hops) / columns}%`;
  const wires = svg("svg");
  const pills = [];
  let top = HEADER;
  for (const tree of data.trees) {
    const middle = (node) => top + LANE * (node.lane + 0.5);
    for (const node of tree) {
      const pill = el(
        node.src ? ".fv-synset.fv-pictured" : ".fv-synset",
        {
          "data-tip": `${node.name}: ${node.gloss}`,
          "data-read": node.hops <= 2,
          style: {
            left: across(node.hops + 0.5),
            top: `${middle(node)}px`,
            order: Math.round(middle(node)),
            "--hops": node.hops,
            "--c": node.colour ?? "var(--fv-muted)",
          },
        },
        node.src &&
          Object.assign(el("img", { src: node.src, alt: "", "data-look": 0 }), { pictures: { images: [node] } }),
        el("span", {}, node.hops ? `${node.broader ? "↑" : "↓"} ${node.name}` : node.name),
      );
      pills.push(pill);
      const parent = tree[node.parent];
      if (!parent) continue;
      const [from, to, stroke] = [across(parent.hops + 0.5), across(node.hops + 0.5), tree[0].colour];
      wires.append(
        svg("line", { x1: from, x2: from, y1: middle(parent), y2: middle(node), stroke }),
        svg("line", { x1: from, x2: to, y1: middle(node), y2: middle(node), stroke }),
      );
    }
    top += LANE * (1 + Math.max(...tree.map((node) => node.lane))) + 8;
  }
  arrowKeysAmong(pills);
  const field = term(
    "the two hops that the GCN reads",
    "A class's knowledge prototype is computed from the descriptions of every WordNet node within two hops of it.",
  );
  root.append(
    el(".fv-lead", {}, data.lead),
    el(
      ".fv-paths.fv-panel",
      {},
      el(
        "",
        { style: { height: `${top}px`, "min-width": `${100 * columns}px`, "--column": across(1) } },
        el(".fv-field.fv-faint", { style: { width: across(3) } }, field),
        wires,
        pills,
      ),
    ),
    el(
      ".fv-legend",
      {},
      ["↑ a broader term", "↓ a narrower term", ...data.legend].map((text) => el("span", {}, text)),
    ),
  );
  tooltip(root);
}
