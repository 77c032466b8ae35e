// Builds elements. Strings only ever become text nodes, so a stream's name cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

export function icon(state) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${state}`);
  svg.append(use);
  return svg;
}

export function meter(share, label) {
  const fill = element("i");
  fill.style.width = `${Math.round(100 * Math.min(share, 1))}%`;
  return element("span", { class: "meter", role: "img", title: label, "aria-label": label }, fill);
}

/** Give `parent` these children, leaving alone what is unchanged, so focus and selection survive. */
export function show(parent, ...children) {
  const wanted = children.filter(Boolean).map((c) => (c instanceof Node ? c : new Text(c)));
  wanted.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else if (!old.isEqualNode(child)) show(old, ...child.childNodes);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Show one part of the pane, or none. */
export function reveal(id) {
  for (const part of document.querySelectorAll("#pane > article")) part.hidden = part.id !== id;
}

export const hasLostFocus = () =>
  document.activeElement === document.body || !document.activeElement.checkVisibility();
