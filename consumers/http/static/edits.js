// What the page can change, and how each change is undone.
//
// About one thing the service lets the newest event win, and on a tie the later one. So a change is
// dated like the event that it changes: it can then be undone exactly, and overrules nothing newer.

import { requestWithin, urlOf } from "./api.js";
import { pastDate } from "./service.js";
import { dropDraft, isSameShelf, keepDraft } from "./shelf.js";
import { state } from "./state.js";
import { counted, nameOf } from "./words.js";
import { Conflict, PATIENCE_SECONDS, post, postInOrder, randomId, targetOf, write } from "./writes.js";

const RATING_ACTION = "rating";
const TICK_SECONDS = 1e-6;
const STEP_SECONDS = 1e-3;
const BURST_PATIENCE_SECONDS = 30;
const CHANGED = "it has been changed elsewhere, and is left as it is now";
const OVERRULED = "a newer event, or the database row that it comes from, overrules this";

let lastDate = -Infinity;

export const ratingTarget = (user, { item }) => targetOf(user, item);
export const actionTarget = (user, { item }, action) => targetOf(user, item, action);
export const interactionTarget = (user, { item, action, timestamp, count = 1 }) =>
  targetOf(user, item, action, timestamp, count);

/** A rating of null removes it. An undoing has the event that it `restores`, and the rating that is `expected` now. */
export function rate(user, entry, rating, { expected, date, restores } = {}) {
  const { item } = entry;
  const target = ratingTarget(user, entry);
  const [fields, what] = rating === null
    ? [{ type: "delete", action: RATING_ACTION }, `removing the rating of ${nameOf(entry)}`]
    : [{ ...restores, rating }, `${rating} for ${nameOf(entry)}`];
  const stored = async () => (await eventsOf(user, item, null))[0] ?? { rating: null };
  let before;

  async function perform() {
    const current = await stored();
    if (expected !== undefined && ![expected, rating].includes(current.rating)) throw new Conflict(CHANGED);
    before ??= current;
    if (rating === null && before.rating === null) return null;
    for (const timestamp of datesToTry(date ?? current.timestamp ?? before.timestamp)) {
      await postInOrder(target, [{ user, item, ...fields, timestamp, id: randomId(16) }]);
      const after = await stored();
      if (after.rating !== rating) continue;
      const undoing = { expected: rating, date: after.timestamp ?? timestamp, restores: before };
      return before.rating === rating ? null : () => rate(user, entry, before.rating, undoing);
    }
    throw new Conflict(OVERRULED);
  }
  write({ target, result: rating, what: `${what}, as user ${user}`, perform });
}

export function interact(user, entry, action) {
  const events = datesToTry().map((timestamp) => ({ user, item: entry.item, action, timestamp, id: randomId(16) }));

  async function perform() {
    for (const event of events) {
      if (!(await post([event])).superseded) break;
    }
    const [added] = await eventsOf(user, entry.item, action);
    return added && (() => removeInteraction(user, { ...added, title: entry.title }));
  }
  const what = `${action} of ${nameOf(entry)}, as user ${user}`;
  write({ target: actionTarget(user, entry, action), what, perform });
}

/** One of the user's past events, and no other. */
export function removeInteraction(user, past) {
  const { item, action, timestamp } = past;
  const target = interactionTarget(user, past);
  const ofThatMoment = async () => (await eventsOf(user, item, action)).filter((one) => one.timestamp === timestamp);
  const resent = (event) => ({ ...event, id: randomId(16) });
  const what = `${action} of ${nameOf(past)}, as user ${user}`;
  let removed, others;

  async function send(events, left) {
    await postInOrder(target, events);
    if ((await ofThatMoment()).length !== left) throw new Conflict(OVERRULED);
  }

  async function remove() {
    const found = await ofThatMoment();
    const place = found.findIndex(({ count = 1 }) => count === (past.count ?? 1));
    if (!others && place < 0) throw new Conflict(CHANGED);
    removed ??= found[place];
    // A delete takes all of one moment, such as two lines of an order, so the others are put back.
    others ??= found.toSpliced(place, 1);
    const removal = { type: "delete", user, item, action, timestamp, exact: true, id: randomId(16) };
    await send([removal, ...others.map(resent)], others.length);
    const restored = resent(removed);
    const restore = async () => {
      await send([restored], others.length + 1);
      return () => removeInteraction(user, past);
    };
    return () => write({ target, result: past, what: `putting back the ${what}`, perform: restore });
  }
  write({ target, result: null, what: `removing one ${what}`, perform: remove });
}

/** In one request: the last few of its accounts would be no burst, and would count. */
export function removeBurst(burst) {
  const { item, kind, start, users } = burst;
  let deletes;

  async function perform() {
    deletes ??= await requestWithin(BURST_PATIENCE_SECONDS, urlOf("burst-deletes", { item, kind, start }));
    await post(deletes.events);
  }
  const what = `removing the ${kind} of ${counted(users.length, "account")} from ${nameOf(burst)}`;
  write({ target: burstTarget(burst), what, perform });
}

export const burstTarget = ({ item, kind, start }) => targetOf(null, item, kind, start);

/** Replaces `before`, unless it has been changed since. Null stands for no shelf. */
export function setShelf(name, before, after) {
  const target = targetOf(null, name);
  const event = { type: "shelf", name, ...(after ?? { deleted: true }), id: randomId(16) };

  async function perform() {
    const { shelves } = await requestWithin(PATIENCE_SECONDS, urlOf("shelves"));
    const current = shelves.find((shelf) => shelf.name === name) ?? null;
    if (![before, after].some((shelf) => isSameShelf(shelf, current))) throw new Conflict(CHANGED);
    await postInOrder(target, [event]);
    const draft = state.drafts.get(name);
    if (!draft) return;
    // It may have been edited further in the meantime.
    if (draft.shelf === after) dropDraft(name);
    else keepDraft({ ...draft, base: after });
  }
  write({ target, what: `${after ? "" : "deleting "}the shelf “${name}”`, perform });
}

/** Newest first, and whole: one that is put back keeps its revenue and the like. The action of a rating is null. */
async function eventsOf(user, item, action) {
  const { events } = await requestWithin(PATIENCE_SECONDS, urlOf("export", { user }));
  return events.filter((event) => event.item === item && (event.action ?? null) === action).reverse();
}

/** Each is for when the one before lost: a tie to another Kafka partition, or a past date to a delete. */
function datesToTry(kept) {
  if (kept !== undefined) return [kept, kept + TICK_SECONDS];
  if (pastDate() === null) return [null];
  lastDate = Math.max(lastDate, pastDate()) + STEP_SECONDS;
  return [lastDate, null];
}
