// One figure over time, with its interval, the lab's samples, and gaps where nothing was measured.

import { svg } from "../dom.js";
import { amount, counted, minute, sentence, span, stamp, zone, zoneOffsetMs } from "../format.js";
import { box, chart, niceTicks, points } from "./frame.js";

const MINUTE_MS = 60_000;
const DAY_MS = 1440 * MINUTE_MS;
const STEPS_MS = [1, 2, 10, 30, 60, 240, 720, 1440].map((minutes) => minutes * MINUTE_MS);

function timeAxis([startMs, endMs]) {
  const stepMs = STEPS_MS.find((each) => (endMs - startMs) / each <= 9);
  const offsetMs = zoneOffsetMs(endMs);
  const ticks = [];
  for (let tick = Math.ceil((startMs + offsetMs) / stepMs) * stepMs - offsetMs; tick <= endMs; tick += stepMs)
    ticks.push(tick);
  const text = (tick) => (stepMs < DAY_MS ? minute(tick).slice(11) : minute(tick + DAY_MS / 2).slice(5, 10));
  return { range: [startMs, endMs], ticks, text, title: `Time, ${zone}` };
}

/** Runs of buckets without a gap. */
function stretches(buckets) {
  const found = [];
  buckets.forEach((bucket, index) => {
    const before = buckets[index - 1];
    if (!before || bucket.startMs > before.endMs) found.push([]);
    found.at(-1).push(bucket);
  });
  return found;
}

function drawStretch(buckets, x, y) {
  const along = (valueOf) => [
    [x(buckets[0].startMs), y(valueOf(buckets[0]))],
    ...buckets.map((bucket) => [x((bucket.startMs + bucket.endMs) / 2), y(valueOf(bucket))]),
    [x(buckets.at(-1).endMs), y(valueOf(buckets.at(-1)))],
  ];
  return [
    svg("polygon.interval", {
      points: points([...along((each) => each.interval[0]), ...along((each) => each.interval[1]).reverse()]),
    }),
    svg("polyline.line", { points: points(along((each) => each.value)) }),
  ];
}

/**
 * Shows {periodMs, buckets: [{startMs, endMs, value, interval}], samples: [{timeMs, value}], limit}.
 * The axis spans at least `leastSpan`, so that noise does not look like a trend.
 */
export const trendChart = (signal, { name, unit, leastSpan, most = Infinity }) =>
  chart(signal, ({ periodMs, buckets, samples, limit }) => {
    if (!buckets.length && !samples.length) return `No good ${name} was measured in this period.`;
    const values = [...buckets, ...samples].map((each) => each.value);
    const shown = [...values, ...buckets.flatMap((each) => each.interval), ...(limit ? [limit.value] : [])];
    const [low, high] = [Math.min(...shown), Math.max(...shown)];
    const margin = Math.max(leastSpan - (high - low), 0.1 * (high - low)) / 2;
    const ticks = niceTicks(Math.max(0, low - margin), Math.min(most, high + margin), 4);
    return {
      summary: `Trend of ${name}: ${span([Math.min(...values), Math.max(...values)], unit)}, with ${counted(samples.length, "lab sample")}`,
      across: timeAxis(periodMs),
      up: { range: [ticks[0], ticks.at(-1)], ticks, title: `${sentence(name)}, ${unit}` },
      marks: (x, y, em) => [
        limit && [
          svg("line.guide", { x1: x.from, x2: x.to, y1: y(limit.value), y2: y(limit.value) }),
          svg("text", { x: x.from + 0.4 * em, y: y(limit.value) - 0.35 * em }, `${limit.name} ${limit.value} ${unit}`),
        ],
        stretches(buckets).map((each) => drawStretch(each, x, y)),
        buckets.map(({ startMs, endMs, value, interval }) =>
          box(
            "rect.hover",
            x(startMs),
            x(endMs),
            y.to,
            y.from,
            svg("title", `${stamp(startMs)}: ${amount(value, unit, 2)} (${span(interval, unit, 2)})`),
          ),
        ),
        samples.map(({ timeMs, value }) => {
          const corners = [
            [-1, 0],
            [0, -1],
            [1, 0],
            [0, 1],
          ].map(([dx, dy]) => [x(timeMs) + dx * 0.5 * em, y(value) + dy * 0.5 * em]);
          return svg(
            "polygon.sample",
            { points: points(corners) },
            svg("title", `Lab, ${minute(timeMs)}: ${amount(value, unit, 2)}`),
          );
        }),
      ],
    };
  });
