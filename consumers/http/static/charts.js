// Line charts of the service's samples.

import { show, svg } from "./dom.js";

const LEFT = 38;
const TOP = 5;
const BOTTOM = 16;
const SHORTEST_SECONDS = 20;

/** The next of 1, 2, 5, 10, 20, ... */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

function range(values, fromZero) {
  const high = Math.max(0, ...values);
  if (fromZero || !values.length) return [0, roundUp(Math.max(high, 1))];
  const low = Math.min(...values);
  const step = roundUp(Math.max(high - low, 0.05) / 5);
  return [Math.floor(low / step) * step, (Math.floor(high / step) + 1) * step];
}

const ago = (seconds) =>
  seconds < 120 ? `${Math.round(seconds)} s ago` : `${Math.round(seconds / 60)} min ago`;

/** Draws each of `fields` over time. One field is filled down to zero; a second is a baseline. */
export function drawChart(chart, samples, fields) {
  const { width, height } = chart.getBoundingClientRect();
  const filled = fields.length === 1;
  const now = samples.at(-1)?.time ?? 0;
  const span = Math.max(now - (samples[0]?.time ?? 0), SHORTEST_SECONDS);
  const known = samples.filter((sample) => fields.every((field) => sample[field] !== null));
  const [low, high] = range(known.flatMap((sample) => fields.map((field) => sample[field])), filled);
  const x = (time) => width - ((now - time) / span) * (width - LEFT);
  const y = (value) => TOP + ((high - value) / (high - low)) * (height - TOP - BOTTOM);
  const points = (field) => known.map((sample) => `${x(sample.time)},${y(sample[field])}`).join(" ");

  const rules = [low, high].map((value) => [
    svg("line", { class: "rule", x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" },
      value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 2 })),
  ]);
  const area = filled && known.length > 0 && svg("polygon", {
    class: "area",
    points: `${x(known[0].time)},${y(0)} ${points(fields[0])} ${x(known.at(-1).time)},${y(0)}`,
  });
  const lines = fields.map((field, index) =>
    svg("polyline", { class: index ? "series baseline" : "series", points: points(field) }));
  show(chart, rules, area, lines,
    svg("text", { x: LEFT, y: height }, ago(span)),
    svg("text", { x: width, y: height, "text-anchor": "end" }, "now"));
}
