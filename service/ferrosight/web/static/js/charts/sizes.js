// The passing curve and the histogram, over one axis of size with the on-size band.

import { svg } from "../dom.js";
import { amount, span } from "../format.js";
import { box, chart, niceTicks, points } from "./frame.js";

function sizeAxis(sizesMm, title) {
  const ticks = niceTicks(Math.min(...sizesMm) - 0.5, Math.max(...sizesMm) + 0.5, 10);
  return { range: [ticks[0], ticks.at(-1)], ticks, title };
}

const band = ([low, high], x, y, em) => [
  box("rect.band", x(low), x(high), y.to, y.from),
  svg("text.end", { x: x.to, y: em }, `Shaded: on size, ${low}–${high} mm`),
];

/** Shows {distribution, onSizeMm}. */
export const passingChart = (signal) =>
  chart(signal, ({ distribution, onSizeMm }) => {
    if (!distribution) return "No passing curve.";
    const { passing, d10_mm, d50_mm, d90_mm } = distribution;
    const sieves = passing.map((each) => [each.sieve_mm, each.passing_pct]);
    const curve = [...sieves, [d10_mm, 10], [d50_mm, 50], [d90_mm, 90]].sort((a, b) => a[0] - b[0]);
    const said = sieves.map(([size, share]) => `${amount(share, "%")} passes ${size} mm`);
    return {
      summary: `Passing curve: ${said.join(", ")}`,
      across: sizeAxis([...curve.map(([size]) => size), ...onSizeMm], "Sieve, mm"),
      up: { range: [0, 100], ticks: [0, 25, 50, 75, 100], title: "Passing, %" },
      marks: (x, y, em) => [
        band(onSizeMm, x, y, em),
        svg("polyline.guide", {
          points: points([
            [x.from, y(50)],
            [x(d50_mm), y(50)],
            [x(d50_mm), y.from],
          ]),
        }),
        svg("polyline.line", { points: points(curve.map(([size, share]) => [x(size), y(share)])) }),
        sieves.map(([size, share], index) =>
          svg("circle.dot", { cx: x(size), cy: y(share), r: 0.27 * em }, svg("title", said[index])),
        ),
        svg("text.strong", { x: x(d50_mm) + 0.7 * em, y: y(50) + 0.9 * em }, `D50 ${amount(d50_mm, "mm")}`),
      ],
    };
  });

/** Shows {histogram, sievesMm, onSizeMm}. */
export const histogramChart = (signal) =>
  chart(signal, ({ histogram, sievesMm, onSizeMm }) => {
    const { edges_mm: edges, mass_pct: shares } = histogram ?? { mass_pct: [] };
    const bars = shares
      .map((share, index) => ({ share, range: edges.slice(index, index + 2) }))
      .filter((bar) => bar.share >= 0.05);
    if (!bars.length) return "No histogram.";
    const tallest = bars.reduce((a, b) => (b.share > a.share ? b : a));
    const ticks = niceTicks(0, tallest.share, 4);
    return {
      summary: `Histogram by mass, highest at ${span(tallest.range, "mm")}`,
      across: sizeAxis([...bars.flatMap((bar) => bar.range), ...sievesMm, ...onSizeMm], "Size, mm"),
      up: { range: [0, ticks.at(-1)], ticks, title: "Mass, %" },
      marks: (x, y, em) => [
        band(onSizeMm, x, y, em),
        bars.map(({ share, range }) =>
          box(
            "rect.bar",
            x(range[0]) + 0.5,
            x(range[1]) - 0.5,
            y(share),
            y.from,
            svg("title", `${span(range, "mm")}: ${amount(share, "%")}`),
          ),
        ),
      ],
    };
  });
