// Builds elements. Text only ever becomes text nodes, so no title or id is read as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  show(element, children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces an element's children, leaving out those that are null or false. */
export function show(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child !== null && child !== false);
  element.replaceChildren(...present);
}

export function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const body = rows.map((cells) => row("td", cells));
  return html("table", {}, html("thead", {}, row("th", headings)), html("tbody", {}, body));
}

export const empty = (tag, text) => html(tag, { class: "empty" }, text);
export const whole = (number) => Math.round(number).toLocaleString("en");
export const fixed = (number, digits = 2) => (number === null ? "–" : number.toFixed(digits));
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const nameOf = ({ item, title }) => title || `Item ${item}`;

let noticeTimer;

export function notify(text, { bad = false } = {}) {
  const notice = byId("notice");
  notice.textContent = text;
  notice.classList.toggle("bad", bad);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.textContent = ""), bad ? 8000 : 3000);
}
