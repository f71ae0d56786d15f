// A scrap bay: its picture, its load, and the frames that came with no load open.

import { get, send } from "../api.js";
import { fill, h, link, refill } from "../dom.js";
import { button, outcome, row } from "../parts/form.js";
import { findingBadges, loadFigures, statusBadge } from "../parts/load-state.js";
import { empty, panel, polled } from "../parts/panel.js";
import { livePicture } from "../parts/picture.js";
import { pointLayer } from "../parts/points.js";
import { following, stationHeading } from "../parts/state.js";
import { layerGrid } from "./layers.js";
import { openLoad } from "./load-forms.js";
import { loadList } from "./loads.js";
import { regionTool } from "./tools.js";

const openLoadOf = ({ load }) => (load?.status === "open" ? load : null);

function loadPanel(context, id) {
  const controls = h("div.row");
  context.feed.follow(id, context.signal, (reading) =>
    refill(controls, [reading.load?.id, Boolean(openLoadOf(reading))], ([loadId, isOpen]) => [
      loadId && h("a.button", { href: link("loads", loadId) }, "Show the load"),
      context.canWrite && !isOpen && button("Open a load", () => openLoad([id]), { class: "primary" }),
    ]),
  );
  return panel(
    "Load",
    controls,
    following(context, id, ({ load }) => [
      loadFigures(load),
      load && h("div.badges", statusBadge(load), findingBadges(load)),
    ]),
  );
}

/** Wagons stop in different places, so an open load may have a region of its own. */
function picturePanel(context, id) {
  const picture = livePicture(context, id, () => ["overlay.jpg", { caption: false }]);
  const [layer, tools, toolbox] = [pointLayer(picture), h("div"), h("div")];
  const cancel = () => {
    layer.use(null);
    fill(toolbox);
  };
  context.feed.follow(id, context.signal, (reading) =>
    refill(tools, openLoadOf(reading)?.id ?? null, (loadId) => {
      const save = (region) => send("PATCH", `v1/loads/${loadId}`, { region }).then(cancel);
      cancel();
      return (
        context.canWrite &&
        loadId &&
        button("Draw this load's region", () => fill(toolbox, regionTool({ layer, save, cancel })))
      );
    }),
  );
  return panel("Picture", tools, picture, toolbox);
}

function unassignedPanel(context, id) {
  const [result, drawLayers] = [outcome(), layerGrid()];
  const change = (...request) =>
    result.run(async () => {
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
    const assign = (chosen) =>
      change("POST", `v1/loads/${loadId}/assignments`, { layer_ids: chosen.map((layer) => layer.id) });
    const controls = (layer) =>
      context.canWrite &&
      row(
        loadId && button("Assign", () => assign([layer])),
        button(
          "Discard",
          () => confirm("Discard this frame for good?") && change("DELETE", `v1/loads/unassigned/${layer.id}`),
        ),
      );
    return [
      context.canWrite &&
        (loadId
          ? row(button("Assign all to the open load", () => assign(layers)))
          : h("p.note", "Open a load to assign them.")),
      h(
        "div.waiting",
        drawLayers(layers, (layer) => `Frame ${layer.id}`, colours, controls),
      ),
    ];
  });
  return panel("Frames without a load", null, result, frames);
}

export const bayView = (context, id) => [
  stationHeading(context, id, false),
  h(
    "div.station",
    picturePanel(context, id),
    h("div.stack.wide-gaps", loadPanel(context, id), unassignedPanel(context, id)),
  ),
  panel(
    "Loads of this bay",
    null,
    loadList(context, () => ({ bay: id }), "No load yet."),
  ),
];
