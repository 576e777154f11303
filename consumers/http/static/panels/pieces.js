// Small pieces that the panels are built from.

import { go, linkTo } from "../address.js";
import { element } from "../dom.js";
import { refresh } from "../service.js";
import { nameOf, sentence } from "../words.js";

export const muted = (...text) => element("span", { class: "muted" }, text);
export const note = (...text) => element("p", { class: "muted note" }, text);
export const empty = (text) => element("p", { class: "empty" }, text);

export const card = (id, heading, ...contents) =>
  element("section", { id, class: "card" }, element("h2", {}, heading), contents);

/** Ignores the rest of a double click, which may land on whatever the first click brought up. */
export const once = (act) => (event) => {
  event.preventDefault();
  if (event.detail <= 1) act();
};

export const button = (text, act, attributes = {}) =>
  element("button", { type: "button", click: once(act), ...attributes }, text);

/**
 * A link to another view, which scrolls to the element with the id `reveals`. With a modifier key
 * it is left to the browser, for a new tab.
 */
export function link(changes, contents, { reveals, ...attributes } = {}) {
  const follow = once(() => {
    if (reveals) document.getElementById(reveals).scrollIntoView();
    go(changes);
  });
  const click = (event) => event.ctrlKey || event.metaKey || event.shiftKey || follow(event);
  return element("a", { href: linkTo(changes), click, ...attributes }, contents);
}

export const itemLink = (entry) => link({ item: entry.item }, nameOf(entry), { reveals: "why" });
export const userLink = (user) => link({ user, item: "" }, user, { reveals: "choice" });

/** Stands in for an answer that has not come. */
export const pending = (error) => (error
  ? element("p", { class: "empty bad" }, `${sentence(error)} `, button("Try again", refresh, { class: "plain" }))
  : element("p", { class: "empty loading" }, "Loading…"));

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", {},
    element("thead", {}, row("th", headings)),
    element("tbody", {}, rows.map((cells) => row("td", cells))));
}

export const folded = (summary, ...contents) =>
  element("details", {}, element("summary", {}, summary), contents);
