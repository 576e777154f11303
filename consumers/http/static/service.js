// Watches the service's status, and refreshes the page when what it shows no longer holds.

import { requestWithin, urlOf } from "./api.js";
import { release } from "./listing.js";
import { state, update } from "./state.js";

const POLL_MILLISECONDS = 1000;
const PATIENCE_SECONDS = 5;
const DAY_SECONDS = 86_400;
// Fewer ratings than this, for each interaction, are strays from which nothing can be predicted.
const LEAST_RATINGS_SHARE = 0.01;

export const hasRatings = (status = state.status) => status.ratings > LEAST_RATINGS_SHARE * status.interactions;
export const hasInteractions = (status = state.status) => status.interactions > 0;
/** An empty service takes either kind of event. */
export const takesRatings = () => hasRatings() || !hasInteractions();
/** A row has room for stars or for actions, and shows the commoner kind. */
export const isMostlyRated = () => state.status.ratings >= state.status.interactions;

/**
 * The date of a stream that is a replay of the past, or else null. One event dated today would move
 * the service's windows past all the others.
 */
export function pastDate() {
  const { newest, ready } = state.status;
  return ready && newest !== null && newest < Date.now() / 1000 - DAY_SECONDS ? newest : null;
}

export async function watch() {
  for (;;) {
    if (!document.hidden && !state.keyFault) await check();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

/** Asks every question again. Events from others never do that: rows would move unasked. */
export const refresh = () => check({ isForced: true });

/** Empty if the service has no users, or does not tell them to this key. */
export async function randomUser() {
  const { users = [] } = await requestWithin(PATIENCE_SECONDS, urlOf("users", { n: 1 })).catch(() => ({}));
  return users[0] ?? "";
}

async function check({ isForced = false } = {}) {
  try {
    const [status, { samples }] = await Promise.all(
      ["status", "activity"].map((route) => requestWithin(PATIENCE_SECONDS, urlOf(route))));
    status.startedAt = Date.now() / 1000 - status.uptime_seconds;
    const hasTurned = isTurningPoint(state.status, status);
    if (isForced || hasTurned) update({ edition: state.edition + 1, eventsSeen: status.events });
    // A finger never leaves a list, and what it holds may be from before a restart.
    if (hasTurned && !isForced) release();
    update({ status, samples, trouble: null, keyFault: null });
  } catch (error) {
    if (!state.keyFault) update({ trouble: error.message });
  }
}

/** The service is back, has been restarted, has caught up, or has its first events of a kind. */
function isTurningPoint(before, now) {
  if (!before || state.trouble) return true;
  const isRestarted =
    now.uptime_seconds < before.uptime_seconds || now.startedAt > before.startedAt + PATIENCE_SECONDS;
  const hasOtherKinds = [hasRatings, hasInteractions].some((has) => has(now) !== has(before));
  return isRestarted || hasOtherKinds || (now.ready && !before.ready);
}
