// Builds the `where` of the lists. An attribute's type decides its tests, and how a value is given.

import { ask } from "../answers.js";
import { element } from "../dom.js";
import { state, update } from "../state.js";
import { conditions, filterBy } from "../where.js";
import { numberIn, spelled } from "../words.js";
import { button, complain, empty, option, pending } from "./pieces.js";

const EQUALITY = { $eq: "is", $ne: "is not" };
const TESTS = { $lt: "is below", $lte: "is at most", $gte: "is at least", $gt: "is above", ...EQUALITY };
const TIME_TESTS = { $gte: "is on or after", $lt: "is before" };
const DATE = /^\d{4}-\d\d-\d\d/;

/** By type: the tests, the control for a value, and what is read from it; null for no value. */
const TYPES = {
  number: { tests: TESTS, control: numberBox, read: numberIn },
  time: { tests: TIME_TESTS, control: () => element("input", { ...VALUE, type: "date" }), read: (text) => text },
  boolean: { tests: EQUALITY, control: () => choices([true, false]), read: (text) => text === "true" },
  text: { tests: EQUALITY, control: textControl, read: knownSpelling },
};
const VALUE = { name: "value", "aria-label": "Value", required: true };

export function filters() {
  const all = conditions();
  const chips = all.map((condition) => button(
    `${describe(condition)} ×`,
    () => filterBy(all.filter((other) => other !== condition)),
    { class: "chip", title: "Remove this condition" }));
  const toggle = ({ target }) => update({ isFilterOpen: target.open });
  return element("div", { id: "filters" },
    element("details", { open: state.isFilterOpen, toggle },
      element("summary", {}, "Filter by tag or attribute"),
      state.isFilterOpen && conditionForm((condition) => filterBy([...all, condition]))),
    chips);
}

/** `add` gets the condition, and the form's controls, among which are the `further` ones. */
export function conditionForm(add, further) {
  const { value: answer, error } = ask("attributes");
  if (!answer) return pending(error);
  const { attributes } = answer;
  if (!attributes.length) return empty("No item has a tag or an attribute.");
  const attribute = attributes.find(({ name }) => name === state.filterField) ?? attributes[0];
  const { tests, control, read } = TYPES[attribute.type];
  const submit = (event) => {
    event.preventDefault();
    const { test, value: box } = event.target.elements;
    const value = read(box.value, attribute);
    if (value === null) return complain(box, "Give one number, such as 19.99 or 1200.");
    add({ [attribute.name]: { [test.value]: value } }, event.target.elements);
  };
  const change = ({ target }) => update({ filterField: target.value });
  return element("form", { class: "controls condition", submit },
    element("select", { "aria-label": "Attribute", value: attribute.name, change },
      attributes.map(({ name }) => option(name, name))),
    element("div", { key: attribute.name },
      element("select", { name: "test", "aria-label": "Test" }, Object.entries(tests).map((test) => option(...test))),
      control(attribute)),
    further,
    element("button", {}, "Add"));
}

const choices = (values) => element("select", VALUE, values.map((value) => option(value, spelled(value))));

function numberBox({ lowest, highest }) {
  const inputmode = lowest >= 0 && "decimal";
  return element("input", { ...VALUE, inputmode, autocomplete: "off", placeholder: `${lowest} to ${highest}` });
}

/** A choice if every value is known, and else a box that suggests the commonest. */
function textControl({ values, distinct }) {
  const sorted = values.toSorted((one, other) => one.localeCompare(other));
  if (values.length === distinct) return choices(sorted);
  const typing = { list: "values", autocomplete: "off", autocapitalize: "off", placeholder: `e.g. ${values[0]}` };
  return [
    element("input", { ...VALUE, ...typing }),
    element("datalist", { id: "values" }, sorted.map((value) => option(value))),
  ];
}

function knownSpelling(text, { values }) {
  const isAlike = (value) => value.toLowerCase() === text.trim().toLowerCase();
  return values.includes(text) ? text : values.find(isAlike) ?? text.trim();
}

export function describe(condition) {
  const [field, tests] = onlyEntry(condition);
  const isPlain = ["string", "number", "boolean"].includes(typeof tests);
  const [test, value] = isPlain ? ["$eq", tests] : onlyEntry(tests);
  const words = test?.startsWith("$") && ((DATE.test(value) && TIME_TESTS[test]) || TESTS[test]);
  return words ? `${field} ${words} ${spelled(value)}` : JSON.stringify(condition);
}

function onlyEntry(value) {
  const entries = Object.entries(value ?? {});
  return entries.length === 1 ? entries[0] : [];
}
