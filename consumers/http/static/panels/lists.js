// The lists of items: recommended, found, and in the user's history.

import { endTyping, type } from "../address.js";
import { ask } from "../answers.js";
import { element } from "../dom.js";
import { pageOf } from "../listing.js";
import { explanation, pastEvents, predicts, recommended, subject, withOwnRatings } from "../questions.js";
import { isMostlyRated } from "../service.js";
import { state } from "../state.js";
import { deedOf, factsOf, joined, moment } from "../words.js";
import { actionButtons, removalButton } from "./actions.js";
import { filters } from "./filters.js";
import { note } from "./pieces.js";
import { ratingControl } from "./rating.js";
import { list, listPanel, row } from "./rows.js";

const FOUND = 6;
const MAX_SEARCH_LENGTH = 1000;

export function recommendedPanel() {
  const { user } = state.address;
  const page = recommended();
  const predicted = predictedRatings(page.entries ?? []);
  const rows = page.entries?.map((entry, place) => row(entry, entry.reason, {
    rank: page.offset + place + 1,
    predicted: predicted[place],
    control: reaction({ ...entry, rating: null, edition: page.edition }),
  }));
  return listPanel("recommended", `Recommended for ${user ? `user ${user}` : "a visitor"}`, page,
    note(guidance()), filters(), list(page, rows, whyEmpty()));
}

function whyEmpty() {
  const { address: { user, where }, status } = state;
  if (!status.items) return "Nothing to recommend yet. Send events to /v1/events, or run “trustream replay”.";
  if (where) return `No item ${user ? "that is left for this user " : ""}passes the filter.`;
  return user ? "This user has already had every item that can be listed." : "Every item is hidden or deleted.";
}

const showsPredictions = () => predicts() && isMostlyRated();

function guidance() {
  const { user, method } = state.address;
  if (!user) return "Enter a user to see their list, or press New user to try one of your own.";
  const order = method ? "In this method's own order" : "In order of what the user is likely to choose and enjoy next";
  const caveat = showsPredictions() ? ", which can differ from that of the predicted rating, in green" : "";
  return `${order}${caveat}. Press a title to see why.`;
}

/** Asked again with each explanation, and that has the last word: an item has one number. */
function predictedRatings(entries) {
  if (!showsPredictions() || !entries.length) return [];
  const { user, method } = state.address;
  const why = explanation().value;
  const items = entries.map(({ item }) => item);
  const fresh = ask("predict-many", { users: items.map(() => user), items, method }, subject()).value;
  return entries.map(({ item, rating }, place) => (item === why?.item ? why.rating : fresh?.ratings[place] ?? rating));
}

export function foundPanel() {
  const q = state.address.q.trim();
  const page = q ? pageOf("found", "items", { q }, FOUND) : null;
  const rows = page?.entries && withOwnRatings(page.entries).map((entry) =>
    row(entry, factsOf(entry), { control: reaction(entry) }));
  const box = element("input", {
    type: "search",
    "aria-label": "Find an item",
    placeholder: "Search by title or id",
    value: state.address.q,
    maxlength: MAX_SEARCH_LENGTH,
    autocomplete: "off",
    input: ({ target }) => type("q", target.value),
    change: endTyping,
  });
  return listPanel("found", "Find an item", page, box, page && list(page, rows, "No item matches."));
}

export function historyPanel() {
  const { user } = state.address;
  const page = pastEvents();
  const rows = page.entries?.map((past) => {
    const entry = { ...past, edition: page.edition };
    if (entry.action === null) return row(entry, moment(entry.timestamp), { control: ratingControl(entry) });
    return row(entry, joined([deedOf(entry), moment(entry.timestamp)]), { control: removalButton(entry) });
  });
  return listPanel("history", user ? `History of user ${user}` : "History", page,
    list(page, rows, user ? "This user has no events yet." : "A visitor has no history."));
}

const reaction = (entry) => (isMostlyRated() ? ratingControl(entry) : actionButtons(entry));
