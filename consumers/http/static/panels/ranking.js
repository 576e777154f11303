// How the ranking does on this site's own events, beside rules that need no recommender.

import { element } from "../dom.js";
import { state } from "../state.js";
import { counted, fixed, moment, percent, whole } from "../words.js";
import { card, empty, muted, note } from "./pieces.js";

const HEADING = "How the ranking does on this site";
const RULES = {
  "recent-popularity": "What is popular now",
  "own-frequency": "What the user has chosen most often",
  "item-knn": "What goes with the user's items",
};
// A smaller share is not worth telling as a difference.
const ALIKE = 0.02;

export function rankingPanel() {
  const { fit, weights } = state.status;
  if (!fit) {
    return card("ranking", HEADING,
      empty(`The ranking has not been fitted to this site's events, and uses ${weights} weights.`),
      note("Unless --no-auto-tune is set, it fits itself once there are enough events to test it on."));
  }
  if (weights === "imported") {
    return card("ranking", HEADING, empty("The ranking uses imported weights, which no fit replaces."));
  }
  const rankings = [
    { text: "The ranking, fitted to this site", score: fit.after, isInUse: fit.kept },
    { text: "The ranking with its built-in weights", score: fit.before, isInUse: !fit.kept },
  ];
  const rules = Object.entries(fit.rules).map(([name, score]) => ({ text: RULES[name] ?? name, score, isRule: true }));
  const all = [...rankings, ...rules].sort((one, other) => other.score - one.score);
  return card("ranking", HEADING,
    element("p", { class: "summary" }, verdict(all), " ", outcome(fit)),
    element("ul", {}, all.map((contender) => bar(contender, all[0].score))),
    note(`Each was asked for ten items in ${counted(fit.tested_on, "case")} that the fit had not seen. `,
      "The score (nDCG@10) is 1 if what the user really chose always came first, and 0 if it never was among the ten."),
    note(`Fitted on ${counted(fit.fitted_on, "case")} from ${whole(fit.events)} events, as of ${moment(fit.as_of)}`,
      fit.goal && `, with the goal “${fit.goal}”`, "."));
}

function verdict(all) {
  const { score } = all.find(({ isInUse }) => isInUse);
  const rival = all.find(({ isRule }) => isRule);
  if (!rival?.score) return `${score ? "Only the ranking" : "Nothing"} foresaw what users chose.`;
  const gain = score / rival.score - 1;
  const comparison = Math.abs(gain) < ALIKE
    ? "about the same as"
    : `${percent(Math.abs(gain), 0)} ${gain > 0 ? "higher" : "lower"} than`;
  return `The ranking scores ${comparison} the best simple rule, “${rival.text}”.`;
}

const outcome = ({ kept }) => (kept
  ? "It uses the weights that were fitted to this site."
  : "Fitting did not clearly help, so it keeps its built-in weights.");

const bar = ({ text, score, isInUse, isRule }, best) =>
  element("li", { class: isInUse ? "score in-use" : "score" },
    element("span", {}, text, " ", muted(isInUse && "in use", isRule && "simple rule")),
    element("b", {}, fixed(score, 3)),
    element("svg", { "aria-hidden": "true" },
      element("rect", { width: `${(100 * score) / (best || 1)}%`, height: 10, rx: 3 })));
