// The name, the views with their news, the counts and the service's health; and the form that asks for the API key.

import { useKey } from "../api.js";
import { element } from "../dom.js";
import { refresh } from "../service.js";
import { state } from "../state.js";
import { VIEWS, currentView } from "../views.js";
import { compact, counted, joined, whole } from "../words.js";
import { link, note } from "./pieces.js";

export function header() {
  const { status, keyFault } = state;
  const [text, mood] = health();
  return element("header", {},
    element("h1", {}, element("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }), "trustream"),
    status && !keyFault && element("nav", {}, VIEWS.map(viewLink)),
    status?.label && element("span", { id: "label", class: "pill" }, status.label),
    element("span", { id: "counts", class: "muted" }, status && counts(status)),
    !keyFault && element("span", { id: "health", class: `pill ${mood}`, role: "status" }, text));
}

function viewLink(view) {
  const [count, meaning] = view.news?.() ?? [];
  const told = count > 0 && `${whole(count)} ${meaning}`;
  const badge = told && element("span", { class: "badge", role: "status", title: told, "aria-label": told }, compact(count));
  return link({ view: view.name, item: "", shelf: "" }, [view.title, badge], { "aria-current": view === currentView() && "page" });
}

function health() {
  const { status, trouble } = state;
  if (trouble) return ["No answer", "bad"];
  if (!status) return ["Connecting", "waiting"];
  if (status.read_only && status.ready) return ["Read-only", "bad"];
  if (status.problem) return ["Unhealthy", "bad"];
  if (status.kafka?.waiting) return ["Kafka stalled", "bad"];
  if (status.ready) return ["Live", "good"];
  return [status.lag ? "Catching up" : "Not ready", "waiting"];
}

const counts = ({ ratings, interactions, users, items }) => joined([
  (ratings > 0 || !interactions) && counted(ratings, "rating"),
  interactions > 0 && counted(interactions, "interaction"),
  counted(users, "user"),
  counted(items, "item"),
]);

export function signIn() {
  const submit = (event) => {
    event.preventDefault();
    useKey(event.target.elements.key.value.trim());
    refresh();
  };
  return element("form", { id: "sign-in", class: "card", submit },
    element("h2", {}, "This service needs its API key"),
    note("The key stays in this tab until you close it."),
    element("div", { class: "controls" },
      element("input", {
        name: "key",
        type: "password",
        "aria-label": "API key",
        autocomplete: "off",
        pattern: "\\s*[!-~]+\\s*",
        required: true,
        autofocus: true,
      }),
      element("button", { class: "primary" }, "Open")),
    element("p", { class: "bad", role: "alert" }, state.keyFault === "wrong" && "That is not the key."));
}
