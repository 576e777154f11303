// Panels ask questions as they are drawn. An answer is kept under its whole question, user and all,
// so a panel can never show one that was meant for another.

import { request, urlOf } from "./api.js";
import { state, update } from "./state.js";

// A browser has six connections to a host, and checks and writes must not wait for one.
const MOST_AT_ONCE = 3;

/** By URL: the versions that this drawing wants, and the requests under way. */
let wanted = new Map();
const underWay = new Map();

/** Has `value` or `error`, or neither until the first answer. A new `version` asks again. */
export function ask(route, parameters = {}, version = "") {
  const url = urlOf(route, parameters);
  wanted.set(url, `${state.edition} ${version}`);
  return state.answers.get(url) ?? {};
}

/** After a drawing: drops what it did not ask for, and fetches what it lacked. */
export function fetchWanted() {
  for (const url of state.answers.keys()) {
    if (!wanted.has(url)) state.answers.delete(url);
  }
  for (const [url, { controller, edition }] of underWay) {
    if (wanted.has(url) && edition === state.edition) continue;
    controller.abort();
    underWay.delete(url);
  }
  for (const [url, version] of wanted) {
    const isLacking = state.answers.get(url)?.version !== version && !underWay.has(url);
    if (isLacking && underWay.size < MOST_AT_ONCE) fetchAnswer(url, version);
  }
  wanted = new Map();
}

async function fetchAnswer(url, version) {
  const controller = new AbortController();
  const { edition } = state;
  underWay.set(url, { controller, edition });
  const outcome = await request(url, { signal: controller.signal }).then(
    (value) => ({ value }),
    (error) => ({ error: error.message }));
  if (controller.signal.aborted) return;
  underWay.delete(url);
  update({ answers: state.answers.set(url, { ...outcome, version, edition }) });
}
