// Draws the page whenever the state changes.

import { readAddress } from "./address.js";
import { fetchWanted } from "./answers.js";
import { element, patchChildren } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { release } from "./listing.js";
import { observeComparison } from "./panels/comparison.js";
import { header, signIn } from "./panels/header.js";
import { notices } from "./panels/notices.js";
import { watch } from "./service.js";
import { drawWith, state } from "./state.js";
import { currentView } from "./views.js";
import { joined } from "./words.js";

drawWith(() => {
  const { user, item } = state.address;
  const { name, title, draw } = currentView();
  const body = state.keyFault ? signIn() : [state.status && element("main", { key: name }, draw()), notices()];
  keepingFocus(() => patchChildren(document.getElementById("page"), [header(), body]));
  document.title = joined([...(name ? [title] : [item && `Item ${item}`, user && `User ${user}`]), "trustream"]);
  fetchWanted();
  observeComparison();
});

addEventListener("popstate", readAddress);
// The keyboard has left the list that it was on.
addEventListener("keyup", ({ target }) => target.closest(".holding") || release());
readAddress();
watch();
