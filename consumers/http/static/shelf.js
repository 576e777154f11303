// A named shelf as the service lists it, and the draft that is made of it. Nothing here is sent.

import { state, update } from "./state.js";

const CUTS = ["n", "offset", "where", "candidates", "exclude", "tags", "max_per"];
/** By list: its route, and the options that not every list takes. */
export const LISTS = {
  recommend: { title: "Recommended", route: "recommend", takes: [...CUTS, "method", "repeats", "explain", "segment"] },
  similar_items: { title: "Similar items", route: "similar", takes: [...CUTS, "method", "kind"] },
  trending: { title: "Trending", route: "trending", takes: [...CUTS, "window", "segment"] },
  rerank: { title: "Search results", route: "rerank", takes: ["explain", "segment"] },
};
const EVEN_SHARE = 0.5;

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const withoutNulls = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
const sorted = (_, value) => (isObject(value) ? Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]])) : value);
const isEqual = (one, other) => JSON.stringify(one, sorted) === JSON.stringify(other, sorted);

/** Whenever each was set. Null stands for no shelf. */
export const isSameShelf = (one, other) => isEqual(one && { ...one, since: 0 }, other && { ...other, since: 0 });

export const newShelf = (name) =>
  ({ name, list: "recommend", options: {}, variants: null, goal: "purchase", metric: "conversion" });

export const variantNames = (shelf) => Object.keys(shelf.variants ?? {});

/** JavaScript rounds long numbers, and puts keys that are numbers first, which would change the control. */
export const survivesJavaScript = (shelf) => !variantNames(shelf).some((name) => /^\d+$/.test(name)) && !hasLongNumber(shelf);

const hasLongNumber = (value) =>
  (typeof value === "object" ? Object.values(value ?? {}).some(hasLongNumber) : Number.isInteger(value) && !Number.isSafeInteger(value));

/** The `list` and `options` that a variant shows, unless it is `external`. With no variant, the shelf's own. */
export function recipeOf(shelf, variant) {
  const { list = shelf.list, options = {}, external = false } = shelf.variants?.[variant] ?? {};
  return { list, options: withoutNulls({ ...shelf.options, ...options }), external, isVariant: Boolean(shelf.variants) };
}

/** A variant keeps only how it differs from the shelf. */
export function withRecipe(shelf, variant, { list, options, external }) {
  if (!shelf.variants) return { ...shelf, list, options };
  const differing = Object.keys({ ...shelf.options, ...options })
    .map((name) => [name, options[name] ?? null])
    .filter(([name, value]) => !isEqual(value, shelf.options[name] ?? null));
  const own = external
    ? { external }
    : withoutNulls({ list: list === shelf.list ? null : list, options: differing.length ? Object.fromEntries(differing) : null });
  return { ...shelf, variants: { ...shelf.variants, [variant]: { share: shelf.variants[variant].share, ...own } } };
}

/** Null takes an option away. */
export const withOptions = (recipe, changes) => ({ ...recipe, options: withoutNulls({ ...recipe.options, ...changes }) });

export function withList(recipe, list) {
  const foreign = LISTS[recipe.list].takes.filter((name) => !LISTS[list].takes.includes(name));
  return withOptions({ ...recipe, list, external: false }, Object.fromEntries(foreign.map((name) => [name, null])));
}

/** An experiment between `control` and `shelf`, neither of which has variants. */
export function testedAgainst(control, shelf) {
  const variants = { control: { share: EVEN_SHARE }, challenger: { share: EVEN_SHARE } };
  return withRecipe({ ...shelf, list: control.list, options: control.options, variants }, "challenger", recipeOf(shelf));
}

export const withOnly = (shelf, variant) => withRecipe({ ...shelf, variants: null }, null, recipeOf(shelf, variant));

/** A draft is a `shelf`, and the saved one that it was begun from as `base`. */
export function keepDraft(draft) {
  update({ drafts: new Map(state.drafts).set(draft.shelf.name, draft), confirming: null });
}

export function dropDraft(name) {
  update({ drafts: new Map([...state.drafts].filter(([other]) => other !== name)), confirming: null });
}
