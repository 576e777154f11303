// Chooses the user and the method.

import { go } from "../address.js";
import { ask } from "../answers.js";
import { element } from "../dom.js";
import { METHODS } from "../glossary.js";
import { release } from "../listing.js";
import { randomUser, refresh } from "../service.js";
import { state, update } from "../state.js";
import { counted } from "../words.js";
import { randomId } from "../writes.js";
import { addressBox, button, muted, switches } from "./pieces.js";

const TABS = { recommended: "Recommended", history: "History" };

export function choice() {
  const showUser = (user) => go({ user, item: "" });
  const actAsGuest = () => {
    showUser(`guest-${randomId(4)}`);
    update({ isActing: true });
  };
  return element("div", { id: "choice", class: "controls" },
    addressBox("User", "user", "Any id", { item: "" }),
    userButton("Random", async () => showUser(await randomUser())),
    userButton("New", actAsGuest),
    methodChoice(),
    refreshButton());
}

/** A phone leaves out the noun, so that the box has room for an id. */
const userButton = (kind, act) =>
  button([kind, element("span", { class: "noun" }, " user")], act, { "aria-label": `${kind} user` });

function methodChoice() {
  const { address: { method }, status } = state;
  const others = new Set([...(ask("methods").value?.methods ?? []), method].filter(Boolean));
  const options = [
    element("option", { value: "" }, `Default (${status.method})`),
    [...others].map((name) => element("option", { key: name, value: name, title: METHODS[name] }, name)),
  ];
  const change = ({ target }) => go({ method: target.value });
  return [
    element("label", { id: "method" }, "Method",
      element("select", { "aria-label": "Method", value: method, change }, options)),
    element("span", { id: "method-meaning" }, muted(METHODS[method || status.method])),
  ];
}

export function refreshButton() {
  const unseen = state.status.events - state.eventsSeen;
  const act = () => {
    release();
    refresh();
  };
  const text = unseen > 0 ? `Refresh: ${counted(unseen, "new event")}` : "Refresh";
  return button(text, act, { id: "refresh", class: "plain" });
}

/** Only on a screen too narrow for both lists. */
export const tabs = () =>
  element("div", { id: "tabs" }, switches("List", TABS, state.tab, (tab) => update({ tab, held: null })));
