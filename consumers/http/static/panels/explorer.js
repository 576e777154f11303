// The first view: a user's lists, and one item in full.

import { element } from "../dom.js";
import { state } from "../state.js";
import { actingBar } from "./acting.js";
import { choice, tabs } from "./choice.js";
import { itemPanels } from "./item.js";
import { foundPanel, historyPanel, recommendedPanel } from "./lists.js";

/** Questions are answered in the order in which they are asked here. */
export function explorer() {
  const lists = [foundPanel(), tabs(), recommendedPanel(), historyPanel()];
  return element("div", { id: "lists", "data-tab": state.tab, "data-item-chosen": state.address.item !== "" },
    choice(),
    actingBar(),
    element("div", { id: "explorer" }, lists, itemPanels()));
}
