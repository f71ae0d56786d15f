// Set up a camera: the picture with its tools, the signs of a good picture, the settings and their record.

import { get, send, stationPath } from "../api.js";
import { fill, h } from "../dom.js";
import { isSilent } from "../feed.js";
import { NONE, words } from "../format.js";
import { button, choice, outcome, row } from "../parts/form.js";
import { empty, panel, polled } from "../parts/panel.js";
import { livePicture } from "../parts/picture.js";
import { pointLayer } from "../parts/points.js";
import { badge, figure, following, stationHeading } from "../parts/state.js";
import { changesTable, settingRows } from "./settings.js";
import { regionTool, scaleTool } from "./tools.js";

const STATES = { ok: ["good", "OK"], poor: ["warning", "Poor"], unknown: ["plain", "Unknown"] };

function signRow({ name, value, unit, low, high, state, advice }) {
  const wanted = [low !== null && `at least ${low}`, high !== null && `at most ${high}`].filter(Boolean).join(", ");
  const text = value === null ? NONE : String(Number(value.toPrecision(3)));
  return h(
    "div.sign",
    figure(words(name), text, unit, wanted && `Wanted: ${wanted}`),
    h(
      "div.stack",
      h("div.badges", h("span.badge.warning.when-stale", "Stale"), h("span.when-live", badge(...STATES[state]))),
      h("p", advice),
    ),
  );
}

function signsPanel(context, id, camera) {
  const signs = polled(
    context,
    1000,
    async () => (await get(stationPath(id, "/commissioning"), { camera }, 4000)).signs,
    (all) => (all.length ? all.map(signRow) : empty("No picture has come yet.")),
  );
  const node = panel("Picture quality", null, signs);
  context.feed.follow(id, context.signal, (reading) => node.classList.toggle("stale", isSilent(reading)));
  return node;
}

function cameraPanels(context, id, camera) {
  let hasOutlines = false;
  const picture = livePicture(context, id, () =>
    hasOutlines ? ["overlay.jpg", { camera, colour: "size", caption: false }] : ["frame.jpg", { camera }],
  );
  const [layer, toolbox, result] = [pointLayer(picture), h("div"), outcome()];

  function endTool() {
    layer.use(null);
    fill(toolbox);
  }

  async function change(method, key, body, query) {
    await send(method, stationPath(id, `/settings/${key}`), body, { camera, ...query });
    endTool();
    [settings, changes].forEach((part) => part.refresh());
    result.run(() => (method === "PUT" ? `The ${key} is saved.` : `The ${key} is back at its default.`));
  }

  const begin = (tool, save) => () =>
    fill(toolbox, tool({ layer, save, cancel: endTool })).scrollIntoView({ block: "nearest" });
  const actions = context.canWrite && {
    change,
    pickScale: begin(scaleTool, (points_px, length_mm) => change("PUT", "scale", { points_px, length_mm })),
    drawRegion: begin(regionTool, (corners_px) => change("PUT", "region", { corners_px })),
  };
  const settings = polled(
    context,
    3000,
    () => get(stationPath(id, "/settings"), { camera }),
    (found) => {
      layer.showRegion(found.region.value);
      return settingRows(found, actions);
    },
  );
  const changes = polled(context, 10_000, () => get(stationPath(id, "/settings/history")), changesTable);
  const shown =
    context.feed.reading(id).kind === "pellets" &&
    choice(
      "Picture",
      [
        [false, "Plain"],
        [true, "With outlines"],
      ],
      false,
      (chosen) => {
        hasOutlines = chosen;
        picture.refresh();
      },
    );
  const acceptView = () =>
    result.run(async () => {
      await send("DELETE", stationPath(id, "/scenery"));
      return "The view is accepted.";
    });
  const knock = following(
    context,
    id,
    ({ reason }) =>
      reason === "camera_moved" && context.canWrite && row(button("The scale and region still hold", acceptView)),
  );

  return h(
    "div.station",
    panel("Picture", shown, picture, toolbox, knock),
    h("div.stack.wide-gaps", signsPanel(context, id, camera), panel("Settings", null, settings, result)),
    h("div.across", panel("Changes", null, changes)),
  );
}

export function commissioningView(context, id) {
  let camera = null;
  const load = async () => {
    const { cameras } = await get(stationPath(id, "/settings"));
    return { cameras, chosen: cameras.includes(camera) ? camera : cameras[0] };
  };
  const content = polled(context, 30_000, load, ({ cameras, chosen }, inner) => [
    cameras.length > 1 &&
      choice(
        "Camera",
        cameras.map((name) => [name, name]),
        chosen,
        (name) => {
          camera = name;
          content.refresh();
        },
      ),
    cameraPanels(inner, id, chosen),
  ]);
  return [stationHeading(context, id, true), content];
}
