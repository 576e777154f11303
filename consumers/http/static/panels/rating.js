// Shows, gives and removes a rating: buttons where the scale suits them, and a box for any value.

import { element } from "../dom.js";
import { rate, ratingTarget } from "../edits.js";
import { pastEvents } from "../questions.js";
import { state } from "../state.js";
import { nameOf, numberIn } from "../words.js";
import { lastWrite } from "../writes.js";
import { button, complain } from "./pieces.js";

const MOST_STARS = 10;
const MOST_STARS_WITH_HALVES = 5;
const MOST_NUMBERS = 5;
const REMOVE = "Remove the rating";
const HALF = 0.5;
const STAR = "M10 2l2.4 5.2 5.6.7-4.2 3.9 1.1 5.6-4.9-2.8-4.9 2.8 1.1-5.6L2 7.9l5.6-.7z";
const NEIGHBOUR_BY_KEY = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" };

/** `entry.rating` is the user's own, as of `entry.edition`. */
export function ratingControl(entry) {
  const { user } = state.address;
  const written = lastWrite(ratingTarget(user, entry), entry.edition);
  const current = written ? written.result : entry.rating;
  if (!state.isActing) return typeof current === "number" && element("span", { class: "rated" }, `rated ${current}`);
  const give = (rating) => rate(user, entry, rating);
  const attributes = {
    key: user,
    class: written?.outcome === "saving" ? "rating saving" : "rating",
    role: "group",
    "aria-label": `Rating of ${nameOf(entry)}`,
  };
  const removal = { class: "remove", "aria-label": REMOVE, title: REMOVE, disabled: typeof current !== "number" };
  const buttons = choices(current, give);
  return element("div", attributes,
    buttons,
    box(current, give, buttons ? "–" : state.status.scale.join(" to ")),
    button("×", () => rate(user, entry, null, { expected: current }), removal));
}

/** One stop for Tab; the arrow keys move within it. */
function choices(current, give) {
  const [low, high] = state.status.scale;
  const isStars = low >= 0 && low <= 1 && high >= 2 && high <= MOST_STARS && high % 1 === 0;
  if (!isStars && (high - low >= MOST_NUMBERS || low % 1 !== 0 || high % 1 !== 0)) return null;
  const step = isStars && high <= MOST_STARS_WITH_HALVES && usesHalves(low) ? HALF : 1;
  const values = isStars ? range(Math.max(low > HALF ? 1 : 0, step), high, step) : range(low, high, 1);
  const buttons = values.map((value, place) => button(
    isStars ? range((values[place - 1] ?? 0) + HALF, value, HALF).map((half) => halfStar(half, current)) : value,
    () => give(value),
    {
      key: value,
      tabindex: place ? -1 : 0,
      title: `Rate ${value}`,
      "aria-label": `Rate ${value}`,
      "aria-pressed": String(value === current),
      keydown: ({ key, target }) => target[NEIGHBOUR_BY_KEY[key]]?.focus(),
    }));
  const kind = high > MOST_STARS_WITH_HALVES ? "stars many" : "stars";
  return element("div", { class: isStars ? kind : "numbers" }, buttons);
}

const range = (first, last, step) =>
  Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, place) => first + place * step);

/** A scale does not state its steps, but its lowest value or the user's own ratings show them. */
const usesHalves = (low) =>
  [low, ...(pastEvents().entries ?? []).map(({ rating }) => rating)].some((value) => value % 1 === HALF);

/** The half that ends at `value`. */
const halfStar = (value, current) =>
  element("svg", { class: value <= current && "lit", viewBox: `${value % 1 ? 0 : 10} 0 10 20`, "aria-hidden": "true" },
    element("path", { d: STAR }));

/** For text: in a box for numbers, an arrow key or the wheel would give a rating. */
function box(current, give, placeholder) {
  const [low, high] = state.status.scale;
  const label = `Any rating from ${low} to ${high}`;
  const shown = String(current ?? "");
  const change = ({ target }) => {
    if (target.value === shown || !target.value.trim()) return;
    const rating = numberIn(target.value);
    if (rating !== null && rating >= low && rating <= high) give(Number(rating.toFixed(2)));
    else complain(target, `Give a rating from ${low} to ${high}.`);
  };
  // What was typed and not taken must not pass for the rating.
  const restore = ({ target }) => {
    target.value = shown;
    target.setCustomValidity("");
  };
  return element("input", {
    inputmode: low >= 0 && "decimal",
    autocomplete: "off",
    value: shown,
    placeholder,
    title: label,
    "aria-label": label,
    change,
    keydown: (event) => event.key === "Escape" && restore(event),
    blur: restore,
  });
}
