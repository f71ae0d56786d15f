// Build elements. Strings always become text, never markup.

function build(node, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (isShown(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, hasAttributes ? rest : [first, rest]);
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

function named(create, selector) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes);
  return node;
}

/** `h("a.tile", {href, onclick}, child, [children])`. Null and false are left out. */
export const h = (selector, ...rest) =>
  build(
    named((tag) => document.createElement(tag), selector),
    rest,
  );

export const svg = (selector, ...rest) =>
  build(
    named((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector),
    rest,
  );

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isShown));
  return node;
}

const drawnFrom = new WeakMap();

/** Refill only when `data` has changed, so that a poll does not take away focus or selection. */
export function refill(node, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(node) === key) return;
  drawnFrom.set(node, key);
  fill(node, draw(data));
}

/** The address of a view. */
export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
