// The panels about one item: what it is, why it is predicted and listed so, and what is like it.

import { ask } from "../answers.js";
import { element } from "../dom.js";
import { explanation, pastEvents, predicts, recommended, subject, withOwnRatings } from "../questions.js";
import { hasInteractions, hasRatings, takesRatings } from "../service.js";
import { state } from "../state.js";
import { attributeOf, factsOf, fixed, joined, nameOf } from "../words.js";
import { actingBar } from "./acting.js";
import { USUAL_ACTIONS, actionButtons } from "./actions.js";
import { comparisonPanel } from "./comparison.js";
import { card, empty, link, muted, note, pending } from "./pieces.js";
import { ratingControl } from "./rating.js";
import { row } from "./rows.js";
import { whyListed, whyPredicted } from "./why.js";

const SIMILAR = 10;
const MOST_TAGS = 8;

export function itemPanels() {
  const item = subject();
  if (!item) return card("why", "Why", empty("Choose an item."));
  const { value: details, error } = ask("item", { item });
  const name = details ? nameOf(details) : "…";
  const [entry] = details ? withOwnRatings([details]) : [];
  return element("div", { key: item, id: "item" },
    link({ item: "" }, "‹ Back to the lists", { id: "close" }),
    actingBar(),
    card("why", "Why", entry ? [heading(entry), whyListed(entry), whyPredicted()] : pending(error)),
    similarPanel(item, name),
    predicts() && comparisonPanel(item, name));
}

function heading(entry) {
  const why = explanation().value;
  const attributes = Object.entries(entry.attributes).map((attribute) => attributeOf(...attribute));
  const facts = joined([entry.title && `Item ${entry.item}`, factsOf(entry, MOST_TAGS), ...attributes]);
  // The first recommended item must not give way to another while it is being rated here.
  return element("div", { class: "subject holding", ...recommended().holding },
    element("p", {}, element("strong", {}, nameOf(entry)), muted(facts)),
    why && element("p", { class: "verdict" }, element("b", {}, fixed(why.rating)), muted("predicted")),
    takesRatings() && ratingControl(entry),
    (hasInteractions() || !hasRatings()) && actionButtons(entry, actionsOnOffer()));
}

function actionsOnOffer() {
  const used = (pastEvents().entries ?? []).map(({ action }) => action).filter(Boolean);
  return [...new Set([...USUAL_ACTIONS, "dislike", ...used.sort()])];
}

function similarPanel(item, name) {
  const { method, where } = state.address;
  const { value, error } = ask("similar", { item, method, where, n: SIMILAR });
  const rows = value?.items.map((entry) => row(entry, entry.reason));
  return card("similar", "Similar items",
    note(`To ${name}${where ? ", among those that pass the filter" : ""}.`),
    !rows ? pending(error) : element("ol", { class: "items" }, rows),
    rows?.length === 0 && empty(where ? "No other item passes the filter." : "None is known yet."));
}
