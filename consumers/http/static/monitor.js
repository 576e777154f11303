// The header, the charts and the rejected records.

import { get } from "./api.js";
import { drawChart } from "./charts.js";
import { byId, counted, empty, fixed, html, show, table, whole } from "./dom.js";

const SHOWN_REJECTS = 20;
const SHOWN_RECORD_LENGTH = 200;

let samples = [];
let rejectsShownAt = null;

/** Fetches and shows the service's status, and returns it. */
export async function updateMonitor() {
  const status = await get("status");
  ({ samples } = await get("activity"));
  document.querySelector("main").hidden = false;
  showHeader(status);
  showFigures(status);
  drawCharts();
  await updateRejects(status);
  return status;
}

export function showHealth(text, good = false) {
  const pill = byId("health");
  if (pill.textContent !== text) pill.textContent = text;
  pill.classList.toggle("good", good);
}

function showHeader(status) {
  const waiting = status.lag ? "Catching up" : "Starting";
  showHealth(status.problem ?? (status.ready ? "Live" : waiting), status.ready);
  byId("label").hidden = status.label === null;
  show(byId("label"), status.label);
  show(byId("counts"), ["rating", "user", "item"].map((noun) => counted(status[`${noun}s`], noun)).join(" · "));
}

function showFigures({ events, events_per_second: rate, lag, kafka, live_error: live }) {
  show(byId("rate"), rate < 10 ? String(rate) : whole(rate));
  show(byId("rate-note"), `${whole(events)} since the start`);
  show(byId("lag"), lag === null ? "–" : whole(lag));
  show(byId("lag-note"), kafka ? "records behind Kafka" : "no Kafka: events apply as they arrive");
  show(byId("error"), fixed(live.mae, 3));
  show(byId("error-note"), live.mae === null
    ? "no rating scored yet"
    : `MAE; item's mean, dashed: ${fixed(live.baseline.mae, 3)}`);
  const drift = live.last_drift;
  show(byId("drift"), drift && `drifted ${drift.mae_after > drift.mae_before ? "up" : "down"} at ${clock(drift.time)}`);
}

function drawCharts() {
  drawChart(byId("rate-chart"), samples, ["events_per_second"]);
  drawChart(byId("lag-chart"), samples, ["lag"]);
  drawChart(byId("error-chart"), samples, ["mae", "baseline_mae"]);
}

async function updateRejects({ rejected, events }) {
  // Any event may be a forget, which purges that user's records.
  const version = rejected && `${rejected} ${events}`;
  if (version === rejectsShownAt) return;
  const { total, records } = await get("rejects", { n: SHOWN_REJECTS });
  rejectsShownAt = version;
  const rows = records.map(({ topic, partition, offset, reason, record }) => [
    `${topic} / ${partition} / ${offset}`,
    reason,
    html("code", {}, record.slice(0, SHOWN_RECORD_LENGTH)),
  ]);
  show(byId("rejected"), total > 0 && `${whole(total)} in all`);
  show(byId("rejects"), rows.length
    ? table(["Position", "Reason", "Record"], rows)
    : empty("p", "None. Bad Kafka records are listed here; a bad HTTP request gets its error at once."));
}

const clock = (time) => new Date(time * 1000).toLocaleTimeString();

addEventListener("resize", drawCharts);
