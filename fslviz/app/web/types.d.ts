/** `link.FigureState` */
interface Linked {
  values: Record<string, string>;
  positions: string[];
  subject: string;
  turn: string;
  heard: number;
}

/** From `Link._publish`. */
interface Answer extends Pick<Linked, "subject" | "turn" | "heard"> {
  visit: string;
  page: string;
  query: Record<string, string>;
  names: string[];
  entry: number;
  last: boolean;
}

/** What a figure has put into the link. With no subject, it holds for every episode. */
interface Choice {
  serial: number;
  name: string;
  value: string;
  subject: string | null;
}
