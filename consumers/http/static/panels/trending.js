// What the most users have chosen lately.

import { go } from "../address.js";
import { element } from "../dom.js";
import { WINDOWS } from "../glossary.js";
import { pageOf } from "../listing.js";
import { state } from "../state.js";
import { moment } from "../words.js";
import { refreshButton } from "./choice.js";
import { filters } from "./filters.js";
import { addressBox, note, switches } from "./pieces.js";
import { list, listPanel, row } from "./rows.js";

const SHOWN = 20;
const USUAL_WINDOW = "week";

export function trendingPanel() {
  const { address: { where }, status: { newest } } = state;
  const window = state.address.window || USUAL_WINDOW;
  const segment = state.address.segment.trim();
  const page = pageOf("trending", "trending", { window, where, segment }, SHOWN);
  const rows = page.entries?.map((entry, place) =>
    row(entry, entry.reason, { rank: page.offset + place + 1, chosen: null }));
  const until = window !== "all" && newest > 1 && ` The ${window} ends with the newest event, at ${moment(newest)}.`;
  return listPanel("trending", "Trending", page,
    note("The items that the most users rated or chose. Every crowd counts.", until),
    element("div", { class: "controls" },
      switches("Window", WINDOWS, window, (chosen) => go({ window: chosen })),
      addressBox("Segment", "segment", "Such as a country"),
      refreshButton()),
    segment && note(`For the segment “${segment}”. Where it has few users or none, everyone's choices decide.`),
    filters(),
    list(page, rows, `No item ${where ? "that passes the filter " : ""}has users in this window.`));
}
