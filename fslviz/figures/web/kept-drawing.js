// The tab keeps the visitor's latest drawing, because a reload begins a new visit on the server.

const STORAGE = "fslviz pad";

/** The drawing, unless it is the one that the visitor has `removed`, which is then deleted. */
export function keptDrawing(removed) {
  try {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE));
    if (kept?.id && kept.id !== removed) return kept;
    sessionStorage.removeItem(STORAGE);
  } catch {} // A browser may deny storage to an embedded page.
  return null;
}

export function keepDrawing(drawing) {
  try {
    sessionStorage.setItem(STORAGE, JSON.stringify(drawing));
  } catch {} // Without storage, the drawing lasts until a reload.
}

/** What the server needs of a drawing. */
export const reportOf = ({ id, key, way, support, picture }) => ({ id, key, way, support, picture });
