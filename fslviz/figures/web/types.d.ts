// What Python sends to each figure. tests/figures/test_scripts.py checks real payloads against these.

type Point = [x: number, y: number];
/** Where a figure stands. From a link it is text, which may be anything. */
type State = Record<string, string | number | null>;
/** `refresh` is called when more has been added to the figure's data. */
type View = { destroy(): void; refresh?(): void };

/** What a figure can ask of the page around it. An offline page takes no reports. */
interface Host {
  /** The page around has a title, and an explorer to link to. */
  framed?: boolean;
  /** Its pictures are files, which a browser does not let into a snapshot. */
  noCamera?: boolean;
  /** For saved files. */
  name: string;
  /** Note a change of state, for the URL and exports. It does not call the server. */
  link?(values: State): void;
  /** Tell the server, which draws the page again. */
  report?(report: object): void;
  /** Whether a report would make the server start its work again. */
  busy?(): boolean;
  /** Ask the app's server about a picture. It rejects with a message for the reader. */
  look?(what: "about" | "heat" | "matches", parameters: State): Promise<any>;
  /** The address of a picture at full resolution. */
  original?(row: number): string;
  /** `mount` adds it. */
  heat?: HeatSource;
  /** A figure with a slider for λ sets it, so that the closer look moves that slider too. */
  setLam?(hundredths: number): void;
  /** Show the magnifier for a picture that the pointer cannot reach itself, at its own place or at `box`. */
  offerLook?(picture: Element | null, box?: { left: number; top: number; width: number }): void;
}

type ClassStyle = { name: string; colour: string };
type DomainStyle = { name: string; marker: string; glyph: string; path: string; colour: string };

/** `row` is its place in the data set. `truth` is a place in the figure's `classes`, or null if it is unknown. */
type Picture = { src: string; row: number; name: string; truth: number | null; domain: number; own?: boolean };

interface Pictures {
  classes: ClassStyle[];
  domains: DomainStyle[];
  images: Picture[];
  labelled: boolean;
  edited: boolean;
  state?: State;
  /** The heat maps that the figure carries, by row and decision, or else why it carries none. */
  heat?: Record<number, Heat[]>;
  noHeat?: string;
}

/** One decision about one picture. analysis/heat/evidence.py describes its rows, mixes and settings. */
interface Heat {
  title: string;
  kind: "prototypes" | "gpn" | "centroids" | "stand-in";
  about: string;
  src: string;
  classes: ClassStyle[];
  shape: [height: number, width: number];
  /** Signed bytes in base64, by row and cell. 127 stands for the row's entry of `scales`. */
  maps: string;
  scales: number[];
  exact: number[] | null;
  unsplit: number[] | null;
  mixes: number[][];
  scores: number[][];
  labels: number[];
  setting: number;
  neighbour: { row: number; vote: number } | null;
  matches?: Matches;
}

type HeatChoice = { label: number; against: number | null; setting: number; neighbour?: boolean };
type Places = { shape: [height: number, width: number, depth: number]; vectors: string };
type Matches = { by: string; query: Places; examples: (Places & { row: number; way: number | null; src: string })[] };
type HeatFigure = Pictures & { lead: string; label: number; against: number | null; score: number };
type Pair = Pictures & { lead: string; labels: number[] };

interface HeatSource {
  whyNone: string;
  offered(row: number): boolean;
  about(row: number): Promise<{ inputs: { title: string; views: string[]; size: Point }[]; decisions: string[] }>;
  /** What it waits for is written into `status`. */
  heat(row: number, decision: number, status: HTMLElement): Promise<Heat>;
  matches(row: number, decision: number, ways: number[], neighbour: number | null): Promise<Matches>;
}

interface EpisodePictures extends Pictures {
  /** So many of the first images are the support. */
  supports: number;
}

interface Board extends EpisodePictures {
  lead: string;
  rows: {
    title: string;
    labels: number[];
    about?: string | null;
    note?: string;
    auroc?: number | null;
    belongs?: number[] | null;
    sure?: (number | null)[];
  }[];
}

interface Lam extends EpisodePictures {
  canvas: Point;
  size: number;
  supportSize: number;
  scale: number;
  means: Point[];
  knowledge: Point[];
  queries: Point[];
  /** By λ in hundredths, then by query. */
  labels: number[][];
  knowledgeless: boolean;
  auto: number | null;
  usual: number;
  many: { count: number; mean: number[]; interval: number[] } | null;
}

interface Newcomer extends Lam {
  image: number;
  /** `label`, `sure` and `step` are those of a query, and `before` is for a support image. */
  verdicts: { title: string; label: number; sure: number; step: number | null; right: number; before: number | null }[];
}

/** `key` changes when the drawing lapses. */
type Pad = { classes: ClassStyle[]; key: string };

interface Step {
  variable: number;
  label: number;
  turn: number;
  seed: boolean;
  corrected: boolean;
  probabilities: number[];
  entropy: number;
  terms: { kind: string; backbone: number | null; weights: number[] }[];
  total: number[];
  votes: [way: number, sure: number][];
  workings: Record<string, [x: number, theta: number, weight: number]>;
  supported: number[];
  promising: number[];
  links: { other: number; weight: number; labelled: boolean; label: number }[];
  fit: number | null;
}

