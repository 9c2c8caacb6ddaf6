// Answers wait here until the server has them. They are in the tab's storage, so that a reload or a dead server loses none.
// If the server stores nothing, they stay, and go out again when the same pictures are uploaded again.

const memory = {};

export function outboxOf(job, /** @type {Set<string>} */ own, /** @type {Host} */ host) {
  const [key, known] = [`fslviz job ${job.id}`, new Set(job.known)];
  let events = (memory[key] ?? JSON.parse(sessionStorage.getItem(key) ?? "[]")).filter(
    (event) => !(job.stored && known.has(event.id)),
  );
  const waiting = () => events.filter((event) => !known.has(event.id));
  function keep() {
    memory[key] = events;
    try {
      sessionStorage.setItem(key, JSON.stringify(events));
    } catch {
      // The storage is full. The page's own memory still has them.
    }
  }
  const send = (more = {}) => host.report({ job: job.id, events: waiting(), ...more });
  const retry = setInterval(() => waiting().length && !host.busy() && send(), 2000);
  keep();
  if (waiting().length) queueMicrotask(send);
  return {
    waiting,
    send,
    add(event) {
      const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
      events = [...events, { id, ...event }];
      own.add(id);
      keep();
      send();
    },
    close: () => clearInterval(retry),
  };
}

let lastTap = 0;

/** A handler that ignores the second half of a double click or tap, which would answer for pictures not yet seen. */
export const once = (action) => (event) => {
  const tappedAgain = event.pointerType === "touch" && event.timeStamp - lastTap < 300;
  lastTap = event.timeStamp;
  if (event.detail < 2 && !tappedAgain) action();
};
