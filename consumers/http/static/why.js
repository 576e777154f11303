// The picture behind one prediction: its terms, its producers and the items that bear on it.

import { get, latestOnly } from "./api.js";
import { byId, counted, empty, fixed, html, nameOf, show, svg, table } from "./dom.js";

const PRODUCERS = 40;
const LISTED = 5;

export const updateWhy = latestOnly(async (signal, { user, subject, method, scale }) => {
  if (!user || !subject) return show(byId("why"), empty("p", "Choose a user and an item."));
  const why = await get("explain", { user, item: subject.item, method, n: PRODUCERS }, signal);
  show(byId("why"),
    html("div", { class: "subject" },
      html("p", {}, html("strong", {}, nameOf(subject)), html("br"), html("span", { class: "muted" }, basis(why))),
      html("b", { title: "Predicted rating" }, fixed(why.rating))),
    parts(why.parts, scale),
    why.producers.length > 0 && producers(why, scale),
    why.neighbours.length > 0 && neighbours(why.neighbours));
});

export const basis = ({ fallback, support }) =>
  fallback === null ? counted(support, "neighbour") : `by ${fallback}`;

/** The first term is the starting point; the others move it up or down. */
function parts([start, ...steps], [low, high]) {
  if (!start) return null;
  const largest = Math.max((high - low) / 10, ...steps.map(({ value }) => Math.abs(value)));
  const bar = (value) => {
    const width = (50 * Math.abs(value)) / largest;
    return svg("svg", { "aria-hidden": true },
      svg("line", { class: "rule", x1: "50%", x2: "50%", y1: -5, y2: 14 }),
      svg("rect", { class: side(value), x: `${value < 0 ? 50 - width : 50}%`, width: `${width}%`, height: 9, rx: 2 }));
  };
  const row = (name, picture, text) =>
    html("li", { class: "part" }, html("span", {}, name.replaceAll("-", " ")), picture, html("span", {}, text));
  return [
    html("h3", {}, "How it adds up"),
    html("ul", {},
      row(start.name, html("span"), fixed(start.value)),
      steps.map(({ name, value }) => row(name, bar(value), signed(value)))),
  ];
}

function producers({ producers, rating }, [low, high]) {
  const colour = (given) => (Math.abs(given - rating) < (high - low) / 8 ? "near" : side(given - rating));
  const rows = producers.slice(0, LISTED).map((producer) => [
    producer.user, String(producer.rating), fixed(producer.similarity), fixed(producer.trust), percent(producer.weight),
  ]);
  return [
    html("h3", {}, "Who had a say"),
    scatter(producers, colour),
    html("p", { class: "muted" }, "Circles are users, sized by weight. Green rated it above the prediction, orange below, grey close to it."),
    html("h3", {}, "The weightiest"),
    table(["User", "Rated", "Similarity", "Trust", "Weight"], rows),
  ];
}

function neighbours(items) {
  const rows = items.slice(0, LISTED).map((entry) => [nameOf(entry), fixed(entry.similarity), String(entry.rating ?? "–")]);
  return html("details", {},
    html("summary", {}, "Items that bear on it"), table(["Item", "Similarity", "Rated"], rows));
}

/** Similarity across and trust up; for a method with no trust, the rating is up. */
function scatter(producers, colour) {
  const up = producers.every(({ trust }) => trust !== null) ? "trust" : "rating";
  const [x, y] = [axis(producers, "similarity", 14, 96), axis(producers, up, 80, 8)];
  const heaviest = Math.max(...producers.map(({ weight }) => weight)) || 1;
  const circles = producers.map((producer) => svg("circle", {
    class: colour(producer.rating),
    cx: x.place(producer.similarity),
    cy: y.place(producer[up]),
    r: 2.5 + 9 * Math.sqrt(Math.max(producer.weight, 0) / heaviest),
  }, svg("title", {}, `User ${producer.user} rated ${producer.rating}; weight ${percent(producer.weight)}`)));
  const label = (x, y, anchor, text) => svg("text", { x, y, dy: 4, "text-anchor": anchor }, text);
  return svg("svg", { class: "scatter", role: "img", "aria-label": `Users by similarity and ${up}` },
    svg("line", { class: "rule", x1: "11%", x2: "100%", y1: "87%", y2: "87%" }),
    svg("line", { class: "rule", x1: "11%", x2: "11%", y1: 0, y2: "87%" }),
    x.ends.map((value) => label(x.place(value), "94%", "middle", fixed(value, 1))),
    y.ends.map((value) => label("9%", y.place(value), "end", fixed(value, 1))),
    label("55%", "94%", "middle", "similarity"),
    label("9%", "44%", "end", up),
    circles);
}

/** Maps a field's values, rounded outward to tenths, to percentages of the picture. */
function axis(producers, field, from, to) {
  const values = producers.map((producer) => producer[field]);
  const high = Math.ceil(Math.max(...values) * 10) / 10;
  const low = Math.min(Math.floor(Math.min(...values) * 10) / 10, high - 0.1);
  return { ends: [low, high], place: (value) => `${from + ((value - low) / (high - low)) * (to - from)}%` };
}

const side = (difference) => (difference < 0 ? "below" : "above");
const signed = (value) => `${value <= -0.005 ? "−" : "+"}${fixed(Math.abs(value))}`;
const percent = (share) => `${fixed(100 * share, 1)}%`;
