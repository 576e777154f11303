// Panels ask questions as they are drawn. An answer is kept under its whole question, user and all,
// so a panel can never show one that was meant for another.

import { request, urlOf } from "./api.js";
import { state, update } from "./state.js";

// A browser has six connections to a host, and checks and writes must not wait for one.
const MOST_AT_ONCE = 3;

/** By question, which is a URL and perhaps a body on a second line: the versions that this drawing wants, and the requests under way. */
let wanted = new Map();
const underWay = new Map();

/** Has `value` or `error`, or neither until the first answer. A new `version` asks again. */
export const ask = (route, parameters = {}, version = "") => want(urlOf(route, parameters), version);

/** For parameters that may be too many for a URL. */
export const askByPost = (route, parameters) => want(`${urlOf(route)}\n${JSON.stringify(parameters)}`, "");

function want(question, version) {
  wanted.set(question, `${state.edition} ${version}`);
  return state.answers.get(question) ?? {};
}

/** After a drawing: drops what it did not ask for, and fetches what it lacked. */
export function fetchWanted() {
  for (const question of state.answers.keys()) {
    if (!wanted.has(question)) state.answers.delete(question);
  }
  for (const [question, { controller, edition }] of underWay) {
    if (wanted.has(question) && edition === state.edition) continue;
    controller.abort();
    underWay.delete(question);
  }
  for (const [question, version] of wanted) {
    const isLacking = state.answers.get(question)?.version !== version && !underWay.has(question);
    if (isLacking && underWay.size < MOST_AT_ONCE) fetchAnswer(question, version);
  }
  wanted = new Map();
}

async function fetchAnswer(question, version) {
  const controller = new AbortController();
  const { edition } = state;
  underWay.set(question, { controller, edition });
  const [url, body] = question.split("\n");
  const outcome = await request(url, { method: body ? "POST" : "GET", body, signal: controller.signal }).then(
    (value) => ({ value }),
    (error) => ({ error: error.message }));
  if (controller.signal.aborted) return;
  underWay.delete(question);
  update({ answers: state.answers.set(question, { ...outcome, version, edition }) });
}
