// What the service keeps out: suspect bursts, and Kafka records that it could not apply.

import { ask } from "../answers.js";
import { element } from "../dom.js";
import { state } from "../state.js";
import { counted, fixed, joined, moment, signed, whole } from "../words.js";
import { card, empty, folded, itemLink, muted, note, pending, userLink } from "./pieces.js";

const SHOWN = 20;
const SHOWN_USERS = 100;
const SHOWN_RECORD_LENGTH = 200;
const NO_REJECTS = { value: { records: [] } };
// Finding the bursts is a long query.
const SUSPECTS_EVERY_SECONDS = 30;

export function suspectsPanel() {
  const period = Math.floor(state.status.uptime_seconds / SUSPECTS_EVERY_SECONDS);
  const { value, error } = ask("suspects", { n: SHOWN }, period);
  return card("suspects", ["Suspect bursts", inAll(value?.total)],
    note("Many like-minded accounts at one item in a short time. They are discounted in predictions and lists."),
    value ? entries(value.suspects.map(suspect), "None is being discounted.") : pending(error));
}

function suspect({ kind, start, end, users, rating, shift, ...about }) {
  const effect = kind === "ratings"
    ? `rated it ${fixed(rating, 1)}, which would move its average by ${signed(shift)}`
    : "interacted with it";
  const links = users.slice(0, SHOWN_USERS).map((user) => [userLink(user), " "]);
  return element("li", { key: `${about.item} ${kind} ${start}` },
    element("p", {}, itemLink(about), `: ${counted(users.length, "account")} ${effect}`),
    muted(`${moment(start)} to ${moment(end)}`),
    folded("The accounts", links, users.length > SHOWN_USERS && `and ${whole(users.length - SHOWN_USERS)} more`));
}

export function rejectsPanel() {
  const { rejected, events } = state.status;
  // Any event may be a forget, which purges that user's records.
  const { value, error } = rejected ? ask("rejects", { n: SHOWN }, `${rejected} ${events}`) : NO_REJECTS;
  return card("rejects", ["Rejected records", inAll(rejected)],
    note("Kafka records that could not be applied. A bad HTTP request gets its error at once."),
    value ? entries(value.records.map(reject), "None is kept.") : pending(error));
}

const reject = ({ topic, partition, offset, reason, record }) =>
  element("li", {},
    element("p", {}, reason),
    element("code", {}, record.slice(0, SHOWN_RECORD_LENGTH)),
    muted(joined([topic, `partition ${partition}`, `offset ${offset}`])));

const inAll = (count) => count > 0 && muted(` ${whole(count)} in all`);
const entries = (rows, whenEmpty) => (rows.length ? element("ul", { class: "records" }, rows) : empty(whenEmpty));
