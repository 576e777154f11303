// Sends events, and keeps what became of each: "saving", "saved" or "failed".

import { requestWithin } from "./api.js";
import { refresh } from "./service.js";
import { state, update } from "./state.js";
import { nameOf } from "./words.js";

const PATIENCE_SECONDS = 10;
const ANNOUNCED_MILLISECONDS = 6000;
const RATING_ACTION = "rating";

/** Events go one after another, so that the last one given is the one that stands. */
let sending = Promise.resolve();
/** Events that got no answer, oldest first. Each may yet reach the service. */
let unanswered = [];

export const randomId = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** A rating of null removes it. `before` is the one that it replaces, for undoing. */
export function rate(user, entry, rating, before) {
  const name = nameOf(entry);
  const [fields, what] = rating === null
    ? [{ type: "delete", action: RATING_ACTION }, `removing the rating of ${name}`]
    : [{ rating }, `${rating} for ${name}`];
  const undo = before === undefined ? null : () => rate(user, entry, before);
  write({ user, item: entry.item, ...fields }, what, undo);
}

export function interact(user, entry, action) {
  write({ user, item: entry.item, action }, `${action} of ${nameOf(entry)}`);
}

export function removeInteractions(user, entry) {
  const { item, action } = entry;
  write({ type: "delete", user, item, action }, `removing every ${action} of ${nameOf(entry)}`);
}

/** The page's own last event about this, unless it failed or an answer of `edition` includes it. */
export function lastWrite(user, item, action, edition) {
  const target = targetOf({ user, item, action });
  const last = state.writes.findLast((one) => one.target === target && one.outcome !== "failed");
  return last && last.inEdition > edition ? last : null;
}

/** The same event with the same id, so it counts once even if the first did arrive. */
export function retry(one) {
  update({ writes: state.writes.map((other) => ({ ...other, isAnnounced: false })) });
  revise(one, { outcome: "saving", inEdition: Infinity });
  sending = sending.then(() => send(one));
}

export function dismiss(one) {
  update({ writes: state.writes.filter(({ event }) => event !== one.event) });
}

const targetOf = ({ user, item, action = RATING_ACTION }) => JSON.stringify([user, item, action]);

function write(fields, what, undo = null) {
  const event = { ...fields, id: randomId(16) };
  const one = { event, target: targetOf(event), what, undo };
  update({ writes: [...state.writes, one] });
  retry(one);
}

async function send(one) {
  // Trying an earlier failure again would now overwrite this.
  const isOvertaken = (other) => other.target === one.target && other.outcome === "failed";
  update({ writes: state.writes.filter((other) => !isOvertaken(other)) });
  // With these sent first, a copy that arrives late is known by its id, and undoes nothing.
  const events = [...unanswered.filter((earlier) => couldUndo(earlier, one.event)), one.event];
  try {
    await requestWithin(PATIENCE_SECONDS, "v1/events", { method: "POST", body: JSON.stringify(events) });
  } catch (error) {
    if (!error.isRefusal && !unanswered.includes(one.event)) unanswered.push(one.event);
    revise(one, { outcome: "failed", error });
    return;
  }
  unanswered = unanswered.filter((event) => !events.includes(event));
  revise(one, { outcome: "saved", inEdition: state.edition + 1, isAnnounced: true });
  setTimeout(() => revise(one, { isAnnounced: false }), ANNOUNCED_MILLISECONDS);
  refresh();
}

/** Two interactions only add up, so their order does not matter. */
function couldUndo(earlier, event) {
  const addsUp = ({ type, action }) => type !== "delete" && action !== undefined;
  return earlier !== event && targetOf(earlier) === targetOf(event) && !(addsUp(earlier) && addsUp(event));
}

function revise({ event }, changes) {
  update({ writes: state.writes.map((one) => (one.event === event ? { ...one, ...changes } : one)) });
}
