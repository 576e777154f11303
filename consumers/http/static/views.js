// The views, by their name in the address. `news` gives a count for the header, and what it counts.

import { explorer } from "./panels/explorer.js";
import { monitor } from "./panels/monitor.js";
import { rankingPanel } from "./panels/ranking.js";
import { rejectsNews, rejectsPanel } from "./panels/rejects.js";
import { shelvesView } from "./panels/shelves.js";
import { suspectsNews, suspectsPanel } from "./panels/suspects.js";
import { trendingPanel } from "./panels/trending.js";
import { state } from "./state.js";

export const VIEWS = [
  { name: "", title: "Lists", draw: explorer },
  { name: "trending", title: "Trending", draw: trendingPanel },
  { name: "shelves", title: "Shelves", draw: shelvesView },
  { name: "ranking", title: "Ranking", draw: rankingPanel },
  { name: "stream", title: "Stream", draw: monitor },
  { name: "suspects", title: "Suspects", draw: suspectsPanel, news: suspectsNews },
  { name: "rejects", title: "Rejects", draw: rejectsPanel, news: rejectsNews },
];

export const currentView = () => VIEWS.find(({ name }) => name === state.address.view) ?? VIEWS[0];
