// Watches the service's status, and refreshes the page when what it shows no longer holds.

import { namesUser, redirect } from "./address.js";
import { requestWithin, urlOf } from "./api.js";
import { state, update } from "./state.js";

const POLL_MILLISECONDS = 1000;
const PATIENCE_SECONDS = 5;

export const hasRatings = (status = state.status) => status.ratings > 0;
export const hasInteractions = (status = state.status) => status.interactions > 0;
/** An empty service takes either kind of event. */
export const takesRatings = () => hasRatings() || !hasInteractions();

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
    if (isForced || isTurningPoint(state.status, status)) {
      if (!namesUser()) await chooseUser();
      update({ edition: state.edition + 1, eventsSeen: status.events });
    }
    update({ status, samples, trouble: null });
  } catch (error) {
    if (!state.keyFault) update({ trouble: error.message });
  }
}

async function chooseUser() {
  const user = await randomUser();
  if (user && !namesUser()) redirect({ user });
}

/** The service is back, has been restarted, has caught up, or has its first events of a kind. */
function isTurningPoint(before, now) {
  if (!before || state.trouble) return true;
  const isRestarted =
    now.uptime_seconds < before.uptime_seconds || now.startedAt > before.startedAt + PATIENCE_SECONDS;
  const traits = [hasRatings, hasInteractions, ({ ready }) => ready];
  return isRestarted || traits.some((trait) => trait(now) !== trait(before));
}
