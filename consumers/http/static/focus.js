// When a drawing takes away the element that has the focus, the focus goes to the nearest thing left.

/** These come and go over the rest of the page, so the focus returns from them to where it was. */
const PASSING = "#item, #notices";

let lastPlace = [];

export function keepingFocus(draw) {
  const focused = document.activeElement;
  const place = placeOf(focused);
  const isPassing = focused.closest(PASSING) !== null;
  draw();
  if (focused === document.body) return;
  if (!isPassing) lastPlace = place;
  const fallbacks = ["#close", "main"].map((selector) => document.querySelector(selector));
  const next = [focused, ...place.filter((one) => one.matches(".rating")), ...lastPlace, ...fallbacks].find(isUsable);
  if (!next || next === document.activeElement) return;
  if (next.tabIndex < 0) next.tabIndex = -1;
  next.focus({ preventScroll: true });
}

/** The element and those around it, nearest first, short of the whole view. */
const placeOf = (one) => (one?.matches("#page > * *") ? [one, ...placeOf(one.parentElement)] : []);

const isUsable = (one) => one?.checkVisibility({ visibilityProperty: true }) && !one.disabled;
