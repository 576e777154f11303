// The lists' filter, as the address holds it.

import { go } from "./address.js";
import { state } from "./state.js";

/** An address may hold any filter. One that the form did not make is a single condition. */
export function conditions() {
  const text = state.address.where;
  if (!text) return [];
  const where = parsed(text);
  return Array.isArray(where?.$and) && Object.keys(where).length === 1 ? where.$and : [where];
}

export function filterBy(all) {
  const where = all.length > 1 ? { $and: all } : all[0];
  go({ where: where ? JSON.stringify(where) : "" });
}

export const filteredFields = () => fieldsIn(conditions());

function fieldsIn(part) {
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
