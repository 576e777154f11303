// Keeps what is looked at in the address, so that it can be linked, and Back works.

import { state, update } from "./state.js";

const FIELDS = ["view", "user", "item", "method", "q", "where", "window", "segment", "shelf"];

/** The field whose typing made the current entry of the browser's history. */
let typedField = null;

/** Goes on from the current address. */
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

export const linkTo = (changes) => hashOf({ ...state.address, ...changes });

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  typedField = null;
  arriveAt(Object.fromEntries(FIELDS.map((field) => [field, given.get(field) ?? ""])));
}

const hashOf = (address) => `#${new URLSearchParams(Object.entries(address).filter(([, text]) => text))}`;

/** The choice to act as someone holds for them alone, and a question to confirm for where it was put. */
function arriveAt(address) {
  update({ address, isActing: state.isActing && address.user === state.address.user, confirming: null });
}

function show(changes, how) {
  arriveAt({ ...state.address, ...changes });
  if (linkTo({}) !== (location.hash || "#")) history[how](null, "", linkTo({}));
}
