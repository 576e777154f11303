// Numbers, times and names as the page writes them.

const HUNDRED = 100;
const NUMBER = new Intl.NumberFormat("en");
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const CURRENCY = /\p{Sc}|[\s']/gu;
const PLAIN_NUMBER = /^-?(\d+|\d*[.,]\d+)$/;
const GROUPED_NUMBER = /^-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?$/;

export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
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
export const day = (time) => (time ? DAY.format(time * 1000) : "No date");

/** An attribute's value. */
export function spelled(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return [value ?? []].flat().join(", ") || "none";
}

export function attributeOf(name, value) {
  const hasCents = /price/i.test(name) && typeof value === "number" && Number(value.toFixed(2)) === value && value % 1;
  return `${name}: ${hasCents ? fixed(value) : spelled(value)}`;
}

/** What one of a user's past events was. */
export function deedOf({ action, rating, count }) {
  if (action === null) return `rated ${rating}`;
  return count > 1 ? `${action} × ${whole(count)}` : action;
}

/** Reads "$20", "19,99" and "1,200.50". Null for no number, or for one like "1,200" that could be two. */
export function numberIn(typed) {
  const text = typed.replace(CURRENCY, "").replace("−", "-");
  const separator = text.match(GROUPED_NUMBER)?.[1];
  if (PLAIN_NUMBER.test(text)) return separator === "," ? null : Number(text.replace(",", "."));
  return separator ? Number(text.replaceAll(separator, "").replace(",", ".")) : null;
}

/** Rounds values to hundredths so that they add up to `total` as `fixed` writes it. */
export function roundedToSum(values, total) {
  const rounded = values.map((value) => Math.floor(value * HUNDRED));
  const lacking = Math.round(total.toFixed(2) * HUNDRED) - rounded.reduce((sum, one) => sum + one, 0);
  const lost = (place) => values[place] * HUNDRED - rounded[place];
  const raised = [...values.keys()].sort((one, other) => lost(other) - lost(one)).slice(0, lacking);
  return rounded.map((hundredths, place) => (hundredths + raised.includes(place)) / HUNDRED);
}

/** What is known of an item, in a line. */
export function factsOf(details, mostTags = 3) {
  const { hidden, deleted, ratings, mean, visitors, tags } = details;
  const aside = (withheld) => (withheld > 0 ? `, with ${whole(withheld)} more withheld` : "");
  return joined([
    deleted ? "deleted" : hidden && "hidden",
    ratings > 0 && `averages ${fixed(mean, 1)} from ${counted(ratings, "rating")}${aside(details.withheld_ratings)}`,
    visitors + details.withheld_visitors > 0 && `${counted(visitors, "visitor")}${aside(details.withheld_visitors)}`,
    ratings + visitors + details.withheld_visitors === 0 && "no events yet",
    tags.slice(0, mostTags).join(", "),
  ]);
}
