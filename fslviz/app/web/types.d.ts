/** `link.FigureState` */
interface Linked {
  values: Record<string, string>;
  positions: string[];
  subject: string;
  turn: string;
  heard: number;
}

/** Set by address.js. */
declare var fslvizAddress: {
  unheard(state: Linked): Record<string, string>;
  choose(state: Linked, values: Record<string, string>): void;
};
