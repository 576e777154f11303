// The questions that more than one panel draws on.

import { ask } from "./answers.js";
import { pageOf } from "./listing.js";
import { hasRatings } from "./service.js";
import { state } from "./state.js";

const RECOMMENDED = 10;
const PAST_EVENTS = 10;
const PRODUCERS = 40;
const NO_PAGE = { entries: [], offset: 0, isLast: true };

export function recommended() {
  const { user, method, where } = state.view;
  return pageOf("recommended", "recommend", { user, method, where, explain: true }, RECOMMENDED);
}

export function pastEvents() {
  const { user } = state.view;
  return user ? pageOf("history", "history", { user }, PAST_EVENTS) : NO_PAGE;
}

/** The item that is explained: the chosen one, or else the first recommended. */
export const subject = () => state.view.item || recommended().entries?.[0]?.item;

export const predicts = () => Boolean(state.view.user) && hasRatings();

export function explanation() {
  const { user, method } = state.view;
  const item = subject();
  return item && predicts() ? ask("explain", { user, item, method, n: PRODUCERS }) : {};
}

/** The entries with the user's own `rating` as of `edition`: null for none, undefined until known. */
export function withOwnRatings(entries) {
  const { user } = state.view;
  const items = entries.map(({ item }) => item);
  const { value, edition = 0 } = user && items.length ? ask("ratings", { user, items }) : {};
  return entries.map((entry, place) => ({ ...entry, rating: value?.ratings[place], edition }));
}
