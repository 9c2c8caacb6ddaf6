// Where a figure's heat maps come from: its own data if it carries them, and otherwise the app's server.

import { el, setChildren } from "./common.js";

const OFFLINE = "This page carries no heat map for this picture. The app makes one for any query.";
let mayDownload = false; // The reader is asked once.

/** @returns {HeatSource} */
export function heatSource(/** @type {Partial<Pictures>} */ data, /** @type {Host} */ host) {
  const known = new Map();
  const carried = (row) => data.heat?.[row];
  return {
    whyNone: data.noHeat ?? OFFLINE,
    offered: (row) => Boolean(host.look || carried(row)),
    async about(row) {
      if (host.look) return host.look("about", { row });
      return { inputs: [], decisions: carried(row)?.map(({ title }) => title) ?? [] };
    },
    async heat(row, decision, status) {
      const key = `${row} ${decision}`;
      if (carried(row) || known.has(key)) return carried(row)?.[decision] ?? known.get(key);
      if (!host.look) throw new Error(data.noHeat ?? OFFLINE);
      for (;;) {
        const answer = await host.look("heat", { row, decision, download: Number(mayDownload) });
        if (answer.maps) return known.set(key, answer).get(key);
        if (!status.isConnected) throw new Error("Nobody waits for this map any more.");
        if (answer.needs) await permission(status, answer.needs);
        else setChildren(status, answer.waiting, el("progress", { value: answer.share || null }));
      }
    },
    async matches(row, decision, ways, neighbour) {
      if (carried(row)) return carried(row)[decision].matches;
      for (;;) {
        const answer = await host.look("matches", { row, decision, ways: ways.join(), more: neighbour ?? "" });
        if (answer.examples) return answer;
      }
    },
  };
}

function permission(status, needs) {
  return new Promise((agreed) => {
    const agree = () => {
      mayDownload = true;
      dispatchEvent(new Event("fv-download"));
    };
    addEventListener("fv-download", agreed, { once: true });
    setChildren(
      status,
      `A heat map runs the networks on the picture. ${needs}`,
      el("button.fv-button", { onclick: agree }, "Download and show"),
    );
  });
}
