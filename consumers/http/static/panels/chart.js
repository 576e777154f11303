// Line charts of the service's samples. Every place is a percentage, so they need no measuring.

import { element } from "../dom.js";
import { state } from "../state.js";
import { compact, joined } from "../words.js";

const SAMPLE_SECONDS = 1;
const SHORTEST_SECONDS = 20;
const RECENT_SAMPLES = 3;
// A peak this many times the present level would flatten the rest of an even axis.
const BURST = 10;

/** A count, filled down to zero. After a burst, each power of ten gets the same room. */
export function countChart(label, field) {
  const values = valuesOf(field);
  const peak = Math.max(1, ...values);
  const isLogarithmic = peak > BURST * Math.max(BURST, ...values.slice(-RECENT_SAMPLES));
  const top = isLogarithmic ? 10 ** Math.ceil(Math.log10(peak)) : roundUp(peak);
  const stretch = isLogarithmic ? Math.log1p : (value) => value;
  const marks = isLogarithmic ? [0, 10 ** Math.round(Math.log10(top) / 2), top] : [0, top];
  const height = (value) => stretch(value) / stretch(top);
  const lines = linesOf(field, height);
  const areas = lines.map((points) => element("polygon", {
    class: "area",
    points: [[points[0][0], 100], ...points, [points.at(-1)[0], 100]].join(" "),
  }));
  const outages = runsOf((sample) => sample[field] === null).map(outage);
  const remark = joined([isLogarithmic && "log scale", outages.length > 0 && "red: unknown"]);
  return chart(label, marks, height, [outages, areas, series(lines, "series")], remark);
}

/** A measure beside its baseline, which is dashed. */
export function measureChart(label, field, baseline, format) {
  const values = [...valuesOf(field), ...valuesOf(baseline)];
  const [least, most] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const step = roundUp(Math.max(most - least, 0.05) / 5);
  const [low, high] = [Math.floor(least / step) * step, (Math.floor(most / step) + 1) * step];
  const height = (value) => (value - low) / (high - low);
  const lines = [series(linesOf(baseline, height), "series baseline"), series(linesOf(field, height), "series")];
  return chart(label, [low, high], height, lines, null, format);
}

/** The next of 1, 2, 5, 10, 20, ... */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

const valuesOf = (field) => state.samples.map((sample) => sample[field]).filter((value) => value !== null);
const newest = () => state.samples.at(-1)?.time ?? 0;
const span = () => Math.max(newest() - (state.samples[0]?.time ?? 0), SHORTEST_SECONDS);

const across = (time) => 100 * (1 - (newest() - time) / span());

/** The stretches of samples that pass the test. */
function runsOf(test) {
  const runs = [[]];
  for (const sample of state.samples) {
    if (test(sample)) runs.at(-1).push(sample);
    else runs.push([]);
  }
  return runs.filter((run) => run.length);
}

/** No line is drawn across a time for which the value is unknown. */
const linesOf = (field, height) => runsOf((sample) => sample[field] !== null).map((run) =>
  run.map((sample) => [across(sample.time), 100 * (1 - height(sample[field]))]));

function outage(run) {
  const x = Math.max(across(run[0].time - SAMPLE_SECONDS), 0);
  return element("rect", { class: "outage", x, width: across(run.at(-1).time) - x, height: 100 });
}

const series = (lines, kind) => lines.map((points) => element("polyline", { class: kind, points: points.join(" ") }));
const ago = (seconds) => (seconds < 120 ? `${Math.round(seconds)} s ago` : `${Math.round(seconds / 60)} min ago`);

function chart(label, marks, height, lines, remark, format = compact) {
  const rules = marks.map((value) => {
    const y = `${100 * (1 - height(value))}%`;
    return [
      element("line", { class: "rule", x1: 0, x2: "100%", y1: y, y2: y }),
      element("text", { x: -6, y, dy: 4, "text-anchor": "end" }, format(value)),
    ];
  });
  const under = (x, anchor, text) => element("text", { x, y: "100%", dy: 14, "text-anchor": anchor }, text);
  return element("div", { class: "chart" },
    element("svg", { role: "img", "aria-label": label },
      rules,
      element("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines),
      under(0, "start", ago(span())), under("50%", "middle", remark), under("100%", "end", "now")));
}
