// Axes and scales, at the size that the chart has on the screen.

import { fill, h, svg } from "../dom.js";

/** Round values that cover the range, about `count` of them. */
export function niceTicks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-9);
  const length = Math.ceil(high / step - 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

export const points = (pairs) => pairs.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

export const box = (selector, left, right, top, bottom, ...content) =>
  svg(selector, { x: left, y: top, width: Math.max(0, right - left), height: Math.max(0, bottom - top) }, content);

function scale([low, high], from, to) {
  const position = (value) => from + ((Math.min(Math.max(value, low), high) - low) / (high - low)) * (to - from);
  return Object.assign(position, { from, to });
}

/** An axis is {range, ticks, title, text?}. Ticks whose labels would collide are left out. */
function drawAxes(across, up, x, y, em) {
  let freeFrom = -Infinity;
  const acrossTicks = across.ticks.flatMap((tick) => {
    const text = String(across.text?.(tick) ?? tick);
    const reach = (text.length * 0.3 + 0.2) * em;
    if (x(tick) - reach < freeFrom || x(tick) + reach > x.to + 1.5 * em) return [];
    freeFrom = x(tick) + reach;
    return [
      svg("line.grid", { x1: x(tick), x2: x(tick), y1: y.from, y2: y.to }),
      svg("text.middle", { x: x(tick), y: y.from + 1.3 * em }, text),
    ];
  });
  const upTicks = up.ticks.map((tick) => [
    svg("line.grid", { x1: x.from, x2: x.to, y1: y(tick), y2: y(tick) }),
    svg("text.end", { x: x.from - 0.5 * em, y: y(tick) + 0.35 * em }, String(tick)),
  ]);
  return [
    acrossTicks,
    upTicks,
    svg("text", { x: 0, y: em }, up.title),
    svg("text.end", { x: x.to, y: y.from + 2.6 * em }, across.title),
  ];
}

/**
 * `plan(data)` gives {across, up, marks(x, y, em), summary}, or a sentence when there is nothing to draw.
 * The element's `show(data)` draws.
 */
export function chart(signal, plan) {
  const node = h("div.chart");
  let planned = "Loading…";

  function draw() {
    if (typeof planned === "string") return fill(node, h("p.empty", planned));
    const { across, up, marks, summary } = planned;
    const { clientWidth: width, clientHeight: height } = node;
    if (!width) return;
    const em = parseFloat(getComputedStyle(node).fontSize);
    const [x, y] = [scale(across.range, 3 * em, width - 1.5 * em), scale(up.range, height - 3 * em, 2 * em)];
    fill(
      node,
      svg(
        "svg",
        { width, height, role: "img", "aria-label": summary },
        drawAxes(across, up, x, y, em),
        marks(x, y, em),
      ),
    );
  }

  const observer = new ResizeObserver(draw);
  observer.observe(node);
  signal.addEventListener("abort", () => observer.disconnect());
  node.show = (data) => {
    planned = plan(data);
    draw();
  };
  return node;
}
