// The lists of items: recommended, found, and in the user's history.

import { endTyping, type } from "../address.js";
import { ask } from "../answers.js";
import { element } from "../dom.js";
import { pageOf, release } from "../listing.js";
import { explanation, pastEvents, predicts, recommended, subject, withOwnRatings } from "../questions.js";
import { takesRatings } from "../service.js";
import { state } from "../state.js";
import { factsOf, fixed, joined, moment, nameOf, whole } from "../words.js";
import { actionButtons, removalButton } from "./actions.js";
import { filters } from "./filters.js";
import { button, empty, link, muted, note, pending } from "./pieces.js";
import { ratingControl } from "./rating.js";

const FOUND = 6;
const MAX_SEARCH_LENGTH = 1000;

export function recommendedPanel() {
  const { user, where } = state.view;
  const page = recommended();
  const predicted = predictedRatings(page.entries ?? []);
  const rows = page.entries?.map((entry, place) => row(entry, entry.reason, {
    rank: page.offset + place + 1,
    predicted: predicted[place],
    control: reaction({ ...entry, rating: null, edition: page.edition }),
  }));
  const whenEmpty = where
    ? "No item passes the filter."
    : "Nothing to recommend yet. Send events to /v1/events, or run “trustream replay”.";
  return listPanel("recommended", `Recommended for ${user ? `user ${user}` : "a visitor"}`, page,
    note(guidance()), filters(page.entries ?? []), list(page, rows, whenEmpty));
}

function guidance() {
  const { user, method } = state.view;
  if (!user) return "Enter a user, or press New user, to rate or choose items.";
  const order = method ? "In this method's own order" : "In order of what the user is likely to choose and enjoy next";
  const caveat = predicts() ? ", which can differ from that of the predicted rating, in green" : "";
  return `${order}${caveat}. Press a title to see why.`;
}

/** Asked again with each explanation, and that has the last word: an item has one number. */
function predictedRatings(entries) {
  if (!predicts() || !entries.length) return [];
  const { user, method } = state.view;
  const why = explanation().value;
  const items = entries.map(({ item }) => item);
  const fresh = ask("predict-many", { users: items.map(() => user), items, method }, subject()).value;
  return entries.map(({ item, rating }, place) => (item === why?.item ? why.rating : fresh?.ratings[place] ?? rating));
}

export function foundPanel() {
  const q = state.view.q.trim();
  const page = q ? pageOf("found", "items", { q }, FOUND) : null;
  const rows = page?.entries && withOwnRatings(page.entries).map((entry) =>
    row(entry, factsOf(entry), { control: reaction(entry) }));
  const box = element("input", {
    type: "search",
    "aria-label": "Find an item",
    placeholder: "Search by title or id",
    value: state.view.q,
    maxlength: MAX_SEARCH_LENGTH,
    autocomplete: "off",
    input: ({ target }) => type("q", target.value),
    change: endTyping,
  });
  return listPanel("found", "Find an item", page, box, page && list(page, rows, "No item matches."));
}

export function historyPanel() {
  const { user } = state.view;
  const page = pastEvents();
  const rows = page.entries?.map((past) => {
    const entry = { ...past, edition: page.edition };
    if (entry.action === null) return row(entry, moment(entry.timestamp), { control: ratingControl(entry) });
    const done = entry.count > 1 ? `${entry.action} × ${whole(entry.count)}` : entry.action;
    return row(entry, joined([done, moment(entry.timestamp)]), { control: removalButton(entry) });
  });
  return listPanel("history", user ? `History of user ${user}` : "History", page,
    list(page, rows, user ? "This user has no events yet." : "A visitor has no history."));
}

const reaction = (entry) => (takesRatings() ? ratingControl(entry) : actionButtons(entry));

export function row(entry, remark, { rank, predicted, control, reveals }) {
  const { item, action } = entry;
  const attributes = {
    key: action ? JSON.stringify([item, action, entry.timestamp]) : item,
    class: item === subject() ? "item chosen" : "item",
    "data-item": item,
  };
  return element("li", attributes,
    rank && element("span", { class: "rank muted" }, rank),
    link({ item }, [element("strong", {}, nameOf(entry)), muted(remark)], { class: "name", reveals }),
    typeof predicted === "number" && element("b", { class: "predicted", title: "Predicted rating" }, fixed(predicted)),
    control);
}

function list(page, rows, whenEmpty) {
  if (!rows) return pending(page.error);
  if (!rows.length) return empty(page.offset ? "There are no more." : whenEmpty);
  return element("div", { key: page.identity, class: "holding", ...page.holding },
    element("ol", { class: "items" }, rows),
    page.isOutdated && element("p", { class: "outdated" },
      "The list has changed. ", button("Update it", release, { class: "plain" })));
}

const listPanel = (id, heading, page, ...contents) =>
  element("section", { id, class: "card" },
    element("div", { class: "heading" }, element("h2", {}, heading), page && pager(page)),
    contents);

function pager({ entries, offset, size, isLast, turnTo }) {
  if (offset === 0 && (isLast || !entries)) return null;
  const turn = (text, label, to, disabled) =>
    element("button", { type: "button", "aria-label": label, disabled, click: () => turnTo(to) }, text);
  return element("div", { class: "pager" },
    muted(`${whole(offset + 1)}–${whole(offset + (entries?.length || size))}`),
    turn("‹", "Previous page", offset - size, offset === 0),
    turn("›", "Next page", offset + size, isLast));
}
