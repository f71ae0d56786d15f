// A pellet station: picture, figures, sizes, trends, alarms, lab and reports.

import { get, stationPath } from "../api.js";
import { histogramChart, passingChart } from "../charts/sizes.js";
import { fill, h } from "../dom.js";
import { isSilent } from "../feed.js";
import { duration } from "../format.js";
import { choice } from "../parts/form.js";
import { COLOURINGS, outlineLegend } from "../parts/outlines.js";
import { panel, polled } from "../parts/panel.js";
import { livePicture } from "../parts/picture.js";
import { following, pelletFigures, stationHeading } from "../parts/state.js";
import { alarmButton, alarmsPanel } from "./alarms.js";
import { labPanel } from "./lab.js";
import { reportPanel } from "./report.js";
import { trendsPanel } from "./trends.js";

function picturePanel(context, id) {
  let colour = "size";
  const key = h("div", outlineLegend(colour));
  const picture = livePicture(context, id, () => ["overlay.jpg", { colour, caption: false }]);
  const onChange = (chosen) => {
    fill(key, outlineLegend((colour = chosen)));
    picture.refresh();
  };
  return panel(
    "Picture",
    choice("Outlines", COLOURINGS, colour, onChange),
    picture,
    h("div.row.apart", key, h("span.note", "Faint outlines are too hidden to count.")),
  );
}

function sizesPanel(context, id, { sieves_mm: sievesMm, on_size_mm: onSizeMm }) {
  const { feed, signal } = context;
  const [passing, histogram] = [passingChart(signal), histogramChart(signal)];
  const bars = polled(
    context,
    2000,
    () => get(stationPath(id, "/histogram")),
    (found) => {
      histogram.show({ histogram: found, sievesMm, onSizeMm });
      return histogram;
    },
  );
  const node = panel("Sizes", null, h("div.pair", passing, bars));
  feed.follow(id, signal, (reading) => {
    node.classList.toggle("stale", isSilent(reading));
    passing.show({ distribution: reading.distribution, onSizeMm });
  });
  return node;
}

function panels(context, id, settings) {
  const figures = following(context, id, (reading) => [pelletFigures(reading, true), h("p.note", reading.lab.note)]);
  const trends = trendsPanel(context, id, settings);
  return h(
    "div.station",
    picturePanel(context, id),
    h(
      "div.stack.wide-gaps",
      panel(`Last ${duration(settings.window_s)}`, null, figures),
      sizesPanel(context, id, settings),
    ),
    trends,
    labPanel(context, id, settings, trends.refresh),
    h("div.stack.wide-gaps", alarmsPanel(context, id), reportPanel(context, id)),
  );
}

export function pelletView(context, id) {
  // A restart may bring other sieves or limits, and all panels depend on them.
  const specification = async () => {
    const { sieves_mm, on_size_mm, window_s, alarms } = await get(stationPath(id, "/settings"));
    return { sieves_mm, on_size_mm, window_s, alarms };
  };
  return [
    stationHeading(context, id, false, (code) => alarmButton(id, code)),
    polled(context, 30_000, specification, (settings, inner) => panels(inner, id, settings)),
  ];
}
