// Sends and removes interactions.

import { element } from "../dom.js";
import { state } from "../state.js";
import { nameOf } from "../words.js";
import { interact, lastWrite, removeInteractions } from "../writes.js";
import { button } from "./pieces.js";

const LABELS = new Map([["view", "View"], ["cart", "Cart"], ["purchase", "Buy"], ["dislike", "Dislike"]]);
export const USUAL_ACTIONS = ["view", "cart", "purchase"];

export function actionButtons(entry, actions = USUAL_ACTIONS) {
  const { user } = state.view;
  if (!user) return null;
  const buttons = actions.map((action) => {
    const written = lastWrite(user, entry.item, action, entry.edition);
    const attributes = { key: action, class: written?.event.type !== "delete" && written?.outcome };
    return button(LABELS.get(action) ?? action, () => interact(user, entry, action), attributes);
  });
  return element("div", { class: "actions", role: "group", "aria-label": nameOf(entry) }, buttons);
}

export function removalButton(entry) {
  const { user } = state.view;
  const isRemoved = lastWrite(user, entry.item, entry.action, entry.edition)?.event.type === "delete";
  const label = `Remove every ${entry.action} of this item`;
  return button("×", () => removeInteractions(user, entry), {
    class: isRemoved ? "remove removed" : "remove",
    "aria-label": label,
    title: label,
    disabled: isRemoved,
  });
}
