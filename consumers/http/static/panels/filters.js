// Builds the `where` of the lists from conditions on tags and attributes.

import { go } from "../address.js";
import { element } from "../dom.js";
import { state } from "../state.js";
import { button, folded } from "./pieces.js";

const TESTS = new Map([
  ["$eq", "is"], ["$ne", "is not"],
  ["$lt", "is below"], ["$lte", "is at most"], ["$gte", "is at least"], ["$gt", "is above"],
]);

/** The listed entries supply the suggestions. */
export function filters(entries) {
  const conditions = conditionsIn(state.view.where);
  const chips = conditions.map((condition) => button(
    `${describe(condition)} ×`,
    () => filterBy(conditions.filter((other) => other !== condition)),
    { class: "chip", title: "Remove this condition" }));
  return element("div", { id: "filters" },
    folded("Filter by tag or attribute", form(conditions, valuesByField(entries))),
    chips);
}

function form(conditions, known) {
  const submit = (event) => {
    event.preventDefault();
    const { field, test, value } = Object.fromEntries(new FormData(event.target));
    const isText = field === "tags" || known.get(field)?.every((one) => typeof one === "string");
    filterBy([...conditions, { [field]: { [test]: isText ? value : parsed(value) } }]);
    event.target.reset();
  };
  const texts = [...known.values()].flat().filter((value) => typeof value === "string");
  return element("form", { class: "controls", submit },
    suggesting("field", "Attribute", [...known.keys()]),
    element("select", { name: "test", "aria-label": "Test" },
      [...TESTS].map(([value, text]) => element("option", { value }, text))),
    suggesting("value", "Value", texts),
    element("button", {}, "Add"));
}

const suggesting = (name, label, suggestions) => [
  element("input", {
    name,
    list: `${name}-suggestions`,
    "aria-label": label,
    placeholder: suggestions.length ? `e.g. ${suggestions[0]}` : label,
    autocomplete: "off",
    autocapitalize: "off",
    required: true,
  }),
  element("datalist", { id: `${name}-suggestions` },
    [...new Set(suggestions)].sort().map((value) => element("option", { value }))),
];

function valuesByField(entries) {
  const known = new Map([["tags", []]]);
  for (const [field, value] of entries.flatMap(({ tags, attributes }) => Object.entries({ ...attributes, tags }))) {
    known.set(field, [...(known.get(field) ?? []), value].flat());
  }
  return known;
}

function filterBy(conditions) {
  const where = conditions.length > 1 ? { $and: conditions } : conditions[0];
  go({ where: where ? JSON.stringify(where) : "" });
}

/** An address may hold any filter. One that the form did not make is a single condition. */
function conditionsIn(text) {
  if (!text) return [];
  const where = parsed(text);
  return Array.isArray(where?.$and) && Object.keys(where).length === 1 ? where.$and : [where];
}

function describe(condition) {
  const [field, tests] = onlyEntry(condition);
  const [test, value] = onlyEntry(tests);
  return TESTS.has(test) ? `${field} ${TESTS.get(test)} ${value}` : JSON.stringify(condition);
}

function onlyEntry(value) {
  const entries = Object.entries(value ?? {});
  return entries.length === 1 ? entries[0] : [];
}

/** A number, a boolean or an object, if the text is one; or else the text. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
