// Sends and removes interactions.

import { element } from "../dom.js";
import { actionTarget, interact, interactionTarget, removeInteraction } from "../edits.js";
import { state } from "../state.js";
import { nameOf } from "../words.js";
import { lastWrite } from "../writes.js";
import { button } from "./pieces.js";

const LABELS = new Map([["view", "View"], ["cart", "Cart"], ["purchase", "Buy"], ["dislike", "Dislike"]]);
export const USUAL_ACTIONS = ["view", "cart", "purchase"];

export function actionButtons(entry, actions = USUAL_ACTIONS) {
  if (!state.isActing) return null;
  const { user } = state.address;
  const buttons = actions.map((action) => {
    const attributes = { key: action, class: lastWrite(actionTarget(user, entry, action), entry.edition)?.outcome };
    return button(LABELS.get(action) ?? action, () => interact(user, entry, action), attributes);
  });
  return element("div", { class: "actions", role: "group", "aria-label": nameOf(entry) }, buttons);
}

export function removalButton(past) {
  if (!state.isActing) return null;
  const { user } = state.address;
  const isRemoved = lastWrite(interactionTarget(user, past), past.edition)?.result === null;
  const label = `Remove this ${past.action}`;
  return button("×", () => removeInteraction(user, past), {
    class: isRemoved ? "remove removed" : "remove",
    "aria-label": label,
    title: label,
    disabled: isRemoved,
  });
}
