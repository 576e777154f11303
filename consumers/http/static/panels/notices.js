// Tells what became of each write, and when the service is in trouble. A failure stays until seen to.

import { element } from "../dom.js";
import { state } from "../state.js";
import { sentence } from "../words.js";
import { Conflict, dismiss, retry } from "../writes.js";
import { button } from "./pieces.js";

export function notices() {
  const { writes, trouble, status } = state;
  const saving = writes.findLast(({ outcome }) => outcome === "saving");
  const announced = writes.findLast(({ isAnnounced }) => isAnnounced);
  const problem = trouble ? `${sentence(trouble)} What is shown may be out of date.` : status?.problem ?? stall(status);
  return element("div", { id: "notices", role: "status" },
    problem && element("p", { class: "notice trouble" }, problem),
    writes.filter(({ outcome }) => outcome === "failed").map(failed),
    saving && element("p", { class: "notice" }, `Saving ${saving.what}…`),
    !saving && announced && saved(announced));
}

const stall = (status) => status?.kafka?.waiting && sentence(`Nothing is being read from Kafka: ${status.kafka.waiting}`);

const saved = (write) =>
  element("p", { class: "notice saved" },
    element("span", {}, `Saved: ${write.what}.`),
    write.undo && button("Undo", write.undo));

function failed(write) {
  const { message, isRefusal } = write.error;
  const isConflict = write.error instanceof Conflict;
  const doubt = isRefusal || isConflict ? "" : " It may yet arrive; trying again counts it only once.";
  return element("p", { key: write.id, class: "notice failed", role: "alert" },
    element("span", {}, element("strong", {}, "Not saved: "), `${write.what}. ${sentence(message)}${doubt}`),
    !isConflict && button("Try again", () => retry(write)),
    button("Dismiss", () => dismiss(write)));
}
