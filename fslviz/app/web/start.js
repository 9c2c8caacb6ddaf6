// The first stop for Tab leads past the sidebar and the navigation.
const skip = Object.assign(document.createElement("button"), { className: "fv-skip", textContent: "Skip to the page" });
skip.onclick = () =>
  Object.assign(/** @type {HTMLElement} */ (document.querySelector(".st-key-heading")), { tabIndex: -1 }).focus();
document.body.prepend(skip);
