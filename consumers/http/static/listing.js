// What the lists share: pages, and standing still while someone is on them.

import { ask } from "./answers.js";
import { urlOf } from "./api.js";
import { state, update } from "./state.js";

/**
 * A page of a list that a route gives as `field`. Its `entries` are undefined until they have come.
 *
 * While the pointer or the keyboard is on a list, it keeps the entries that it had, so that no
 * click lands on a row which has just slid under it. `holding` has the listeners for that.
 */
export function pageOf(name, route, parameters, size, { field = "items", version } = {}) {
  const question = urlOf(route, parameters);
  const isTurned = state.pages[name]?.question === question;
  const offset = isTurned ? state.pages[name].offset : 0;
  // One more than is shown tells whether there is a next page.
  const { value, error, edition } = ask(route, { ...parameters, n: size + 1, offset: offset || null }, version);
  const identity = `${question} ${offset}`;
  const latest = { identity, edition, entries: value?.[field].slice(0, size) };
  const isHeld = state.held?.identity === identity;
  const hold = () => isHeld || !latest.entries || update({ held: latest });
  const shown = isHeld ? state.held : latest;
  return {
    ...shown,
    error,
    offset,
    size,
    total: value?.total,
    isTurned,
    isLast: value?.[field].length <= size,
    isOutdated: isHeld && value !== undefined && orderOf(shown) !== orderOf(latest),
    turnTo: (to) => update({ pages: { ...state.pages, [name]: { question, offset: to } }, held: null }),
    holding: {
      pointerover: hold,
      pointerdown: hold,
      keydown: hold,
      // A finger leaves after every tap.
      pointerleave: ({ pointerType }) => pointerType === "mouse" && release(),
    },
  };
}

export function release() {
  if (state.held) update({ held: null });
}

export const keyOf = ({ item, action, timestamp, count }) => JSON.stringify(action ? [item, action, timestamp, count] : item);

const orderOf = ({ entries }) => entries.map(keyOf).join();
