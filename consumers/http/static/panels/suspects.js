// The suspect bursts: who is in each, and removing one whole.

import { element } from "../dom.js";
import { burstTarget, removeBurst } from "../edits.js";
import { pageOf } from "../listing.js";
import { state, update } from "../state.js";
import { counted, day, deedOf, fixed, moment, nameOf, signed, whole } from "../words.js";
import { lastWrite } from "../writes.js";
import { button, confirmed, inAll, itemLink, muted, note, pending, records, table, userLink } from "./pieces.js";
import { listPanel, pager } from "./rows.js";

const SHOWN = 20;
const SHOWN_ACCOUNTS = 10;
// Finding the bursts is a long query.
const EVERY_SECONDS = 30;

export const suspectsNews = () => [state.status.suspects, "in the last 7 days"];

export function suspectsPanel() {
  const { suspects, uptime_seconds: uptime } = state.status;
  const version = `${suspects} ${Math.floor(uptime / EVERY_SECONDS)}`;
  const page = pageOf("suspects", "suspects", {}, SHOWN, { field: "suspects", version });
  return listPanel("suspects", ["Suspect bursts", inAll(page.total)], page,
    note("Accounts that are being withheld from an item, and unusual crowds for you to judge."),
    records(page, (burst) => suspect(burst, page.edition), "None is being discounted."));
}

function suspect(burst, edition) {
  const { kind, start, end, users, rating, shift } = burst;
  const key = burstTarget(burst);
  const isOpen = state.inspected === key && !lastWrite(key, edition);
  const effect = kind === "ratings"
    ? `rated it ${fixed(rating, 1)}, which would move its average by ${signed(shift)}`
    : "interacted with it";
  const toggle = () => update({ inspected: isOpen ? null : key, confirming: null });
  return element("li", { key },
    element("div", { class: "heading" },
      element("p", {}, itemLink(burst), `: ${counted(users.length, "account")} ${effect}`),
      button("Inspect", toggle, { "aria-expanded": String(isOpen) })),
    note(`${burst.reason}. Withheld from ${burst.withheld_from.join(" and ") || "nothing"}.`),
    muted(`${moment(start)} to ${moment(end)}`),
    isOpen && [accounts(burst), removal(burst)]);
}

function accounts({ item, kind, start }) {
  const page = pageOf("accounts", "burst-accounts", { item, kind, start }, SHOWN_ACCOUNTS, { field: "accounts" });
  const rows = page.entries?.map(({ user, events, joined, other_events: others }) =>
    [userLink(user), events.map(deedOf).join(", "), day(joined), whole(others)]);
  return [
    element("div", { class: "heading" }, element("h3", {}, "The accounts"), pager(page)),
    rows ? table(["User", "Did", "First seen", "Other events"], rows) : pending(page.error),
  ];
}

function removal(burst) {
  const warning = `This deletes the ${burst.kind} that all ${whole(burst.users.length)} accounts gave ${nameOf(burst)}, `
    + "and cannot be undone. Their other events stay.";
  return confirmed("burst", "Remove this burst…", warning, "Delete them for good", () => removeBurst(burst));
}
