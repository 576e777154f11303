// The row of buttons that rates an item.

import { html } from "./dom.js";

const MOST_BUTTONS = 5;
const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** The scale's whole numbers if they are few, else even steps along it. */
function choices([low, high]) {
  const first = Math.ceil(low);
  const count = Math.floor(high) - first + 1;
  if (count >= 2 && count <= MOST_BUTTONS + 1) return Array.from({ length: count }, (_, k) => first + k);
  const round = (value) => (count > 2 && value > low && value < high ? Math.round(value) : +value.toFixed(2));
  return Array.from({ length: MOST_BUTTONS }, (_, k) => round(low + (k * (high - low)) / (MOST_BUTTONS - 1)));
}

/** One stop for Tab; the arrow keys move within it. */
export function ratingButtons(scale, name, current, rate) {
  const values = choices(scale);
  const stars = values.every((value, index) => value === index + 1);
  const buttons = values.map((value, index) => html("button", {
    type: "button",
    class: current !== null && value <= current ? "reached" : "",
    tabindex: index ? -1 : 0,
    "aria-label": `Rate ${value}`,
    "aria-pressed": value === current,
    click: () => rate(value),
    keydown: ({ key }) => buttons[index + ARROW_STEPS[key]]?.focus(),
  }, stars ? "★" : String(value)));
  return html("div", { class: stars ? "rate stars" : "rate", role: "group", "aria-label": name }, buttons);
}
