// The questions that more than one panel draws on.

import { ask } from "./answers.js";
import { pageOf } from "./listing.js";
import { hasRatings } from "./service.js";
import { state } from "./state.js";

const RECOMMENDED = 10;
const PAST_EVENTS = 10;
export const SEARCHED = 1000;
const PRODUCERS = 40;
const NO_PAGE = { entries: [], offset: 0, isLast: true };

export function recommended() {
  const { user, method, where } = state.address;
  return pageOf("recommended", "recommend", { user, method, where, explain: true }, RECOMMENDED);
}

/** The item's `entry` in the user's list, on whatever page, and its `rank`: 0 if it is not found. */
export function placeInList(item) {
  const { user, method, where } = state.address;
  const { entries, offset, error } = recommended();
  if (!entries) return { error };
  const shown = entries.findIndex((entry) => entry.item === item);
  if (shown >= 0) return { rank: offset + shown + 1, entry: entries[shown] };
  const all = ask("recommend", { user, method, where, n: SEARCHED });
  if (!all.value) return all;
  const place = all.value.items.findIndex((entry) => entry.item === item);
  if (place < 0) return { rank: 0 };
  const explained = ask("recommend", { user, method, where, n: 1, offset: place, explain: true }).value?.items[0];
  return { rank: place + 1, entry: explained?.item === item ? explained : all.value.items[place] };
}

export function pastEvents() {
  const { user } = state.address;
  return user ? pageOf("history", "history", { user }, PAST_EVENTS) : NO_PAGE;
}

/** The item that is explained: the chosen one, or else the first recommended. */
export const subject = () => state.address.item || recommended().entries?.[0]?.item;

export const predicts = () => Boolean(state.address.user) && hasRatings();

export function explanation() {
  const { user, method } = state.address;
  const item = subject();
  return item && predicts() ? ask("explain", { user, item, method, n: PRODUCERS }) : {};
}

/** The entries with the user's own `rating` as of `edition`: null for none, undefined until known. */
export function withOwnRatings(entries) {
  const { user } = state.address;
  const items = entries.map(({ item }) => item);
  const { value, edition = 0 } = user && items.length ? ask("ratings", { user, items }) : {};
  return entries.map((entry, place) => ({ ...entry, rating: value?.ratings[place], edition }));
}
