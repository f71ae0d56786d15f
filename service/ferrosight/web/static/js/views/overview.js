// A tile for each station, and what ails the service itself.

import { get } from "../api.js";
import { fill, h, link } from "../dom.js";
import { words } from "../format.js";
import { loadFigures } from "../parts/load-state.js";
import { polled, problem } from "../parts/panel.js";
import { livePicture } from "../parts/picture.js";
import { alarmBadge, following, pelletFigures, simulatedBadge, stateBadges } from "../parts/state.js";

function tile(context, { station: id, kind, simulated }) {
  const badges = h("div.badges");
  const node = h(
    "article.panel.tile",
    { "aria-label": id },
    h("header", h("h2", h("a", { href: link("stations", id) }, id)), simulatedBadge(simulated)),
    livePicture(context, id, () => ["overlay.jpg", { colour: "size", caption: false }]),
    following(context, id, (reading) => (kind === "scrap" ? loadFigures(reading.load) : pelletFigures(reading))),
    badges,
  );
  context.feed.follow(id, context.signal, (reading) => {
    fill(badges, stateBadges(reading), reading.alarms.map(alarmBadge));
    node.dataset.state = reading.alarms.length ? "alarm" : reading.quality;
  });
  return node;
}

async function faults() {
  const status = await get("v1/status");
  const own = Object.entries(status).filter(([key, text]) => key.endsWith("_fault") && text);
  return [
    ...own.map(([key, text]) => `${words(key)}: ${text}`),
    ...Object.entries(status.stations).flatMap(([id, station]) =>
      station.faults.map((text) => `Station ${id}: ${text}`),
    ),
  ];
}

export const overview = (context) => [
  h("h1.unseen", "Overview"),
  h(
    "div.tiles",
    context.feed.readings.map((reading) => tile(context, reading)),
  ),
  h(
    "div.faults",
    polled(context, 5000, faults, (texts) => texts.map(problem)),
  ),
];
