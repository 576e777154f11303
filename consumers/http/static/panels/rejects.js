// The Kafka records that the service could not apply.

import { element } from "../dom.js";
import { pageOf } from "../listing.js";
import { state } from "../state.js";
import { joined, moment } from "../words.js";
import { inAll, muted, note, records } from "./pieces.js";
import { listPanel } from "./rows.js";

const SHOWN = 20;
const SEEN = "trustream-rejects-seen";

/** Those since this browser last showed them. A lower total is of another state. */
export function rejectsNews() {
  const { rejected } = state.status;
  if (Number(localStorage.getItem(SEEN)) > rejected) localStorage.removeItem(SEEN);
  return [rejected - Number(localStorage.getItem(SEEN)), "new"];
}

export function rejectsPanel() {
  const { rejected, events } = state.status;
  localStorage.setItem(SEEN, rejected);
  // Any event may be a forget, which purges that user's records.
  const page = pageOf("rejects", "rejects", {}, SHOWN, { field: "records", version: `${rejected} ${events}` });
  return listPanel("rejects", ["Rejected records", inAll(rejected)], page,
    note("Kafka records that could not be applied, newest first. The service keeps the latest 1,000 whole, ",
      "up to 1 MiB each and 8 MiB in all. A bad HTTP request gets its error at once."),
    records(page, reject, "None is kept."));
}

const reject = ({ topic, partition, offset, reason, record, time }) =>
  element("li", {},
    element("p", {}, reason),
    element("code", { tabindex: 0 }, record),
    muted(joined([topic, `partition ${partition}`, `offset ${offset}`, moment(time)])));
