// The named shelves, and one in full. Edits go to a draft, which the site sees only once it is saved.

import { go } from "../address.js";
import { ask } from "../answers.js";
import { element } from "../dom.js";
import { setShelf } from "../edits.js";
import {
  LISTS, dropDraft, isSameShelf, keepDraft, newShelf, recipeOf, survivesJavaScript, testedAgainst, variantNames,
  withOnly, withRecipe,
} from "../shelf.js";
import { state, update } from "../state.js";
import { counted, joined, moment, percent } from "../words.js";
import { experimentPanel, metricChoice } from "./experiment.js";
import { button, card, confirmed, idBox, link, muted, note, pending, records, switches } from "./pieces.js";
import { previewPanel } from "./preview.js";
import { recipePanel } from "./recipe.js";

export function shelvesView() {
  const { value, error } = ask("shelves");
  if (!value) return card("shelves", "Shelves", pending(error));
  const name = state.address.shelf;
  return name ? oneShelf(name, value.shelves.find((shelf) => shelf.name === name) ?? null) : allShelves(value.shelves);
}

function allShelves(saved) {
  const unsaved = [...state.drafts.values()].map(({ shelf }) => shelf)
    .filter(({ name }) => !saved.some((shelf) => shelf.name === name));
  const submit = (event) => {
    event.preventDefault();
    const name = event.target.elements.shelf.value.trim();
    if (![...saved, ...unsaved].some((shelf) => shelf.name === name)) keepDraft({ base: null, shelf: newShelf(name) });
    go({ shelf: name });
  };
  return card("shelves", "Shelves",
    note("Your site asks for each of these lists by its name, so that it can be changed here with no deploy."),
    records({ entries: [...saved, ...unsaved] }, summary, "No shelf is set yet."),
    element("form", { class: "controls", submit },
      idBox({ name: "shelf", "aria-label": "Name of a new shelf", placeholder: "Name", required: true, pattern: ".*\\S.*" }),
      element("button", {}, "Draft a new shelf")));
}

const summary = (shelf) =>
  element("li", { key: shelf.name },
    element("p", {}, link({ shelf: shelf.name }, shelf.name)),
    muted(joined([
      shelf.variants ? `Experiment with ${counted(variantNames(shelf).length, "variant")}` : LISTS[shelf.list].title,
      shelf.since && `set ${moment(shelf.since)}`,
      state.drafts.has(shelf.name) && "has an unsaved draft",
    ])));

function oneShelf(name, saved) {
  const draft = state.drafts.get(name);
  const shelf = draft?.shelf ?? saved;
  const back = link({ shelf: "" }, "‹ All shelves");
  if (!shelf) return card("shelf", name, note("There is no shelf of this name."), back);
  const names = variantNames(shelf);
  const variant = names.includes(state.variant) ? state.variant : names.at(-1);
  const recipe = recipeOf(shelf, variant);
  const revise = (changed) => keepDraft({ ...draft, shelf: changed });
  return element("div", { id: "shelf-view", key: name },
    element("section", { id: "shelf", class: "card" },
      element("div", { class: "heading" }, element("h2", {}, name), back),
      draft ? draftBar(draft, saved) : lookingBar(saved),
      shelf.variants && variantChoice(shelf, variant),
      recipePanel(recipe, draft && ((changed) => revise(withRecipe(shelf, variant, changed)))),
      draft && testing(draft, variant, revise),
      element("div", { class: "steps" }, draft ? [saving(draft, saved), discarding(draft)] : deleting(saved))),
    saved?.variants && experimentPanel(saved),
    previewPanel(recipe, joined([draft ? "Preview of the draft" : "Preview", variant])));
}

function lookingBar(saved) {
  const isEditable = survivesJavaScript(saved);
  return element("div", { class: "acting" },
    element("p", {}, `Live since ${moment(saved.since)}.`,
      !isEditable && " A browser would alter its numbered variants or long numbers, so change it with “trustream set-shelf”."),
    isEditable && button("Edit a draft", () => keepDraft({ base: saved, shelf: saved })));
}

const draftBar = ({ base }, saved) =>
  element("div", { class: "acting draft" },
    element("p", {}, element("strong", {}, "Draft. "), isSameShelf(base, saved)
      ? "Your site shows none of it until you save."
      : "The shelf has been changed elsewhere since, so this cannot be saved."));

function variantChoice({ variants }, chosen) {
  const texts = Object.entries(variants).map(([name, { share }]) => [name, `${name} · ${percent(share, 0)}`]);
  return [
    element("h3", {}, "Variants, with their share of the users"),
    switches("Variant", Object.fromEntries(texts), chosen, (variant) => update({ variant })),
  ];
}

function testing({ base, shelf }, variant, revise) {
  const control = base && !base.variants ? base : shelf;
  const controls = shelf.variants
    ? [
      metricChoice(shelf, (metric) => revise({ ...shelf, metric })),
      !recipeOf(shelf, variant).external && button("Keep only this variant", () => revise(withOnly(shelf, variant))),
    ]
    : button("Make it an experiment", () => revise(testedAgainst(control, shelf)));
  return [
    element("h3", {}, "Experiment"),
    note(shelf.variants
      ? "What you change above is for the chosen variant alone."
      : `Half of the users would get this draft, and half ${control === base ? "the shelf as it is saved" : "a control that begins as a copy"}.`),
    element("div", { class: "controls" }, controls),
  ];
}

function saving({ base, shelf }, saved) {
  if (isSameShelf(base, shelf) || !isSameShelf(base, saved)) return null;
  const warning = ["Your site will show this at once.", effectOnExperiment(base, shelf)].join(" ");
  return confirmed("save", "Save…", warning, "Save and go live", () => setShelf(shelf.name, base, shelf));
}

function discarding({ base, shelf }) {
  const drop = () => dropDraft(shelf.name);
  return isSameShelf(base, shelf)
    ? button("Close the draft", drop)
    : confirmed("discard", "Discard…", "Your changes will be lost.", "Discard the draft", drop);
}

function deleting(saved) {
  const warning = `Your site will get an error when it asks for “${saved.name}”. This cannot be undone.`;
  return confirmed("delete", "Delete this shelf…", [warning, effectOnExperiment(saved, null)].join(" "), "Delete it for good",
    () => setShelf(saved.name, saved, null));
}

function effectOnExperiment(before, after) {
  if (!before?.variants) return after?.variants ? "It starts an experiment." : "";
  const effect = after?.variants ? "restarts the experiment, with the users dealt anew" : "ends the experiment";
  return `It ${effect}. The result so far is not kept.`;
}
