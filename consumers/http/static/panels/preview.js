// What a shelf would show a customer. It asks the shelf's list itself, so a draft needs no saving.

import { go } from "../address.js";
import { askByPost } from "../answers.js";
import { element } from "../dom.js";
import { randomUser } from "../service.js";
import { LISTS } from "../shelf.js";
import { state } from "../state.js";
import { fieldsIn } from "../where.js";
import { joined } from "../words.js";
import { addressBox, button, card, empty, note } from "./pieces.js";
import { list, row } from "./rows.js";

export function previewPanel(recipe, heading) {
  if (recipe.external) return card("preview", heading, empty("Your site shows its own shelf to these users."));
  const { user, item, segment } = state.address;
  const needsItem = recipe.list === "similar_items";
  const needsHits = recipe.list === "rerank";
  const hits = needsHits && item.split(",").map((hit) => hit.trim()).filter(Boolean);
  const takesSegment = LISTS[recipe.list].takes.includes("segment");
  const visit = Object.entries({ user, item: needsItem && item, hits, segment: takesSegment && segment.trim() });
  return card("preview", heading,
    element("div", { class: "controls" },
      addressBox("User", "user", "A visitor"),
      button("Random user", async () => go({ user: await randomUser() })),
      needsItem && addressBox("Beside item", "item", "Its id"),
      needsHits && addressBox("Hits", "item", "Ids, with commas"),
      takesSegment && addressBox("Segment", "segment", "Any")),
    (needsItem || needsHits) && !item
      ? empty(needsHits ? "Give some hits of a search, best first." : "Give the item on whose page the shelf stands.")
      : items(recipe, Object.fromEntries(visit.filter(([, given]) => given))));
}

function items({ list: name, options }, visit) {
  const { value, error } = askByPost(LISTS[name].route, { ...options, ...visit });
  const fields = fieldsIn([options.where, [options.boost, options.quota].flat().map((rule) => rule?.where)]);
  const rows = value?.items.map((entry, place) =>
    row(entry, joined([entry.title && `Item ${entry.item}`, entry.reason]), { rank: place + 1, chosen: null, fields }));
  const isLeftOut = (pinned) => value && !value.items.some(({ item }) => item === pinned);
  return [
    list({ error }, rows, "The shelf would be empty."),
    Object.keys(options.pin ?? {}).filter(isLeftOut).map((pinned) =>
      note(`Item ${pinned} is pinned but not shown. It may be unknown, hidden, filtered out, or placed past the end.`)),
  ];
}
