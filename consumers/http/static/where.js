// Filters as lists of conditions, and the one that the address holds.

import { go } from "./address.js";
import { state } from "./state.js";

/** A filter that the form did not make is a single condition. */
export const conditionsOf = (where) => (Array.isArray(where?.$and) && Object.keys(where).length === 1 ? where.$and : [where]);
export const allOf = (all) => (all.length > 1 ? { $and: all } : all[0]);

export const conditions = () => (state.address.where ? conditionsOf(parsed(state.address.where)) : []);

export function filterBy(all) {
  const where = allOf(all);
  go({ where: where ? JSON.stringify(where) : "" });
}

export const filteredFields = () => fieldsIn(conditions());

export function fieldsIn(part) {
  if (Array.isArray(part)) return part.flatMap(fieldsIn);
  if (typeof part !== "object" || part === null) return [];
  return Object.entries(part).flatMap(([key, inner]) => (key.startsWith("$") ? fieldsIn(inner) : [key]));
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
