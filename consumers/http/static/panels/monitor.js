// The stream's rate, its lag, and how well the model foresees it.

import { element } from "../dom.js";
import { hasInteractions, takesRatings } from "../service.js";
import { state } from "../state.js";
import { fixed, percent, whole } from "../words.js";
import { countChart, measureChart } from "./chart.js";
import { card, muted } from "./pieces.js";

export function monitor() {
  const { status, trouble } = state;
  return element("div", { id: "monitor", class: Boolean(trouble) && "stale" },
    rate(status), lag(status), takesRatings() && error(status.live_error), hasInteractions() && hits(status.live_hits));
}

const figure = (value, meaning) => element("p", { class: "figure" }, element("strong", {}, value), muted(meaning));

const rate = ({ events, events_per_second: perSecond }) =>
  card("rate", "Events per second",
    figure(perSecond < 10 ? perSecond : whole(perSecond), `${whole(events)} since the start`),
    countChart("Events per second over time", "events_per_second"));

const lag = (status) =>
  card("lag", "Lag",
    figure(status.lag === null ? "–" : whole(status.lag), lagMeaning(status)),
    countChart("Lag over time", "lag"));

function lagMeaning({ kafka, lag: records }) {
  if (!kafka) return "no Kafka: events apply as they arrive";
  return kafka.waiting ?? (records === null ? "the brokers cannot be asked" : "Kafka records not yet applied");
}

function error({ mae, baseline, last_drift: drift }) {
  const meaning = mae === null
    ? "no rating scored yet"
    : `average miss on new ratings; item's mean (dashed): ${fixed(baseline.mae, 3)}`;
  return card("error", ["Live error", drift && drifted(drift)],
    figure(fixed(mae, 3), meaning),
    measureChart("Mean absolute error over time, beside the baseline's", "mae", "baseline_mae", fixed));
}

const drifted = ({ time, mae_before: before, mae_after: after }) =>
  muted(` drifted ${after > before ? "up" : "down"} at ${new Date(time * 1000).toLocaleTimeString()}`);

function hits({ hit_rate: share, baseline_hit_rate: baseline }) {
  const meaning = share === null
    ? "no interaction scored yet"
    : `of next items in the top 10; most popular (dashed): ${percent(baseline)}`;
  const inPercent = (value) => percent(value, 0);
  return card("hits", "Live hits",
    figure(percent(share), meaning),
    measureChart("Hit rate over time, beside the baseline's", "hit_rate", "baseline_hit_rate", inPercent));
}
