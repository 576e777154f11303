// Talks to the service, with the API key if it has one.

import { update } from "./state.js";

const KEY = "trustream-api-key";
const UNAUTHORIZED = 401;

/** `isRefusal` means that the service turned the request down, so nothing of it was applied. */
export class RequestError extends Error {
  constructor(message, isRefusal = false) {
    super(message);
    this.isRefusal = isRefusal;
  }
}

/** Empty parameters are left out, and a list repeats its name. */
export function urlOf(route, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().filter((value) => value !== null && value !== "").map((value) => [name, value]));
  return `v1/${route}?${new URLSearchParams(pairs)}`;
}

export async function request(url, options = {}) {
  const key = sessionStorage.getItem(KEY);
  const headers = key === null ? {} : { Authorization: `Bearer ${key}` };
  let response, answer;
  try {
    response = await fetch(url, { ...options, headers });
    answer = await response.json();
  } catch (error) {
    throw new RequestError(
      error.name === "TimeoutError" ? "the service is not answering" : "the service cannot be reached");
  }
  if (response.status === UNAUTHORIZED && key === sessionStorage.getItem(KEY)) {
    update({ keyFault: key === null ? "missing" : "wrong" });
  }
  if (!response.ok) throw new RequestError(answer.error ?? response.statusText, response.status < 500);
  return answer;
}

/** Gives up after `seconds`, so that a frozen service is noticed. */
export function requestWithin(seconds, url, options = {}) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new DOMException("", "TimeoutError")), 1000 * seconds);
  return request(url, { ...options, signal: controller.signal }).finally(() => clearTimeout(timer));
}

/** The form stays until the service has taken the key. */
export function useKey(key) {
  sessionStorage.setItem(KEY, key);
  update({ keyFault: "missing" });
}
