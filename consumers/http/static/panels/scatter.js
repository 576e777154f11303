// The users behind a prediction: similarity across, and trust up. Where trust tells them little apart,
// the rating is up.

import { element } from "../dom.js";
import { state } from "../state.js";
import { fixed, percent } from "../words.js";

// A rating within this share of the scale is near the prediction.
const NEAR = 1 / 8;
const LEAST_TRUST_SPREAD = 0.1;
const SMALLEST_RADIUS = 2.5;
const RADIUS_BY_WEIGHT = 9;

export const sideOf = (difference) => (difference < 0 ? "below" : "above");

export function scatter({ producers, rating }) {
  const [low, high] = state.status.scale;
  const trusts = producers.map(({ trust }) => trust ?? 0);
  const up = Math.max(...trusts) - Math.min(...trusts) >= LEAST_TRUST_SPREAD ? "trust" : "rating";
  const [x, y] = [axis(producers, "similarity", 16, 95), axis(producers, up, 78, 8)];
  const heaviest = Math.max(...producers.map(({ weight }) => weight)) || 1;
  const circles = producers.map((producer) => element("circle", {
    class: Math.abs(producer.rating - rating) < NEAR * (high - low) ? "near" : sideOf(producer.rating - rating),
    cx: x.place(producer.similarity),
    cy: y.place(producer[up]),
    r: SMALLEST_RADIUS + RADIUS_BY_WEIGHT * Math.sqrt(Math.max(producer.weight, 0) / heaviest),
  }, element("title", {}, `User ${producer.user} rated ${producer.rating}; weight ${percent(producer.weight)}`)));
  return element("svg", { class: "scatter", role: "img", "aria-label": `Users by similarity and ${up}` },
    element("line", { class: "rule", x1: "12%", x2: "100%", y1: "87%", y2: "87%" }),
    element("line", { class: "rule", x1: "12%", x2: "12%", y1: 0, y2: "87%" }),
    x.ends.map((value) => label(x.place(value), "94%", "middle", fixed(value, 1))),
    y.ends.map((value) => label("10%", y.place(value), "end", fixed(value, 1))),
    label("55%", "94%", "middle", "similarity"),
    label("10%", "44%", "end", up),
    circles);
}

const label = (x, y, anchor, text) => element("text", { x, y, dy: 4, "text-anchor": anchor }, text);

/** Maps a field's values, rounded outward to tenths, to percentages of the picture. */
function axis(producers, field, from, to) {
  const values = producers.map((producer) => producer[field]);
  const high = Math.ceil(Math.max(...values) * 10) / 10;
  const low = Math.min(Math.floor(Math.min(...values) * 10) / 10, high - 0.1);
  return { ends: [low, high], place: (value) => `${from + ((value - low) / (high - low)) * (to - from)}%` };
}
