// What instant.py measures inside the page.

const nextFrame = window.requestAnimationFrame.bind(window);
const frame = () => new Promise(nextFrame);
const afterPaint = () => frame().then(() => new Promise((done) => setTimeout(done)));

/** Tells one episode from another, once all that belongs to it is in the page. Null until then. */
function shown() {
  const bare = document.querySelector(".bare");
  if (bare) return document.querySelector(".gtitle")?.textContent === bare.dataset.number ? bare.dataset.number : null;
  return document.querySelector(".fv")?.dataset.figure ?? null;
}

async function painted(before) {
  const loaded = () => [...document.images].every((image) => image.complete);
  const deadline = performance.now() + 60_000;
  while (shown() === null || shown() === before || !loaded()) {
    if (performance.now() > deadline) throw new Error("Nothing new was painted in a minute.");
    await frame();
  }
  await afterPaint();
}

async function newEpisode() {
  const [before, start] = [shown(), performance.now()];
  [...document.querySelectorAll("button")].find((button) => button.textContent.includes("New episode")).click();
  await painted(before);
  return performance.now() - start;
}

// A move's script is its input handlers, and whatever draws in the frames that follow.
const moves = [];
let spent = 0;
window.requestAnimationFrame = (callback) =>
  nextFrame((time) => {
    const start = performance.now();
    callback(time);
    spent += performance.now() - start;
  });

function timeScripts() {
  let start;
  addEventListener("input", () => (start = performance.now()), true);
  addEventListener("input", () => (spent += performance.now() - start));
  spent = 0;
}

async function endOfMove() {
  await afterPaint();
  await afterPaint();
  if (spent) moves.push(spent);
  spent = 0;
}

Object.assign(window, { painted, newEpisode, timeScripts, endOfMove, moves });

/** From the next lifting of the pointer until the figure beside the pad is another. */
window.nextAnswer = async () => {
  const shown = () => document.querySelector("[data-kind=newcomer]")?.dataset.figure;
  const before = shown();
  const lifted = await new Promise((done) =>
    addEventListener("pointerup", () => done(performance.now()), { once: true }),
  );
  while (shown() === before) await new Promise(requestAnimationFrame);
  return performance.now() - lifted;
};