interface Player extends EpisodePictures {
  /** The nodes and edges are vis-network's. */
  graph: {
    nodes: { x: number; y: number; [option: string]: unknown }[];
    edges: Record<string, any>[];
    canvas: Point;
    size: number;
  };
  backbones: string[];
  kinds: Record<string, { title: string; about: string; toClass: boolean }>;
  soft: boolean;
  even: boolean | null;
  recentred: number | null;
  flattened: number | null;
  clustered: boolean | null;
  choice: string;
  backboneWeights: number[] | null;
  funnel: { m: number; n: number; labels_per_step: number };
  steps: Step[];
  swayed: Record<number, [variable: number, otherwise: number][]>;
  uncorrected: number | null;
  fits: { kind: string; table: number | null; strength: number[]; tau: number[]; alpha: number[] }[][];
  /** Each by backbone, class and image. */
  tables: number[][][][];
  pairs: [backbone: number, from: number, to: number, similarity: number][];
}

type PlotlyFigure = { data: Record<string, any>[]; layout: Record<string, any>; grow?: number };
type Chart = { lead: string; figures: PlotlyFigure[]; height?: number };

interface Maps extends EpisodePictures {
  lead: string;
  panels: {
    space: string;
    title: string;
    about: string;
    points: Point[];
    shares: Record<string, [share: number, chance: number]>;
  }[];
  colour: "domain" | "class";
  canvas: Point;
  pictureSize: number | null;
  prototype: boolean;
  available: number;
}

interface Paths {
  lead: string;
  legend: string[];
  trees: {
    name: string;
    gloss: string;
    hops: number;
    lane: number;
    parent?: number;
    broader?: boolean;
    src?: string;
    row?: number;
    colour?: string;
  }[][];
}

interface Grid {
  lead: string;
  corner: string;
  dense?: boolean;
  columns: [title: string, meaning?: string | null][];
  rows: [
    title: string,
    cells: {
      text: string;
      shade: number;
      tip?: string;
      bad?: boolean;
      chosen?: boolean;
      pick?: unknown;
      words?: boolean;
    }[],
  ][];
}

type Episodes = { lead: string; columns: string[]; rows: (Pictures & { episode: number; scores: string[] })[] };
type Strip = Pictures & { lead: string; captions: string[]; picks: unknown[] };
type Styles = Pictures & { lead: string; groups: { name: string; about: string; first: number; count: number }[] };
type Compare = Pictures & {
  lead: string;
  sides: { title: string; note: string; support: number[]; labels: number[] }[];
};

interface Causes extends EpisodePictures {
  lead: string;
  labels: number[];
  cards: {
    image: number;
    label: number;
    margin: number | null;
    neighbours: number[];
    lams: [from: number, to: number][] | null;
    causes: [name: string, sentence: string][];
  }[];
  counts: [cause: string, count: number][];
  meanings: Record<string, string>;
}

type Offer = { name: string; about: string; command: string | null; python: string; applies: boolean };
type Remedies = {
  lead: string;
  rows: (Offer & { gain: number; ci95: number; wider: number | null; accuracy: number })[];
  offers: Offer[];
};

interface Gallery extends Pictures {
  lead: string;
  cards: {
    likeliest: [way: number, share: number][];
    belongs: number | null;
    aside: boolean;
    sure: number;
    byPerson?: boolean;
  }[];
  counts: number[];
  asideCount: number;
  doubtfulBelow: number;
}

interface Labelling extends Gallery {
  labels: string[];
  group: { name: string; page: number; pages: number; shown: number; open: number };
  goal: { chosen: string; offered: string[] };
  warning: string;
  sides: [examples: Point[], pictures: Point[]] | null;
  questions: { card: number; random: boolean; picture: string; choices: [way: number, share: number][] }[];
  samples: Record<number, number>;
  changes: { card: number; before: number | null; gone: string | null }[];
  changed: string;
  job: { id: string; stored: boolean; known: string[]; steps: [id: string, words: string][] };
}

/** Its images are keys of the lesson's `images`. */
interface LessonPanel {
  kind: "board" | "table" | "duel" | "map" | "groups" | "heat";
  /** For `heat`, by query: the probability of its label, and its place in the lesson's `heat`. */
  sure?: number[];
  decisions?: number[];
  groups?: { name: string; images: number[] }[];
  classes: number[];
  styles: ClassStyle[];
  queries: number[];
  support?: number[][];
  labels?: (number | null)[];
  focus?: number | null;
  distances?: number[][];
  anchored?: boolean;
  points?: Point[];
  gaps?: [from: number, to: number][];
}

interface Lesson {
  number: number;
  title: string;
  setup: string;
  question: string;
  choices: string[];
  answer: number;
  why: string;
  control: string;
  note: string;
  start: number;
  answer_frame: number;
  quiz: boolean;
  heat: Record<number, Heat[]>;
  frames: {
    name: string;
    lead: string;
    panel: LessonPanel;
    rule: string;
    working: string[];
    link: string | null;
    link_title: string;
    secret: boolean;
  }[];
  average: {
    kind: "bars" | "lines";
    title: string;
    series: { name: string; values: number[]; intervals: number[] }[];
    axis?: string;
    first?: number;
  };
  images: Record<number, { src: string; row: number; class: number; domain: number; name: string }>;
  domains: DomainStyle[];
  state?: State;
}

declare const Plotly: any;
declare const vis: any;
