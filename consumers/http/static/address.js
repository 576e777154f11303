// Keeps what is looked at in the address, so that it can be linked, and Back works.

import { state, update } from "./state.js";

const FIELDS = ["user", "item", "method", "q", "where"];

/** The field whose typing made the current entry of the browser's history. */
let typedField = null;

/** Goes on from the current view. */
export function go(changes) {
  typedField = null;
  show(changes, "pushState");
}

/** Like `go`, but the keystrokes in one box make one entry between them. */
export function type(field, text, changes = {}) {
  show({ ...changes, [field]: text }, typedField === field ? "replaceState" : "pushState");
  typedField = field;
}

export function endTyping() {
  typedField = null;
}

export function redirect(changes) {
  show(changes, "replaceState");
}

export const linkTo = (changes) => addressOf({ ...state.view, ...changes });

/** An empty user is a visitor; none at all leaves the choice to the page. */
export const namesUser = () => parameters().has("user");

export function readAddress() {
  const given = parameters();
  typedField = null;
  update({ view: Object.fromEntries(FIELDS.map((field) => [field, given.get(field) ?? ""])) });
}

const parameters = () => new URLSearchParams(location.hash.slice(1));

const addressOf = (view) =>
  `#${new URLSearchParams(Object.entries(view).filter(([field, text]) => text || field === "user"))}`;

function show(changes, how) {
  const view = { ...state.view, ...changes };
  update({ view });
  if (addressOf(view) !== location.hash) history[how](null, "", addressOf(view));
}
