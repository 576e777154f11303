// Numbers, times and names as the page writes them.

const HUNDRED = 100;
const NUMBER = new Intl.NumberFormat("en");
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

export const whole = (number) => NUMBER.format(Math.round(number));
export const fixed = (number, digits = 2) => (number === null ? "–" : number.toFixed(digits).replace("-", "−"));
export const signed = (number) => (number < 0 ? fixed(number) : `+${fixed(number)}`);
export const percent = (share, digits = 1) => (share === null ? "–" : `${fixed(HUNDRED * share, digits)}%`);
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const nameOf = ({ item, title }) => title || `Item ${item}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
export const joined = (facts) => facts.filter(Boolean).join(" · ");

/** Events from a file with no times are all at time zero. */
export const moment = (time) => (time ? MOMENT.format(time * 1000) : "No date");

/** Rounds values to hundredths so that they add up to `total` as `fixed` writes it. */
export function roundedToSum(values, total) {
  const rounded = values.map((value) => Math.floor(value * HUNDRED));
  const lacking = Math.round(total.toFixed(2) * HUNDRED) - rounded.reduce((sum, one) => sum + one, 0);
  const lost = (place) => values[place] * HUNDRED - rounded[place];
  const raised = [...values.keys()].sort((one, other) => lost(other) - lost(one)).slice(0, lacking);
  return rounded.map((hundredths, place) => (hundredths + raised.includes(place)) / HUNDRED);
}

/** What is known of an item, in a line. */
export const factsOf = ({ hidden, deleted, ratings, mean, visitors, tags }, mostTags = 3) => joined([
  deleted ? "deleted" : hidden && "hidden",
  ratings > 0 && `averages ${fixed(mean, 1)} from ${counted(ratings, "rating")}`,
  visitors > 0 && counted(visitors, "visitor"),
  ratings + visitors === 0 && "no events yet",
  tags.slice(0, mostTags).join(", "),
]);
