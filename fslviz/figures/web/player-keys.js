// Whether the focus was last moved with Tab. It outlives a player, which is rebuilt when the truth is toggled.
let tabbing = Boolean(document.activeElement?.matches(":not(input):focus-visible"));

/**
 * Shortcuts on the document, so that they work without a click first. A control keeps its own keys if it was
 * reached with Tab or is being typed in, but not merely because it was the last thing clicked.
 */
export function pageKeys(scrubber, shortcuts) {
  function onKey(event) {
    const [key, target] = [event.key.toLowerCase(), event.target];
    if (key === "tab") tabbing = true;
    if (!shortcuts[key] || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = target.closest(
      "textarea, [role=listbox], [role=dialog], [aria-expanded=true], input:not([type=range], [type=radio], [role=combobox])",
    );
    const control = target.closest(
      key === " " ? "button, a, summary, select, input" : "input, select, [role=radio], [role=toolbar]",
    );
    if (typing || (tabbing && control && target !== scrubber)) return;
    if (!tabbing) target.blur?.();
    event.preventDefault();
    event.stopPropagation();
    shortcuts[key]();
  }
  const listening = new AbortController();
  document.addEventListener("keydown", onKey, { capture: true, signal: listening.signal });
  document.addEventListener("pointerdown", () => (tabbing = false), { capture: true, signal: listening.signal });
  return () => listening.abort();
}
