// One load: its verdict, hazards, layers and decisions.

import { ApiError, download, get, send } from "../api.js";
import { h, link } from "../dom.js";
import { NONE, amount, counted, stamp, words } from "../format.js";
import { Mistake, button, outcome, row } from "../parts/form.js";
import {
  HAZARDS,
  UNCHECKED,
  findingBadges,
  gradeFigures,
  isDecided,
  modelBadge,
  sharesTable,
  sightingText,
  statusBadge,
} from "../parts/load-state.js";
import { empty, facts, panel, polled, table } from "../parts/panel.js";
import { simulatedBadge } from "../parts/state.js";
import { layerGrid, showLayer } from "./layers.js";
import { amendLoad, decide } from "./load-forms.js";

const EVERY_MS = 2000;

const kilograms = (value) => amount(value, "kg", 0);
const layerName = (load) => (layer) => `Picture ${load.layer_list.findIndex(({ id }) => id === layer.id) + 1}`;

function verdictPanel(load, colours, controls) {
  const { verdict } = load;
  const sightings = load.layer_list.flatMap((layer) => layer.rating.hazards.map((sighting) => [layer, sighting]));
  return panel(
    "Verdict",
    modelBadge(load),
    gradeFigures(load),
    h(
      "p",
      isDecided(load) &&
        verdict.grade &&
        `Proposed: ${verdict.grade}, deduction ${amount(verdict.deduction_pct, "%", 2)}. `,
      verdict.rule,
    ),
    verdict.deductions.length > 0 &&
      table(
        ["Proposed deduction", "#Of net weight"],
        verdict.deductions.map(({ rule, pct }) => [rule, amount(pct, "%", 2)]),
      ),
    h("p.advice", [HAZARDS[load.hazards], ...verdict.unchecked.map((what) => UNCHECKED[what])].join(" ")),
    h(
      "div.badges",
      sightings.map(([layer, sighting]) => {
        const name = layerName(load)(layer);
        return button(`${name}: ${sightingText(sighting)}`, () => showLayer(layer, name, colours), {
          class: "badge alarm small",
        });
      }),
    ),
    controls,
  );
}

const deliveryPanel = (load, tools) =>
  panel(
    "Delivery",
    tools,
    facts([
      ["Supplier", load.supplier ?? NONE],
      ["Vehicle", load.vehicle ?? NONE],
      ["Declared grade", load.declared_grade ?? NONE],
      ["Bay", h("a", { href: link("stations", load.bay) }, load.bay)],
      ["Opened", stamp(load.opened_at)],
      ["Closed", load.closed_at ? stamp(load.closed_at) : NONE],
      ["Net weight", kilograms(load.net_kg)],
      ["Deduction", kilograms(load.deduction_kg)],
      [isDecided(load) ? "Payable" : "Payable, if confirmed", h("strong", kilograms(load.payable_kg))],
    ]),
  );

function recordPanel({ decisions, corrections }) {
  const ruling = ({ rejected, grade, deduction_pct, is_override }) =>
    rejected
      ? "Rejected"
      : `${is_override ? "Overridden to" : "Graded"} ${grade}, deduction ${amount(deduction_pct, "%", 2)}`;
  const rows = [
    ...decisions.map((each) => [each.time, each.inspector, ruling(each), each.reason]),
    ...corrections.map(({ time, field, before, after }) => [
      time,
      NONE,
      `${words(field)} changed from ${before} to ${after ?? "nothing"}`,
      null,
    ]),
  ].sort((a, b) => Date.parse(a[0]) - Date.parse(b[0]));
  return (
    rows.length > 0 &&
    panel(
      "Record",
      null,
      table(
        ["Time", "Who", "What", "Why"],
        rows.map(([time, ...rest]) => [stamp(time), ...rest]),
      ),
    )
  );
}

/** One bad file does not keep the others out. */
async function addLayers(load, files) {
  const refusals = [];
  for (const file of files) {
    try {
      await send("POST", `v1/loads/${load.id}/layers`, file, { name: file.name });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      refusals.push(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`);
    }
  }
  const added = `Added ${counted(files.length - refusals.length, "picture")}.`;
  if (refusals.length) throw new Mistake(`${added} Not added: ${refusals.join("; ")}`);
  return added;
}

export function loadView(context, id) {
  const [result, drawLayers] = [outcome(), layerGrid()];
  const refresh = () => {
    content.refresh();
    context.feed.refresh();
  };
  const act = (job) => result.run(() => job().finally(refresh));
  const change = (method, path, body) => act(async () => void (await send(method, `v1/loads/${path}`, body)));
  const picker = h("input", { type: "file", multiple: true, hidden: true, "aria-label": "Pictures of layers" });
  let colours;

  function controls(load) {
    if (load.status === "open") {
      const close = () =>
        confirm(`Close load ${load.ticket}? It then takes no more layers.`) && change("POST", `${id}/close`);
      return row(button("Close load", close, { class: "primary" }));
    }
    const hasStanding = load.grade !== null || isDecided(load);
    return row(
      load.grade &&
        !isDecided(load) &&
        button("Confirm…", () => decide(load, "confirm", refresh), { class: "primary" }),
      button(hasStanding ? "Override…" : "Grade…", () => decide(load, "override", refresh), {
        class: !hasStanding && "primary",
      }),
      load.status !== "rejected" && button("Reject…", () => decide(load, "reject", refresh)),
    );
  }

  function draw(load) {
    const isEditable = context.canWrite && load.status === "open";
    const exclude = (layer) =>
      isEditable &&
      button(layer.excluded ? "Include" : "Exclude", () =>
        change("PATCH", `layers/${layer.id}`, { excluded: !layer.excluded }),
      );
    const shares = sharesTable(load, colours);
    picker.onchange = () => act(() => addLayers(load, [...picker.files]).finally(() => (picker.value = "")));
    document.title = `Load ${load.ticket} · Ferrosight`;
    return h(
      "div.stack.wide-gaps",
      h(
        "div.heading",
        h("h1", `Load ${load.ticket}`),
        simulatedBadge(load.simulated),
        h("div.badges", statusBadge(load), findingBadges(load)),
        button("Download report", () => result.run(() => download(`load-${id}.html`, `v1/loads/${id}/report.html`))),
      ),
      result,
      h(
        "div.station",
        verdictPanel(load, colours, context.canWrite && controls(load)),
        deliveryPanel(load, context.canWrite && button("Weights and details", () => amendLoad(load, refresh))),
      ),
      h(
        shares ? "div.station.with-side" : "div.stack",
        panel(
          "Layers",
          isEditable && button("Add pictures", () => picker.click()),
          load.layer_list.length
            ? drawLayers(load.layer_list, layerName(load), colours, exclude)
            : empty("No layer yet."),
        ),
        shares && panel("Composition", null, shares),
      ),
      recordPanel(load),
    );
  }

  const fetchLoad = async () => {
    colours ??= await get("v1/loads/colours");
    return get(`v1/loads/${id}`);
  };
  const content = polled(context, EVERY_MS, fetchLoad, draw);
  return [content, context.canWrite && picker];
}
