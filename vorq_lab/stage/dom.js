// Makes and updates elements, for the stage and the widgets.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(Node | string)} children A string becomes text, never markup.
 */
export function make(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
export const all = (root, selector) => Array.from(root.querySelectorAll(selector));

export function write(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

const filledFrom = new WeakMap();

/** Rebuilds a node's children only when what they show has changed. */
export function refill(node, shown, build) {
  const key = JSON.stringify(shown);
  if (filledFrom.get(node) === key) return;
  filledFrom.set(node, key);
  node.replaceChildren(...build());
}

/** Shows HTML that the kernel's templates have escaped. Returns whether it is new. */
export function show(node, html) {
  if (filledFrom.get(node) === html) return false;
  filledFrom.set(node, html);
  node.innerHTML = html;
  return true;
}
