// What a shelf or a variant lists, and by which rules: in words, and in a draft as a form.

import { element } from "../dom.js";
import { WINDOWS } from "../glossary.js";
import { LISTS, withList, withOptions } from "../shelf.js";
import { state, update } from "../state.js";
import { allOf, conditionsOf } from "../where.js";
import { counted, joined, percent } from "../words.js";
import { conditionForm, describe } from "./filters.js";
import { button, dropdown, idBox, records, switches } from "./pieces.js";

const USUAL_LENGTH = 10;
const MOST_LENGTH = 1000;
const EXTERNAL = "Your site's own shelf";

/** By list: the option that has a control of its own, and the words for its values. The first is the default. */
const SETTINGS = {
  recommend: {
    name: "repeats",
    label: "Repeats",
    values: [[null, "As is usual here"], [false, "Nothing they have had"], [true, "Also what they have had"], ["only", "Buy again"]],
  },
  similar_items: {
    name: "kind",
    label: "Kind",
    values: [[null, "Any kind"], ["alternatives", "Alternatives"], ["together", "Bought together"]],
  },
  trending: { name: "window", label: "Window", values: Object.entries(WINDOWS).reverse() },
};
const NEW_RULES = { where: "Filter", boost: "Boost", quota: "Quota", pin: "Pin" };

/** `revise` takes the changed recipe. Without it nothing can be changed. */
export function recipePanel(recipe, revise) {
  const change = revise && ((changes) => revise(withOptions(recipe, changes)));
  const rule = ({ text, removal }) => element("li", { class: "heading" },
    element("p", {}, text),
    change && button("×", () => change(removal), { class: "remove", "aria-label": `Remove: ${text}` }));
  return [
    element("h3", {}, "List"),
    revise ? settings(recipe, revise, change) : element("p", { id: "settings" }, inWords(recipe)),
    !recipe.external && element("div", { id: "rules" },
      element("h3", {}, "Rules"),
      records({ entries: rulesOf(recipe) }, rule, "None."),
      change && newRule(recipe.options, change)),
  ];
}

/** Where the option's value is among those of its control. */
function placeOf({ name, values }, options) {
  return Math.max(0, values.findIndex(([value]) => value === options[name]));
}

function inWords({ list, options, external }) {
  if (external) return EXTERNAL;
  const setting = SETTINGS[list];
  if (!setting) return LISTS[list].title;
  const [value, text] = setting.values[placeOf(setting, options)];
  return joined([LISTS[list].title, value !== null && text, counted(options.n ?? USUAL_LENGTH, "item")]);
}

function settings(recipe, revise, change) {
  const { list, options, external } = recipe;
  const setting = SETTINGS[list];
  const lists = Object.entries(LISTS).map(([name, { title }]) => [name, title]);
  const chooseList = (name) => revise(name ? withList(recipe, name) : { ...recipe, external: true });
  const length = options.n ?? USUAL_LENGTH;
  return element("div", { id: "settings", class: "controls" },
    dropdown("Shows", [...lists, ...(recipe.isVariant ? [["", EXTERNAL]] : [])], external ? "" : list, chooseList),
    !external && setting && [
      dropdown(setting.label, setting.values.map(([, text], place) => [place, text]), placeOf(setting, options),
        (place) => change({ [setting.name]: setting.values[place][0] })),
      numberBox("Items", {
        min: 1,
        max: MOST_LENGTH,
        value: length,
        input: ({ target }) => target.validity.valid && change({ n: target.valueAsNumber }),
        // The box never goes on showing a number that the draft does not have.
        blur: ({ target }) => Object.assign(target, { value: length }),
      }),
    ]);
}

const numberBox = (label, attributes) =>
  element("label", { key: label }, label, element("input", { type: "number", name: "amount", required: true, ...attributes }));

/** One rule counts as a list of one. */
const listOf = (rules) => [rules ?? []].flat();

/** Each as `text`, with the change of options that is its `removal`. */
function rulesOf({ list, options }) {
  const { n, where, boost, quota, pin, max_per: caps, [SETTINGS[list]?.name]: setting, ...others } = options;
  const each = (name, parts, words, join = (left) => left) => parts.map((part, place) =>
    ({ text: words(part), removal: { [name]: parts.length > 1 ? join(parts.toSpliced(place, 1)) : null } }));
  const those = (rule) => `items where ${conditionsOf(rule.where).map(describe).join(" and ")}`;
  return [
    ...each("where", where ? conditionsOf(where) : [], (condition) => `Only items where ${describe(condition)}`, allOf),
    ...each("boost", listOf(boost), (rule) => `${rule.by} times the odds for ${those(rule)}`),
    ...each("quota", listOf(quota), (rule) => `At least ${percent(rule.share, 0)} of the places for ${those(rule)}`),
    ...each("pin", Object.entries(pin ?? {}), ([item, place]) => `Item ${item} in place ${place}`, Object.fromEntries),
    ...each("max_per", Object.entries(caps ?? {}), ([name, most]) => `At most ${counted(most, "item")} with the same ${name}`,
      Object.fromEntries),
    ...Object.entries(others).map(([name, value]) => ({ text: `${name}: ${JSON.stringify(value)}`, removal: { [name]: null } })),
  ];
}

function newRule(options, change) {
  const forms = {
    where: () => conditionForm((condition) =>
      change({ where: allOf([...(options.where ? conditionsOf(options.where) : []), condition]) })),
    boost: () => conditionForm(
      (where, { amount }) => change({ boost: [...listOf(options.boost), { where, by: amount.valueAsNumber }] }),
      numberBox("Times the odds", { min: 0.01, step: "any", value: 2 })),
    quota: () => conditionForm(
      (where, { amount }) => change({ quota: [...listOf(options.quota), { where, share: amount.valueAsNumber / 100 }] }),
      numberBox("Percent of the places", { min: 1, max: 100, value: 20 })),
    pin: () => pinForm((item, place) => change({ pin: { ...options.pin, [item]: place } })),
  };
  return element("div", { id: "new-rule" },
    element("h3", {}, "Add a rule"),
    switches("Kind of rule", NEW_RULES, state.newRule, (kind) => update({ newRule: kind })),
    element("div", { key: state.newRule }, forms[state.newRule]()));
}

function pinForm(add) {
  const submit = (event) => {
    event.preventDefault();
    const { pinned, amount } = event.target.elements;
    add(pinned.value.trim(), amount.valueAsNumber);
  };
  return element("form", { class: "controls condition", submit },
    idBox({ name: "pinned", "aria-label": "Item to pin", placeholder: "Item's id", required: true }),
    numberBox("Place", { min: 1, max: MOST_LENGTH, value: 1 }),
    element("button", {}, "Add"));
}
