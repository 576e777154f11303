// Why an item has its place in the list, and why it has its predicted rating.

import { element } from "../dom.js";
import { FEATURES, PARTS } from "../glossary.js";
import { SEARCHED, explanation, placeInList, predicts } from "../questions.js";
import { hasRatings } from "../service.js";
import { state } from "../state.js";
import { counted, fixed, moment, percent, roundedToSum, signed, whole } from "../words.js";
import { empty, folded, itemLink, muted, note, pending, table, userLink } from "./pieces.js";
import { scatter, sideOf } from "./scatter.js";

const LISTED = 5;
// A step of this share of the scale, or the largest if that is more, fills its bar.
const FULL_BAR = 0.1;

export function whyListed({ item, rating }) {
  const { rank, entry: listed, error } = placeInList(item);
  if (rank === undefined) return pending(error);
  if (!rank && typeof rating === "number") return empty("It is not in the list, since this user has rated it.");
  if (!rank) return empty(`It is not among the first ${whole(SEARCHED)} items of this list.`);
  const { reason, because, parts } = listed;
  const shares = because?.slice(0, LISTED).map((entry) => [itemLink(entry), percent(entry.weight, 0)]);
  const detail = [
    shares?.length > 0 && table(["Because of", "Share"], shares),
    parts?.length > 0 && [
      note("What moves it up or down the list most, against the average candidate:"),
      element("ul", { class: "features" }, steps(largest(parts), FEATURES, 0)),
    ],
  ];
  return element("div", { id: "why-listed" },
    element("h3", {}, `Why it is number ${whole(rank)} in the list`),
    element("p", {}, reason),
    detail.some(Boolean) && (predicts() ? folded("What put it there", detail) : detail));
}

const largest = (parts) => parts.toSorted((one, other) => Math.abs(other.value) - Math.abs(one.value)).slice(0, LISTED);

export function whyPredicted() {
  if (!predicts()) return hasRatings() && empty("Choose a user to see a predicted rating.");
  const { value: why, error } = explanation();
  if (!why) return pending(error);
  return [
    element("h3", {}, "How the predicted rating adds up"),
    sum(why),
    why.fallback && note(`Too few neighbours had a say, so it rests on this: ${PARTS[why.fallback] ?? why.fallback}.`),
    why.withheld.map(withheld),
    why.producers.length > 0 && producers(why),
    why.neighbours.length > 0 && neighbours(why.neighbours),
  ];
}

/** The first part is the starting point; the others move it up or down. */
function sum({ parts, rating }) {
  if (!parts.length) return null;
  const [low, high] = state.status.scale;
  const values = roundedToSum(parts.map(({ value }) => value), rating);
  const [start, ...rest] = parts.map(({ name }, place) => ({ name, value: values[place] }));
  return element("ul", { class: "sum" },
    line(term(start.name, PARTS), null, fixed(start.value)),
    steps(rest, PARTS, FULL_BAR * (high - low)),
    line("Predicted rating", null, fixed(rating), "part total"));
}

function steps(parts, meanings, least) {
  const full = Math.max(least, ...parts.map(({ value }) => Math.abs(value))) || 1;
  return parts.map(({ name, value }) => line(term(name, meanings), bar(value / full), signed(value)));
}

const term = (name, meanings) => [meanings[name], element("small", { class: "muted" }, name.replaceAll("-", " "))];

const line = (label, picture, figure, kind = "part") =>
  element("li", { class: kind },
    element("span", {}, label), element("span", {}, picture), element("span", { class: "value" }, figure));

function bar(share) {
  const width = 50 * Math.abs(share);
  const left = share < 0 ? 50 - width : 50;
  return element("svg", { "aria-hidden": "true" },
    element("line", { class: "rule", x1: "50%", x2: "50%", y1: -6, y2: 15 }),
    element("rect", { class: sideOf(share), x: `${left}%`, width: `${width}%`, height: 9, rx: 2 }));
}

const withheld = ({ rating, shift, start, reason }) =>
  element("p", { class: "withheld" },
    `Left out: ratings from ${moment(start)} on. ${reason}. They average ${fixed(rating, 1)}, `,
    `and would move the item's average by ${signed(shift)}.`);

function producers(why) {
  const rows = why.producers.slice(0, LISTED).map(({ user, rating, similarity, trust, weight }) =>
    [userLink(user), rating, fixed(similarity), fixed(trust), percent(weight)]);
  return [
    element("h3", {}, "Who had a say ", muted(`the weightiest ${why.producers.length} of ${counted(why.support, "user")}`)),
    scatter(why),
    note("Circles are users, sized by weight. Green rated it above the prediction, orange below, grey near it."),
    folded("The weightiest users",
      table(["User", "Rated", "Similarity", "Trust", "Weight"], rows),
      note("Similarity is how alike two users rate. Trust is how far this method believes the user's rating.")),
  ];
}

function neighbours(items) {
  const rows = items.slice(0, LISTED).map((entry) => [itemLink(entry), fixed(entry.similarity), entry.rating ?? "–"]);
  return folded("Items that bear on it", table(["Item", "Similarity", "Rated"], rows));
}
