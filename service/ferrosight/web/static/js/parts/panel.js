// Panels, tables and the like.

import { ApiError } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { sentence } from "../format.js";
import { poll } from "../poll.js";

/** `tools` go beside the title. */
export const panel = (title, tools, ...content) =>
  h("section.panel", { "aria-label": title }, h("header", h("h2", title), tools), content);

export const empty = (...text) => h("p.empty", text);

export const problem = (text) => h("p.problem", sentence(text));

/** A heading that starts with "#" is of numbers, which are set to the right. */
export function table(headings, rows) {
  const kind = (column) => (headings[column].startsWith("#") ? ".number" : "");
  return h(
    "div.scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((text, column) => h(`th${kind(column)}`, { scope: "col" }, text.replace(/^#/, ""))),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell, column) => h(`td${kind(column)}`, [cell])),
          ),
        ),
      ),
    ),
  );
}

/** Pairs of name and value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", [value]))),
  );

export function swatch(rgb) {
  const node = h("span.swatch");
  node.style.background = Array.isArray(rgb) ? `rgb(${rgb})` : rgb;
  return node;
}

/** Pairs of name and colour. */
export const legend = (pairs) =>
  h(
    "ul.legend",
    pairs.map(([name, rgb]) => h("li", swatch(rgb), name)),
  );

/**
 * Content that keeps itself up to date. If `load` fails, the old content stays, marked stale, under the cause.
 * `draw(data, context)` runs when the data change; its context ends with that drawing. `refresh()` loads at once.
 */
export function polled(context, everyMs, load, draw) {
  const { signal, feed } = context;
  const [cause, content] = [h("div"), h("div.stack", empty("Loading…"))];
  const node = h("div.polled", cause, content);
  let drawing = null;
  const redraw = (data) => {
    drawing?.abort();
    drawing = new AbortController();
    return draw(data, { ...context, signal: drawing.signal });
  };
  signal.addEventListener("abort", () => drawing?.abort());
  node.refresh = poll(signal, everyMs, async () => {
    try {
      const data = await load();
      if (signal.aborted) return;
      refill(content, data, redraw);
      fill(cause);
      node.classList.remove("stale");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!drawing) fill(content);
      fill(cause, h("div.when-live", problem(error.message))); // the banner speaks for a lost service
      node.classList.add("stale");
    }
  });
  feed.addEventListener("back", node.refresh, { signal });
  return node;
}
