// Keeps the URL and the server's `link.py` in step. It runs before Streamlit's own script.
//
// Streamlit sends the server the query that the server last set, not the one in the address bar, and it makes a
// new entry in the history for every change. It has no hook for either, so both are taken over here, and only here.

(() => {
  const SYNC = "_sync";
  const RERUN = 0x5a; // protobuf's tag of BackMsg.rerun_script, in which query_string has the tag 0x0a
  const PAUSE = 200; // ms between writes. Safari allows 100 in 10 s.
  const { pushState, replaceState } = History.prototype;

  let turn = "";
  let clicks = 0;
  let serial = 0;
  /** @type {Map<string, {serial: number, value: string, subject: string | null}>} What the figures chose. */
  let chosen = new Map();
  /** @type {{entry: number, heard: number, subject: string} | null} Of the URL. Null while the server has not confirmed it. */
  let published = null;
  let timer = 0;
  let due = false;

  function beginTurn() {
    turn = Math.random().toString(36).slice(2, 10);
    [chosen, published] = [new Map(), null];
  }

  /** The choices that came after the server's answer. */
  function unheard({ heard, subject }) {
    const later = [...chosen].filter(([, each]) => each.serial > heard && (each.subject ?? subject) === subject);
    return Object.fromEntries(later.map(([name, { value }]) => [name, value]));
  }

  function withChoices(url, sync) {
    for (const [name, value] of Object.entries(unheard(sync))) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    return url;
  }

  function write() {
    if (due && published) replaceState.call(history, history.state, "", withChoices(new URL(location.href), published));
    clearTimeout(timer);
    timer = due ? setTimeout(write, PAUSE) : 0;
    due = false;
  }

  function navigate(state, _, address) {
    const url = new URL(address ?? "", location.href);
    const sync = JSON.parse(url.searchParams.get(SYNC) ?? "null");
    url.searchParams.delete(SYNC);
    // Streamlit's own changes of page come late and out of order. The server's next answer names the page.
    if (url.pathname !== location.pathname || sync?.turn !== turn) return;
    write();
    url.pathname = url.pathname.replace(/[^/]*$/, sync.page);
    const isNew = published !== null && (sync.entry !== published.entry || url.pathname !== location.pathname);
    published = sync;
    (isNew ? pushState : replaceState).call(history, state, "", withChoices(url, sync));
  }
  history.pushState = history.replaceState = navigate;

  const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)]);
  const field = (tag, bytes) => [tag, ...varint(bytes.length), ...bytes];
  let connections = 0;

  window.WebSocket = class extends WebSocket {
    constructor(url, protocols) {
      super(url, protocols);
      // After a restart the server knows nothing of this tab, and would lose its first click.
      this.addEventListener(
        "open",
        () => connections++ && setTimeout(() => dispatchEvent(new PopStateEvent("popstate"))),
      );
    }

    send(message) {
      if (message[0] !== RERUN) return super.send(message);
      write();
      const query = new URLSearchParams(location.search);
      const choices = [...chosen].map(([name, each]) => [each.serial, name, each.value, each.subject]);
      query.set(SYNC, JSON.stringify({ turn, click: ++clicks, chosen: choices }));
      // In protobuf, a field that comes again replaces the earlier one.
      super.send(new Uint8Array([...message, ...field(RERUN, field(0x0a, new TextEncoder().encode(String(query))))]));
    }
  };

  window.fslvizAddress = {
    unheard: (state) => (state.turn === turn ? unheard(state) : {}),
    choose(state, values) {
      if (state.turn !== turn) return; // The figure is from before Back.
      for (const [name, value] of Object.entries(values)) {
        chosen.delete(name); // so that they stay in order
        chosen.set(name, { serial: ++serial, value, subject: state.positions.includes(name) ? state.subject : null });
      }
      due = true;
      if (!timer) write();
    },
  };

  beginTurn();
  addEventListener("popstate", beginTurn);
  for (const type of ["pointerup", "keyup", "click", "change"]) addEventListener(type, write);
})();
