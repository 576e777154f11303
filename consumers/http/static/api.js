// Talks to the service, and asks for the API key when it is needed.

import { byId } from "./dom.js";

const KEY = "trustream-api-key";
let signingIn = null;

export function get(route, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null && value !== "");
  return request(`v1/${route}?${new URLSearchParams(given)}`, { signal });
}

export const send = (event) => request("v1/events", { method: "POST", body: JSON.stringify(event) });

/** Wraps `load(signal, ...)` so that each call cancels the one before: old answers never show. */
export function latestOnly(load) {
  let controller = null;
  return async (...values) => {
    controller?.abort();
    controller = new AbortController();
    try {
      await load(controller.signal, ...values);
    } catch (error) {
      if (error.name !== "AbortError") throw error;
    }
  };
}

async function request(url, options) {
  const key = sessionStorage.getItem(KEY);
  const headers = key === null ? {} : { Authorization: `Bearer ${key}` };
  const response = await fetch(url, { ...options, headers });
  if (response.status === 401) {
    await (signingIn ??= askForKey(key !== null));
    return request(url, options);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function askForKey(wasWrong) {
  const form = byId("sign-in");
  const input = byId("key");
  sessionStorage.removeItem(KEY);
  document.querySelector("main").hidden = true;
  byId("health").hidden = true;
  byId("key-error").textContent = wasWrong ? "That is not the key." : "";
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, input.value.trim());
      form.reset();
      form.hidden = true;
      byId("health").hidden = false;
      signingIn = null;
      resolve();
    };
  });
}
