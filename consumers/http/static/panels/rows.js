// A list of items: its rows, its pages, and its card.

import { element } from "../dom.js";
import { keyOf, release } from "../listing.js";
import { subject } from "../questions.js";
import { attributeOf, fixed, joined, nameOf, whole } from "../words.js";
import { filteredFields } from "../where.js";
import { button, empty, link, muted, pending } from "./pieces.js";

const ALWAYS_SHOWN = /^(.*[_ ])?(price|stock)$/i;

export function row(entry, remark, { rank, predicted, control, chosen = subject(), fields = filteredFields() } = {}) {
  const { item } = entry;
  const name = [element("strong", {}, nameOf(entry)), attributes(entry, fields), muted(remark)];
  return element("li", { key: keyOf(entry), class: item === chosen ? "item chosen" : "item", "data-item": item },
    rank && element("span", { class: "rank muted" }, rank),
    link({ view: "", item }, name, { class: "name", reveals: "why" }),
    typeof predicted === "number" && element("b", { class: "predicted", title: "Predicted rating" }, fixed(predicted)),
    control);
}

/** The price, the stock, and the `fields` that decide what is listed. */
function attributes(entry, fields) {
  if (!entry.attributes) return null;
  const values = new Map(Object.entries({ ...entry.attributes, tags: entry.tags }));
  const names = new Set([...[...values.keys()].filter((name) => ALWAYS_SHOWN.test(name)), ...fields]);
  return names.size > 0 &&
    element("span", { class: "attributes" }, joined([...names].map((name) => attributeOf(name, values.get(name)))));
}

export function list(page, rows, whenEmpty) {
  if (!rows) return pending(page.error);
  if (!rows.length) return empty(page.offset ? "There are no more." : whenEmpty);
  const outdated = ["The list has changed. ", button("Update it", release, { class: "plain" })];
  return element("div", { key: page.identity, class: "holding", ...page.holding },
    element("p", { class: page.isOutdated ? "news outdated" : "news" }, page.isOutdated && outdated),
    element("ol", { class: "items" }, rows));
}

export const listPanel = (id, heading, page, ...contents) =>
  element("section", { id, class: "card" },
    element("div", { class: "heading" }, element("h2", {}, heading), page && pager(page)),
    contents);

/** Its buttons are never disabled or taken away while it is used, which would cost them the focus. */
export function pager({ entries, offset, size, isLast, isTurned, turnTo }) {
  if (!isTurned && (isLast || !entries)) return null;
  const turn = (text, label, to, isOff) => element("button",
    { type: "button", "aria-label": label, "aria-disabled": String(isOff), click: () => isOff || turnTo(to) }, text);
  return element("div", { class: "pager" },
    muted(`${whole(offset + 1)}–${whole(offset + (entries?.length || size))}`),
    turn("‹", "Previous page", offset - size, offset === 0),
    turn("›", "Next page", offset + size, isLast));
}
