// D50 and the on-size share over time, beside the lab's samples.

import { get, now, stationPath } from "../api.js";
import { trendChart } from "../charts/trend.js";
import { h } from "../dom.js";
import { choice } from "../parts/form.js";
import { panel, polled } from "../parts/panel.js";
import { onSizePct } from "./lab.js";

const PERIODS = [
  ["10 min", 600, 10],
  ["1 h", 3600, 60],
  ["8 h", 28_800, 300],
  ["24 h", 86_400, 600],
  ["7 d", 604_800, 3600],
].map(([text, spanS, intervalS]) => ({ text, spanS, intervalS }));
const EVERY_MS = 5000;
const FETCHES_PER_INTERVAL = 5;

async function load(id, { spanS, intervalS }) {
  const endMs = now().getTime();
  const startMs = endMs - spanS * 1000;
  const [entries, lab] = await Promise.all([
    get(stationPath(id, "/history"), { start: new Date(startMs).toISOString(), interval_s: intervalS, limit: 1000 }),
    get(stationPath(id, "/lab")),
  ]);
  return { periodMs: [startMs, endMs], entries, comparisons: lab.comparisons };
}

function series({ periodMs, entries, comparisons }, key, labValue) {
  const buckets = entries
    .filter((entry) => entry.distribution)
    .map(({ time, span_s, distribution }) => ({
      startMs: Date.parse(time),
      endMs: Date.parse(time) + span_s * 1000,
      value: distribution[key],
      interval: distribution.sampling_noise_95[key],
    }));
  // A sample stands where the camera saw its pellets.
  const samples = comparisons.map((each) => ({
    timeMs: Date.parse(each.sample.sampled_at) - each.sample.delay_s * 1000,
    value: labValue(each),
  }));
  return { periodMs, buckets, samples: samples.filter(({ timeMs, value }) => value !== null && timeMs >= periodMs[0]) };
}

export function trendsPanel(context, id, { on_size_mm, alarms }) {
  const d50 = trendChart(context.signal, { name: "D50", unit: "mm", leastSpan: 2 });
  const onSize = trendChart(context.signal, { name: "on-size share", unit: "%", leastSpan: 10, most: 100 });
  const pair = h("div.pair", d50, onSize);
  let period = PERIODS[0];
  let shown = null;
  let isOutdated = true;

  // Long periods change slowly and cost the service more, so they are fetched less often.
  async function current() {
    if (!isOutdated && shown && now() - shown.periodMs[1] < (period.intervalS * 1000) / FETCHES_PER_INTERVAL)
      return shown;
    [isOutdated, shown] = [false, null];
    return (shown = await load(id, period));
  }

  const charts = polled(context, EVERY_MS, current, (data) => {
    const target = alarms.d50_target_mm && { name: "Target", value: alarms.d50_target_mm };
    d50.show({ ...series(data, "d50_mm", (each) => each.lab_d50_mm), limit: target });
    const floor = alarms.on_size_pct > 0 && { name: "Alarm under", value: alarms.on_size_pct };
    onSize.show({ ...series(data, "on_size_pct", (each) => onSizePct(each.sample, on_size_mm)), limit: floor });
    return pair;
  });
  const refresh = () => {
    isOutdated = true;
    charts.refresh();
  };
  const periods = choice(
    "Period",
    PERIODS.map((each) => [each, each.text]),
    period,
    (chosen) => {
      period = chosen;
      refresh();
    },
  );
  const node = h(
    "div.across",
    panel(
      "Trends",
      periods,
      charts,
      h(
        "p.note",
        "Line: the camera's good frames, without any lab correction. Band: 95% interval from sampling noise. ◆\u00a0Lab\u00a0sample.",
      ),
    ),
  );
  return Object.assign(node, { refresh });
}
