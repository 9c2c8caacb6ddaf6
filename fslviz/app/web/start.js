// The first script of every page.

export { default } from "./address.js";

import("./component.js").catch(() => {}); // while the server computes the first figure

// The first stop for Tab leads past the sidebar and the navigation.
const skip = Object.assign(document.createElement("button"), { className: "fv-skip", textContent: "Skip to the page" });
skip.onclick = () =>
  Object.assign(/** @type {HTMLElement} */ (document.querySelector(".st-key-heading")), { tabIndex: -1 }).focus();
document.body.prepend(skip);
