// Small pieces that the panels are built from.

import { endTyping, go, linkTo, type } from "../address.js";
import { element } from "../dom.js";
import { refresh } from "../service.js";
import { state, update } from "../state.js";
import { nameOf, sentence, whole } from "../words.js";

const MAX_ID_LENGTH = 256;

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
 * A link to another address, which brings the element with the id `reveals` into sight. With a modifier key
 * it is left to the browser, for a new tab.
 */
export function link(changes, contents, { reveals, ...attributes } = {}) {
  const follow = once(() => {
    go(changes);
    // After the drawing.
    if (reveals) queueMicrotask(() => reveal(document.getElementById(reveals)));
  });
  const click = (event) => event.ctrlKey || event.metaKey || event.shiftKey || follow(event);
  return element("a", { href: linkTo(changes), click, ...attributes }, contents);
}

function reveal(target) {
  const { top } = target.getBoundingClientRect();
  const margin = parseFloat(getComputedStyle(target).scrollMarginTop);
  if (top < margin - 1 || top > innerHeight / 2) target.scrollIntoView();
}

export const itemLink = (entry) => link({ view: "", item: entry.item }, nameOf(entry), { reveals: "why" });
export const userLink = (user) => link({ view: "", user, item: "" }, user, { reveals: "choice" });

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

/** Buttons of which one is on. `texts` are by value. */
export const switches = (label, texts, chosen, choose) =>
  element("div", { class: "switches", role: "group", "aria-label": label },
    Object.entries(texts).map(([value, text]) =>
      button(text, () => choose(value), { "aria-pressed": String(value === chosen) })));

export const option = (value, text) => element("option", { key: value, value: String(value) }, text);

/** `choices` are pairs of a value and its text. */
export const dropdown = (label, choices, chosen, choose) =>
  element("label", { key: label }, label,
    element("select", { "aria-label": label, value: String(chosen), change: ({ target }) => choose(target.value) },
      choices.map((choice) => option(...choice))));

export const idBox = (attributes) =>
  element("input", { maxlength: MAX_ID_LENGTH, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** A box for one field of the address, so that the two never differ. Typing also makes the `changes`. */
export const addressBox = (label, field, placeholder, changes = {}) =>
  element("label", { id: `${field}-box`, class: "address" }, label,
    idBox({ value: state.address[field], placeholder, input: ({ target }) => type(field, target.value, changes), change: endTyping }));

/** A step that is asked about first. Cancel takes the place of its button, so that a second press does nothing. */
export function confirmed(name, text, warning, finalText, act) {
  const isAsked = state.confirming === name;
  const confirm = () => {
    update({ confirming: null });
    act();
  };
  return element("div", { key: name, class: "confirmed" },
    button(isAsked ? "Cancel" : text, () => update({ confirming: isAsked ? null : name })),
    isAsked && [element("p", { role: "alert" }, warning), button(finalText, confirm, { class: "danger" })]);
}

export const inAll = (count) => count > 0 && muted(` ${whole(count)} in all`);

/** A page of things that are not items. */
export function records({ entries, error }, record, whenEmpty) {
  if (!entries) return pending(error);
  return entries.length ? element("ul", { class: "records" }, entries.map(record)) : empty(whenEmpty);
}

/** Shows the browser's own message at a box, until its text is changed. */
export function complain(box, message) {
  box.setCustomValidity(message);
  box.reportValidity();
  box.addEventListener("input", () => box.setCustomValidity(""), { once: true });
}

export const folded = (summary, ...contents) =>
  element("details", {}, element("summary", {}, summary), contents);
