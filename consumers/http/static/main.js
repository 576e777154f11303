// Draws the page whenever the state changes.

import { readAddress } from "./address.js";
import { fetchWanted } from "./answers.js";
import { element, patchChildren } from "./dom.js";
import { release } from "./listing.js";
import { choice, tabs } from "./panels/choice.js";
import { observeComparison } from "./panels/comparison.js";
import { header, signIn } from "./panels/header.js";
import { itemPanels } from "./panels/item.js";
import { foundPanel, historyPanel, recommendedPanel } from "./panels/lists.js";
import { monitor } from "./panels/monitor.js";
import { notices } from "./panels/notices.js";
import { rejectsPanel, suspectsPanel } from "./panels/oversight.js";
import { watch } from "./service.js";
import { drawWith, state } from "./state.js";
import { joined } from "./words.js";

/** Questions are answered in the order in which they are asked here. */
function main() {
  const lists = [foundPanel(), tabs(), recommendedPanel(), historyPanel()];
  return element("main", { "data-tab": state.tab, "data-item-chosen": state.view.item !== "" },
    monitor(),
    choice(),
    element("div", { id: "explorer" }, lists, itemPanels()),
    element("div", { id: "oversight" }, suspectsPanel(), rejectsPanel()));
}

drawWith(() => {
  const { user, item } = state.view;
  const body = state.keyFault ? signIn() : [state.status && main(), notices()];
  patchChildren(document.getElementById("page"), [header(), body]);
  document.title = joined([item && `Item ${item}`, user && `User ${user}`, "trustream"]);
  fetchWanted();
  observeComparison();
});

addEventListener("popstate", readAddress);
// The keyboard has left the list that it was on.
addEventListener("keyup", ({ target }) => target.closest(".holding") || release());
readAddress();
watch();
