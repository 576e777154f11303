// Lists of items: recommended, found and rated. `view` is the page's state, from main.js.

import { get, latestOnly } from "./api.js";
import { byId, counted, empty, fixed, html, nameOf, show } from "./dom.js";
import { ratingButtons } from "./rating.js";

const RECOMMENDED = 10;
const FOUND = 4;
const RATED = 8;

export const updateRecommended = latestOnly(async (signal, view) => {
  const { user, method } = view;
  const { items } = await get("recommend", { user, method, n: RECOMMENDED }, signal);
  const list = byId("recommended");
  const before = new Set([...list.children].map((row) => row.dataset.item));
  if (items.length && !view.pinned) view.subject = items[0];
  const rows = items.map((entry) => {
    const predicted = html("span", { class: "predicted", title: "Predicted rating" }, fixed(entry.rating, 1));
    const row = itemRow(view, entry, entry.reason, null, predicted);
    row.classList.toggle("arrived", before.size > 1 && !before.has(entry.item));
    return row;
  });
  show(byId("recommended-heading"), user ? `Recommended for user ${user}` : "Recommended for a visitor");
  showRows(list, rows, "Nothing to recommend yet. Send events to /v1/events, or run “trustream replay”.");
});

export const updateFound = latestOnly(async (signal, view) => {
  const q = byId("search").value.trim();
  if (!q) return show(byId("found"));
  const { items } = await get("items", { q, n: FOUND }, signal);
  const rows = items.map((entry) => {
    const mean = entry.mean !== null && `mean ${fixed(entry.mean, 1)}`;
    const facts = [entry.hidden && "hidden", counted(entry.ratings, "rating"), mean, ...entry.tags];
    return itemRow(view, entry, facts.filter(Boolean).join(" · "));
  });
  showRows(byId("found"), rows, "No item matches.");
});

export const updateHistory = latestOnly(async (signal, view) => {
  const { user } = view;
  const { items } = user ? await get("history", { user, n: RATED }, signal) : { items: [] };
  const rows = items.map((entry) => {
    const day = new Date(entry.timestamp * 1000).toLocaleDateString("en", { dateStyle: "medium" });
    // Ratings from a file with no times are all at time zero.
    return itemRow(view, entry, `Rated ${entry.rating}${entry.timestamp ? ` on ${day}` : ""}`, entry.rating);
  });
  showRows(byId("history"), rows, user ? "This user has rated nothing yet." : "Choose a user.");
});

export function markSubject(view) {
  for (const row of document.querySelectorAll(".item")) {
    row.querySelector(".name").setAttribute("aria-current", row.dataset.item === view.subject?.item);
  }
}

function itemRow(view, entry, note, rating = null, extra = null) {
  const name = nameOf(entry);
  const explain = html("button", {
    type: "button",
    class: "name",
    title: `${name}\n${note}`,
    "aria-current": entry.item === view.subject?.item,
    click: () => view.explain(entry),
  }, html("strong", {}, name), html("span", { class: "muted" }, note));
  const buttons = ratingButtons(view.scale, name, rating, (value) => view.rate(entry, value));
  return html("li", { class: "item", "data-item": entry.item }, explain, extra, buttons);
}

/** Keeps the keyboard at the same place in the list. */
function showRows(list, rows, whenEmpty) {
  const focused = [...list.children].findIndex((row) => row.contains(document.activeElement));
  show(list, rows.length ? rows : empty("li", whenEmpty));
  if (focused >= 0) (rows[focused] ?? rows.at(-1))?.querySelector(".name").focus({ preventScroll: true });
}
