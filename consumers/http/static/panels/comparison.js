// Every method's prediction for the user and the item, and what each method is.

import { ask } from "../answers.js";
import { element } from "../dom.js";
import { METHODS } from "../glossary.js";
import { explanation } from "../questions.js";
import { state, update } from "../state.js";
import { fixed } from "../words.js";
import { card, link, muted, note } from "./pieces.js";

const observer = new IntersectionObserver((changes) => {
  const change = changes.findLast(({ target }) => target.isConnected);
  if (change) update({ isComparisonInView: change.isIntersecting });
}, { rootMargin: "100px" });

/** After each drawing, which may have made the panel anew. */
export function observeComparison() {
  const panel = document.getElementById("comparison");
  if (panel) observer.observe(panel);
}

export function comparisonPanel(item, name) {
  const { address: { user, method: chosen }, status } = state;
  const rows = [];
  let isTurn = state.isComparisonInView;
  for (const method of ask("methods").value?.methods ?? []) {
    const isChosen = method === (chosen || status.method);
    // One at a time, so that the service's other callers get their turns in between.
    const answer = isChosen ? explanation() : isTurn && ask("predict", { user, item, method });
    isTurn &&= Boolean(answer.value ?? answer.error);
    rows.push(element("li", { class: isChosen ? "method chosen" : "method" },
      link({ method, item }, method), track(answer.value),
      element("b", { title: answer.error }, fixed(answer.value?.rating ?? null)),
      muted(METHODS[method], answer.value?.fallback && "; here too little to go on")));
  }
  return card("comparison", "Methods side by side",
    note(`What each predicts for ${name}, on the scale from ${status.scale.join(" to ")}.`),
    element("ul", {}, rows));
}

function track(prediction) {
  const [low, high] = state.status.scale;
  return element("svg", { "aria-hidden": "true" },
    element("line", { class: "rule", x1: 0, x2: "100%", y1: 5, y2: 5 }),
    prediction && element("circle", { cx: `${(100 * (prediction.rating - low)) / (high - low)}%`, cy: 5, r: 4.5 }));
}
