// Draws a static page's figure, and keeps its state after the # of the address. Python puts MODULES before this.

document.head.append(Object.assign(document.createElement("script"), { type: "importmap", textContent: MODULES }));

(async () => {
  const frame = /** @type {HTMLElement} */ (document.querySelector("[data-kind]"));
  const [{ mount }, { draw }] = await Promise.all(
    ["figure", frame.dataset.kind].map((name) => import(`fslviz/${name}`)),
  );
  const data = JSON.parse(frame.nextElementSibling.textContent);
  const linked = new URLSearchParams(location.hash.slice(1));
  let timer = 0;
  function write() {
    if (timer) history.replaceState(null, "", `#${linked}`);
    clearTimeout(timer);
    timer = 0;
  }
  function link(values) {
    for (const [name, value] of Object.entries(values)) {
      if (String(value ?? "")) linked.set(name, String(value));
      else linked.delete(name);
    }
    timer ||= setTimeout(write, 200); // Browsers limit how often a page may do this.
  }
  for (const type of ["click", "keyup"]) addEventListener(type, write);
  addEventListener("hashchange", () => location.reload());
  // A lesson's link carries the lesson's state, which the page that it opens puts into "Back to the lesson".
  function withWayBack(address) {
    const [file, own] = address.split("#");
    const values = new URLSearchParams(own);
    values.set("back", String(linked));
    return `${file}#${values}`;
  }
  if (linked.has("back"))
    /** @type {HTMLAnchorElement} */ (document.querySelector(".heading a")).hash = linked.get("back");
  const state = { ...data.state, ...Object.fromEntries(linked) };
  mount(draw, frame, { ...data, state }, { name: frame.dataset.kind, framed: true, noCamera: true, link, withWayBack });
})();
