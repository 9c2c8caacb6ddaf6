// Returns a sentence for each piece of text on the page that is cut off, or that lies over another.
() => {
  const SLACK = 2; // pixels
  const faults = new Set();
  const pieces = [];
  const isIcon = (element) => element.closest("[data-testid=stIconMaterial], [role=img], [aria-hidden=true]:not(svg)");

  /** The part of the box that can be seen now, or null if the text is meant for screen readers alone. */
  function seenPart(element, box, text) {
    let { left, right, top, bottom } = box;
    let scrolledAway = false;
    for (let holder = element; holder; holder = holder.parentElement) {
      const style = getComputedStyle(holder);
      const edge = holder.getBoundingClientRect();
      if (style.clipPath.startsWith("inset(50%") || style.opacity === "0") return null;
      if (style.overflowX === "visible" || ["inline", "contents"].includes(style.display)) continue;
      if (edge.width <= SLACK || edge.height <= SLACK) return null;
      const sideways = left < edge.left - SLACK || right > edge.right + SLACK;
      const down = Math.max(edge.top - top, bottom - edge.bottom) > box.height / 3;
      const scrolls = /auto|scroll/.test(style.overflowY);
      const mayScrollSideways = holder.closest("pre, [role=tablist]");
      if (!scrolledAway && ((sideways && !mayScrollSideways) || (down && !scrolls))) faults.add(`"${text}" is cut off`);
      scrolledAway ||= scrolls && down;
      // The page itself is followed to its end.
      if (holder.matches("[data-testid=stMain], [data-testid=stSidebarContent]")) break;
      [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
      [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
      if (right <= left || bottom <= top) return null;
    }
    return { left, right, top, bottom };
  }

  for (const root of document.querySelectorAll("[data-testid=stMain], [data-testid=stSidebar]:not([data-collapsed=true])")) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const [element, text] = [node.parentElement, node.data.trim().slice(0, 40)];
      if (!/[\p{L}\p{N}]/u.test(text) || isIcon(element) || element.closest("canvas, .fv-tile")) continue;
      if (!element.checkVisibility({ visibilityProperty: true })) continue;
      const range = document.createRange();
      range.selectNodeContents(node);
      for (const box of range.getClientRects()) {
        const part = box.width > SLACK && seenPart(element, box, text);
        if (part) pieces.push({ node, text, root, ...part });
      }
    }
    for (const field of root.querySelectorAll("input[role=combobox]")) {
      if (field.checkVisibility() && field.scrollWidth > field.clientWidth + SLACK) faults.add(`"${field.value}" is cut off`);
    }
    for (const node of root.querySelectorAll(".fv-snapshot")) {
      const box = node.getBoundingClientRect();
      const part = node.checkVisibility({ visibilityProperty: true }) && seenPart(node, box, "the camera");
      if (part) pieces.push({ node, text: "the camera", root, ...part });
    }
  }
  pieces.forEach((one, place) => {
    for (const other of pieces.slice(place + 1)) {
      const across = Math.min(one.right, other.right) - Math.max(one.left, other.left);
      const down = Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top);
      const line = Math.min(one.bottom - one.top, other.bottom - other.top);
      // A line's box is taller than its letters.
      if (one.node !== other.node && one.root === other.root && across > SLACK && down > 0.35 * line) {
        faults.add(`"${one.text}" lies over "${other.text}"`);
      }
    }
  });
  return [...faults];
}
