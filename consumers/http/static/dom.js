// Describes elements, and makes the document match. Text only ever becomes text nodes, so no title
// or id is read as markup. Elements are kept where they can be, and with them the focus.

const SVG = "http://www.w3.org/2000/svg";

/** The description that each node was last made to match. */
const drawn = new WeakMap();

/** A function among the attributes is a listener. `key` tells a child from its siblings. */
export const element = (tag, attributes = {}, ...children) => ({ tag, attributes, children });

export function patchChildren(parent, children) {
  const wanted = described(children);
  const keys = new Set(wanted.map(({ key }) => key));
  const kept = new Map();
  for (let node = parent.firstChild, next; node; node = next) {
    next = node.nextSibling;
    // A browser's translator or an extension may have put in nodes of its own.
    const key = drawn.get(node)?.key;
    if (keys.delete(key)) kept.set(key, node);
    else node.remove();
  }
  let following = parent.firstChild;
  for (const child of wanted) {
    const node = kept.get(child.key) ?? create(child.tag, parent);
    kept.delete(child.key);
    if (node === following) following = node.nextSibling;
    else parent.insertBefore(node, following);
    patch(node, child);
  }
}

const isAbsent = (value) => value === null || value === undefined || value === false;

/** A child that is left out still counts as a place, so that those after it keep their keys. */
function described(children, path = "", found = []) {
  children.forEach((child, place) => {
    if (isAbsent(child)) return;
    if (Array.isArray(child)) described(child, `${path}${place}.`, found);
    else if (child.tag) found.push({ key: `${path}${child.tag} ${child.attributes.key ?? place}`, ...child });
    else found.push({ key: `${path}${place}`, text: String(child) });
  });
  return found;
}

function create(tag, parent) {
  if (!tag) return document.createTextNode("");
  const isDrawing = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function patch(node, child) {
  const before = drawn.get(node)?.attributes ?? {};
  drawn.set(node, child);
  if (!child.tag) {
    if (node.data !== child.text) node.data = child.text;
    return;
  }
  // First, since a select takes its value only once it has the options.
  patchChildren(node, child.children);
  for (const name in before) {
    if (!(name in child.attributes)) setAttribute(node, name, null);
  }
  for (const name in child.attributes) {
    if (child.attributes[name] !== before[name]) setAttribute(node, name, child.attributes[name]);
  }
}

function setAttribute(node, name, value) {
  if (name === "key") return;
  if (typeof value === "function") node.addEventListener(name, dispatch);
  else if (name === "value" && node.matches("input, select")) node.value = value ?? "";
  else if (isAbsent(value)) node.removeAttribute(name);
  else node.setAttribute(name, value);
}

function dispatch(event) {
  drawn.get(event.currentTarget).attributes[event.type]?.(event);
}
