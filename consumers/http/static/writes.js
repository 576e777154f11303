// Makes the page's writes one after another, and keeps what became of each: "saving", "saved" or "failed".

import { requestWithin } from "./api.js";
import { release } from "./listing.js";
import { refresh } from "./service.js";
import { state, update } from "./state.js";

export const PATIENCE_SECONDS = 10;
const ANNOUNCED_MILLISECONDS = 10_000;

/** The data is no longer as the page showed it, so trying again would not help. */
export class Conflict extends Error {}

/** In order, so that the last one given is the one that stands. */
let sending = Promise.resolve();
/** By target: the events that got no answer, oldest first. Each may yet reach the service. */
const unanswered = new Map();

export const randomId = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export const targetOf = (...parts) => JSON.stringify(parts);

/**
 * `target` names what is changed, `result` is what to show of it meanwhile, and `what` is for the
 * notice. `perform` may be called again after a failure, and gives the way to undo it, if any.
 */
export function write({ target, result, what, perform }) {
  const one = { id: randomId(8), target, result, what, perform };
  update({ writes: [...state.writes, one] });
  retry(one);
}

export function retry(one) {
  revise(one, { outcome: "saving", inEdition: Infinity });
  sending = sending.then(() => send(one));
}

export function dismiss(one) {
  update({ writes: state.writes.filter(({ id }) => id !== one.id) });
}

/** The page's own last write to this, unless it failed or an answer of `edition` includes it. */
export function lastWrite(target, edition) {
  const last = state.writes.findLast((one) => one.target === target && one.outcome !== "failed");
  return last && last.inEdition > edition ? last : null;
}

export const post = (events) =>
  requestWithin(PATIENCE_SECONDS, "v1/events", { method: "POST", body: JSON.stringify(events) });

/** Sends the unanswered ones first: a copy that arrives late is then known by its id, and undoes nothing. */
export async function postInOrder(target, events) {
  const all = [...(unanswered.get(target) ?? []), ...events];
  try {
    await post(all);
  } catch (error) {
    if (!error.isRefusal) unanswered.set(target, all);
    throw error;
  }
  unanswered.delete(target);
}

async function send(one) {
  const isEarlier = (other) => other.target === one.target && other.id !== one.id;
  // Trying an earlier failure again would now overwrite this.
  update({ writes: state.writes.filter((other) => !(isEarlier(other) && other.outcome === "failed")) });
  try {
    // A second tap changes nothing, and must not take away the first one's Undo.
    const undo = await one.perform() ?? state.writes.find((other) => isEarlier(other) && other.isAnnounced)?.undo;
    conclude(one, { outcome: "saved", inEdition: state.edition + 1, isAnnounced: true, undo });
    setTimeout(() => revise(one, { isAnnounced: false }), ANNOUNCED_MILLISECONDS);
  } catch (error) {
    conclude(one, { outcome: "failed", error });
    if (!(error instanceof Conflict)) return;
    release();
  }
  refresh();
}

function conclude(one, changes) {
  update({ writes: state.writes.map((other) => ({ ...other, isAnnounced: false })) });
  revise(one, changes);
}

function revise({ id }, changes) {
  update({ writes: state.writes.map((one) => (one.id === id ? { ...one, ...changes } : one)) });
}
