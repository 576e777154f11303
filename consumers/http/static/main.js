// Holds what the page is looking at, and connects the controls to the panels.

import { get, send } from "./api.js";
import { updateComparison } from "./comparison.js";
import { byId, counted, html, nameOf, notify, show } from "./dom.js";
import { markSubject, updateFound, updateHistory, updateRecommended } from "./lists.js";
import { showHealth, updateMonitor } from "./monitor.js";
import { updateWhy } from "./why.js";

const POLL_MILLISECONDS = 1000;

const view = {
  user: "",
  /** Empty for the service's own. */
  method: "",
  defaultMethod: null,
  methods: [],
  scale: null,
  /** The item that is explained: the first recommended, until one is chosen and so pinned. */
  subject: null,
  pinned: false,

  async explain(entry) {
    Object.assign(view, { subject: entry, pinned: true });
    await updateSubject();
    byId("why").scrollIntoView({ block: "nearest" });
  },

  async rate(entry, rating) {
    if (!view.user) setUser(newUser());
    await send({ user: view.user, item: entry.item, rating });
    notify(`User ${view.user} rated ${nameOf(entry)}: ${rating}`);
    await refresh();
  },
};

let statusAtRefresh = null;

async function refresh() {
  byId("refresh").disabled = true;
  statusAtRefresh = await get("status");
  await Promise.all([updateRecommended(view), updateHistory(view), updateFound(view)]);
  await updateSubject();
}

async function updateSubject() {
  markSubject(view);
  await updateWhy(view);
  updateComparison(view);
}

function setUser(user) {
  Object.assign(view, { user, subject: null, pinned: false });
  byId("user").value = user;
  history.replaceState(null, "", `#${new URLSearchParams(user ? { user } : {})}`);
}

function showUser(user) {
  setUser(user);
  show(byId("recommended"));
  return refresh();
}

const linkedUser = () => new URLSearchParams(location.hash.slice(1)).get("user");
const newUser = () => `guest-${Math.random().toString(36).slice(2, 7)}`;
const randomUser = async () => (await get("users", { n: 1 })).users[0] ?? "";

async function start(status) {
  const { methods } = await get("methods");
  Object.assign(view, { methods, defaultMethod: status.method, scale: status.scale });
  show(byId("method"), html("option", { value: "" }, `default (${status.method})`),
    methods.map((method) => html("option", {}, method)));
  byId("method").value = view.method;
  await showUser(linkedUser() ?? (await randomUser()));
}

async function poll() {
  const status = await updateMonitor();
  if (!statusAtRefresh || (status.ratings && !statusAtRefresh.ratings)) return start(status);
  // The lists are not redrawn unasked: they would move under the pointer.
  const unseen = status.events - statusAtRefresh.events;
  byId("refresh").disabled = unseen <= 0;
  show(byId("refresh"), `${counted(unseen, "new event")}: refresh`);
}

byId("choice").addEventListener("submit", (event) => {
  event.preventDefault();
  showUser(byId("user").value);
});
byId("random-user").addEventListener("click", async () => showUser(await randomUser()));
byId("new-user").addEventListener("click", () => showUser(newUser()));
byId("refresh").addEventListener("click", refresh);
byId("search").addEventListener("input", () => updateFound(view));
byId("method").addEventListener("change", ({ target }) => {
  view.method = target.value;
  refresh();
});
addEventListener("hashchange", () => showUser(linkedUser() ?? ""));
addEventListener("unhandledrejection", ({ reason }) => notify(reason.message, { bad: true }));

for (;;) {
  if (!document.hidden) {
    await poll().catch((error) => showHealth(error instanceof TypeError ? "Not reachable" : error.message));
  }
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
