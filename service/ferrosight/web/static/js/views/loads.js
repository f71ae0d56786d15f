// The review queue, and all loads.

import { download, get } from "../api.js";
import { h } from "../dom.js";
import { button, field, form, row, select } from "../parts/form.js";
import { STATUS_OPTIONS, loadsTable } from "../parts/load-state.js";
import { empty, panel, polled } from "../parts/panel.js";
import { openLoad } from "./load-forms.js";

const PAGE = 10;
const EVERY_MS = 3000;

/** A page of loads that keeps up to date. `filter()` gives the query; `restart()` goes back to the newest. */
export function loadList(context, filter, emptyText) {
  let befores = [];
  const turnTo = (next) => {
    befores = next;
    list.refresh();
  };
  const load = async () => ({
    page: befores.length,
    loads: await get("v1/loads", { ...filter(), limit: PAGE + 1, before: befores.at(-1) }),
  });
  const list = polled(context, EVERY_MS, load, ({ page, loads }) => [
    loads.length ? loadsTable(loads.slice(0, PAGE)) : empty(emptyText),
    row(
      page > 0 && button("Newer", () => turnTo(befores.slice(0, page - 1))),
      loads.length > PAGE && button("Older", () => turnTo([...befores.slice(0, page), loads[PAGE - 1].id])),
    ),
  ]);
  list.restart = () => turnTo([]);
  return list;
}

export function loadsView(context) {
  const bays = context.feed.readings.filter((reading) => reading.kind === "scrap").map((reading) => reading.station);
  const filter = () => Object.fromEntries(new FormData(search));
  const all = loadList(context, filter, "No load matches.");
  const search = form(
    all.restart,
    row(
      field("Ticket, vehicle or supplier", "search", { type: "search", oninput: all.restart }),
      select("State", "status", [["", "Any"], ...STATUS_OPTIONS], { onchange: all.restart }),
      button("Download CSV", () => search.run(() => download("loads.csv", "v1/loads/loads.csv", filter()))),
    ),
  );
  return [
    h(
      "div.heading",
      h("h1", "Scrap loads"),
      context.canWrite && button("Open a load", () => openLoad(bays), { class: "primary" }),
    ),
    panel(
      "Review queue",
      null,
      loadList(context, () => ({ status: ["review", "proposed"] }), "No load waits for an inspector."),
    ),
    panel("All loads", null, search, all),
  ];
}
