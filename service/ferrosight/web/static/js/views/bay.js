// A scrap bay: its picture, its load, and the frames that came with no load open.

import { get, send } from "../api.js";
import { h, link, refill } from "../dom.js";
import { button, outcome, row } from "../parts/form.js";
import { findingBadges, loadFigures, modelBadge, statusBadge } from "../parts/load-state.js";
import { empty, panel, polled } from "../parts/panel.js";
import { livePicture } from "../parts/picture.js";
import { following, stationHeading } from "../parts/state.js";
import { layerGrid } from "./layers.js";
import { openLoad } from "./load-forms.js";
import { loadList } from "./loads.js";

const openLoadOf = ({ load }) => (load?.status === "open" ? load : null);

function loadPanel(context, id) {
  const controls = h("div.row");
  context.feed.follow(id, context.signal, (reading) =>
    refill(controls, [reading.load?.id, Boolean(openLoadOf(reading))], ([loadId, isOpen]) => [
      loadId && h("a.button", { href: link("loads", loadId) }, "Show the load"),
      context.canWrite && !isOpen && button("Open a load", () => openLoad([id]), { class: "primary" }),
    ]));
  return panel("Load", controls, following(context, id, ({ load }) => [
    loadFigures(load),
    load && h("div.badges", statusBadge(load), findingBadges(load), modelBadge(load)),
  ]));
}

function unassignedPanel(context, id) {
  const [result, drawLayers] = [outcome(), layerGrid()];
  const change = (...request) => result.run(async () => {
    await send(...request);
    frames.refresh();
  });
  const load = async () => ({
    layers: await get("v1/loads/unassigned", { bay: id }),
    colours: await get("v1/loads/colours"),
    loadId: openLoadOf(context.feed.reading(id))?.id,
  });
  const frames = polled(context, 3000, load, ({ layers, colours, loadId }) => {
    if (!layers.length) return empty("Every frame belongs to a load.");
    const assign = (chosen) => change("POST", `v1/loads/${loadId}/assignments`, { layer_ids: chosen.map((layer) => layer.id) });
    const controls = (layer) => context.canWrite && row(
      loadId && button("Assign", () => assign([layer])),
      button("Discard", () => confirm("Discard this frame for good?") && change("DELETE", `v1/loads/unassigned/${layer.id}`)));
    return [
      context.canWrite && (loadId ? row(button("Assign all to the open load", () => assign(layers))) : h("p.note", "Open a load to assign them.")),
      drawLayers(layers, (layer) => `Frame ${layer.id}`, colours, controls),
    ];
  });
  return panel("Frames without a load", null, result, frames);
}

export const bayView = (context, id) => [
  stationHeading(context, id, false),
  h("div.station",
    panel("Picture", null, livePicture(context, id, () => ["overlay.jpg", { caption: false }])),
    h("div.stack.wide-gaps", loadPanel(context, id),
      panel("Loads of this bay", null, h("div.short", loadList(context, () => ({ bay: id }), "No load yet."))))),
  unassignedPanel(context, id),
];
