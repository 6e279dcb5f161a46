// Brings an element up to date with new HTML, keeping the nodes that stay, and so the focus and a half-made click.

export function patch(element, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html });
  patchChildren(element, fresh.content);
}

function patchChildren(old, fresh) {
  const olds = [...old.childNodes];
  const news = [...fresh.childNodes];
  news.forEach((node, index) => (olds[index] ? patchNode(olds[index], node) : old.append(node)));
  for (const node of olds.slice(news.length)) node.remove();
}

// A button that would now do something else is a new button: a click meant for the old one must not reach it.
const KEYS = ["id", "formaction", "data-chart"];
const identity = (node) => [node.nodeName, ...KEYS.map((name) => node.getAttribute?.(name))].join();

function patchNode(old, fresh) {
  if (identity(old) !== identity(fresh)) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh) || old.dataset?.chart) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}
