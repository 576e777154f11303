// Every method's prediction for the chosen user and item.

import { get, latestOnly } from "./api.js";
import { byId, empty, fixed, html, nameOf, show, svg } from "./dom.js";
import { basis } from "./why.js";

export const updateComparison = latestOnly(async (signal, view) => {
  const { user, subject, scale: [low, high] } = view;
  const rows = [];
  // One at a time, so that the service's other callers get their turns in between.
  for (const method of user && subject ? view.methods : []) {
    const answer = await get("predict", { user, item: subject.item, method }, signal);
    const track = svg("svg", { "aria-hidden": true },
      svg("line", { class: "rule", x1: 0, x2: "100%", y1: 5, y2: 5 }),
      svg("circle", { cx: `${(100 * (answer.rating - low)) / (high - low)}%`, cy: 5, r: 4.5 }));
    rows.push(html("li", { class: method === (view.method || view.defaultMethod) ? "method chosen" : "method" },
      html("span", {}, method), track, html("span", {}, fixed(answer.rating)),
      html("span", { class: "muted" }, basis(answer))));
  }
  show(byId("compared-item"), rows.length > 0 && `${nameOf(subject)}, on the scale from ${low} to ${high}`);
  show(byId("methods"), rows.length ? rows : empty("li", "Choose a user and an item."));
});
