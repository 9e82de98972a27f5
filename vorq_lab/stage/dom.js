// Makes and updates elements, for the stage and the widgets.

export function make(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children); // A string becomes text, never markup.
  return node;
}

export function write(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

// Rebuilds a node's children only when what they show has changed.
export function refill(node, shown, build) {
  const key = JSON.stringify(shown);
  if (node.shown === key) return;
  node.shown = key;
  node.replaceChildren(...build());
}
