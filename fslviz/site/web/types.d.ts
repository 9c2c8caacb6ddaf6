/** An import map, as text. */
declare const MODULES: string;
