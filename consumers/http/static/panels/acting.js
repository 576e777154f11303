// The page only looks, until someone chooses to act as the user who is shown.

import { element } from "../dom.js";
import { pastDate } from "../service.js";
import { state, update } from "../state.js";
import { day } from "../words.js";
import { button } from "./pieces.js";

export function actingBar() {
  const { address: { user }, isActing } = state;
  const text = isActing
    ? [element("strong", {}, `Acting as user ${user}. `), `What you press is saved as theirs${dating()}.`]
    : `Looking ${user ? `at user ${user}` : "as a visitor"}. Nothing here changes any data.`;
  return element("div", { class: isActing ? "acting on" : "acting" },
    element("p", {}, text),
    user && button(isActing ? "Stop acting" : "Act as this user", () => update({ isActing: !isActing })));
}

/** Events from a file with no times are all near time zero. */
const dating = () => (pastDate() > 1 ? `, dated ${day(pastDate())} like the newest event` : "");
