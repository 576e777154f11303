// Tells what became of each write, and when the service is in trouble. A failure stays until seen to.

import { element } from "../dom.js";
import { state } from "../state.js";
import { sentence } from "../words.js";
import { dismiss, retry } from "../writes.js";
import { button } from "./pieces.js";

export function notices() {
  const { writes, trouble, status } = state;
  const saving = writes.findLast(({ outcome }) => outcome === "saving");
  const announced = writes.findLast(({ isAnnounced }) => isAnnounced);
  const problem = trouble ? `${sentence(trouble)} What is shown may be out of date.` : status?.problem;
  return element("div", { id: "notices", role: "status" },
    problem && element("p", { class: "notice trouble" }, problem),
    writes.filter(({ outcome }) => outcome === "failed").map(failed),
    saving && element("p", { class: "notice" }, `Saving ${described(saving)}…`),
    !saving && announced && saved(announced));
}

const described = ({ what, event }) => `${what}, as user ${event.user}`;

const saved = (write) =>
  element("p", { class: "notice saved" },
    element("span", {}, `Saved: ${described(write)}.`),
    write.undo && button("Undo", write.undo));

function failed(write) {
  const { message, isRefusal } = write.error;
  const doubt = isRefusal ? "" : " It may yet arrive; trying again counts it only once.";
  return element("p", { key: write.event.id, class: "notice failed", role: "alert" },
    element("span", {}, element("strong", {}, "Not saved: "), `${described(write)}. ${sentence(message)}${doubt}`),
    button("Try again", () => retry(write)),
    button("Dismiss", () => dismiss(write)));
}
