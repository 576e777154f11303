// How a saved shelf's variants have done: the verdict, and each one's difference from the control.

import { ask } from "../answers.js";
import { element } from "../dom.js";
import { fixed, moment, percent, signed, whole } from "../words.js";
import { refreshButton } from "./choice.js";
import { card, dropdown, empty, muted, note, pending, table } from "./pieces.js";

const HEADING = "The experiment so far";
const METRICS = {
  conversion: { title: "Conversion", field: "conversion_difference", scale: 100, unit: " percentage points" },
  revenue: { title: "Revenue per user", field: "revenue_difference", scale: 1, unit: "" },
};
// Of a drawing's width, on either side of zero.
const REACH_PERCENT = 48;

export const metricChoice = ({ metric }, choose) =>
  dropdown("Decided by", Object.entries(METRICS).map(([name, { title }]) => [name, title]), metric, choose);

export function experimentPanel({ name, since }) {
  const { value: result, error } = ask("experiment", { name }, since);
  if (error?.startsWith("a read-only key")) {
    return card("experiment", HEADING, empty("A read-only key cannot see an experiment's figures."));
  }
  if (!result) return card("experiment", HEADING, pending(error));
  const { verdict, status, metric, variants, goal } = result;
  const hasRevenue = result.revenue_cap !== null;
  const metrics = new Set([metric, "conversion", ...(hasRevenue ? ["revenue"] : [])]);
  const figures = variants.map((variant, place) => [
    [variant.name, place === 0 && variant.name !== "control" && muted(" (control)")],
    whole(variant.users),
    percent(variant.conversion),
    fixed(hasRevenue ? variant.revenue_per_user : null),
  ]);
  return element("section", { id: "experiment", class: "card" },
    element("div", { class: "heading" }, element("h2", {}, HEADING), refreshButton()),
    element("p", { class: "summary" }, verdict),
    table(["Variant", "Users", METRICS.conversion.title, METRICS.revenue.title], figures),
    status !== "uneven-split" && [...metrics].map((one) => differences(METRICS[one], variants)),
    note(`Since ${moment(result.since)}. Conversion is the share of users with the action “${goal}”. `,
      "The ranges hold with a chance of 95%, however often you look."));
}

function differences({ title, field, scale, unit }, [control, ...others]) {
  const known = others.filter((variant) => variant[field]);
  if (!known.length) return null;
  const reach = Math.max(...known.flatMap((variant) => [-variant[field].low, variant[field].high]));
  const difference = ({ name, [field]: found }) => {
    const [estimate, low, high] = [found.estimate, found.low, found.high].map((value) => signed(scale * value));
    const [side, words] = standing(found);
    return element("li", { class: "difference" },
      element("p", {}, element("strong", {}, `${name} ${words} ${control.name}. `),
        `The difference is about ${estimate}${unit}, and lies between ${low} and ${high}.`),
      interval(found, reach, side));
  };
  return [element("h3", {}, title), element("ul", {}, known.map(difference))];
}

function standing({ low, high }) {
  if (low > 0) return ["above", "does better than"];
  return high < 0 ? ["below", "does worse than"] : ["near", "cannot yet be told from"];
}

function interval({ estimate, low, high }, reach, side) {
  const width = (span) => (REACH_PERCENT * span) / (reach || 1);
  const at = (value) => `${50 + width(value)}%`;
  return element("svg", { "aria-hidden": "true" },
    element("line", { class: "rule", x1: 0, x2: "100%", y1: 12, y2: 12 }),
    element("rect", { class: side, x: at(low), width: `${width(high - low)}%`, y: 7, height: 10, rx: 3 }),
    element("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: 24 }),
    element("circle", { cx: at(estimate), cy: 12, r: 5 }),
    [["worse", 0, "start"], ["no difference", "50%", "middle"], ["better", "100%", "end"]].map(([text, x, anchor]) =>
      element("text", { x, y: 37, "text-anchor": anchor }, text)));
}
