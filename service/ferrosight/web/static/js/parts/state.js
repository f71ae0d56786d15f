// A station's state, in words and signs. Colour is added only to what is abnormal.

import { fill, h, link, refill } from "../dom.js";
import { isSilent } from "../feed.js";
import { NONE, amount, counted, duration, fixed, span, words } from "../format.js";

const NAMES = { on_size_low: "On-size share low", d50_drifting: "D50 drifting", over_length: "Over-length piece" };

export const nameOf = (code) => NAMES[code] ?? words(code);

/** `level` is plain, warning or alarm. */
export const badge = (level, text) => h(`span.badge.${level}`, text);

export const simulatedBadge = (isSimulated) => isSimulated && badge("simulated", "Simulated");

export const alarmBadge = (code) => badge("alarm", nameOf(code));

/** `goodText` says what is good, since it is never the material. */
export function qualityBadge({ quality, reason }, goodText = "Good picture") {
  if (quality === "good") return badge("good", goodText);
  return badge(
    quality === "bad" ? "bad" : "warning",
    words(quality) + (reason ? `: ${words(reason).toLowerCase()}` : ""),
  );
}

/** While the service is silent, CSS swaps the quality for the stale badge. */
export function stateBadges(reading) {
  const { age_s, kind, quality, reason } = reading;
  const silence = () => `Stale: ${words(reason).toLowerCase()}${age_s === null ? "" : `, ${duration(age_s)}`}`;
  return [
    h("span.badge.warning.when-stale", "Stale"),
    h(
      "span.when-live",
      isSilent(reading)
        ? badge(quality === "bad" ? "bad" : "warning", silence())
        : qualityBadge(reading, kind === "scrap" ? "Camera OK" : "Good reading"),
    ),
  ];
}

export const figure = (name, value, unit, note, level = "plain") =>
  h(
    `div.figure.${level}`,
    { role: "group", "aria-label": name },
    h("span.name", name),
    h(
      (value ?? NONE) === NONE ? "span.value.none" : "span.value",
      value ?? NONE,
      unit && h("span.unit", `\u00a0${unit}`),
    ),
    note && h("span.note", note),
  );

/** D50 and the on-size share, and with `isFull` the rest. */
export function pelletFigures({ distribution: found, alarms = [] }, isFull) {
  const noise = found?.sampling_noise_95;
  const levelBy = (alarm) => (alarms.includes(alarm) ? "alarm" : "plain");
  const main = [
    figure("D50", fixed(found?.d50_mm), "mm", noise && `95%: ${span(noise.d50_mm, "mm")}`, levelBy("d50_drifting")),
    figure(
      "On size",
      fixed(found?.on_size_pct),
      "%",
      noise && `95%: ${span(noise.on_size_pct, "%")}`,
      levelBy("on_size_low"),
    ),
  ];
  if (!isFull) return h("div.figures", main);
  const minor = [
    ["D10", "d10_mm", "mm"],
    ["D90", "d90_mm", "mm"],
    ["Undersize", "undersize_pct", "%"],
    ["Oversize", "oversize_pct", "%"],
  ];
  const classes = Object.entries(found?.class_pct ?? {}).map(([name, share]) => `${name} ${amount(share, "%")}`);
  return [
    h("div.figures", main),
    h(
      "div.figures.minor",
      minor.map(([name, key, unit]) => figure(name, fixed(found?.[key]), unit)),
    ),
    h(
      "p.note.value",
      found
        ? [`By mass, from ${counted(found.count, "pellet")}`, classes.length ? `: ${classes.join(", ")}.` : "."]
        : "\u00a0",
    ),
  ];
}

/** The title of a station's views, with its state and the tabs. */
export function stationHeading({ feed, signal }, id, isCommissioning, drawAlarm = alarmBadge) {
  const [state, alarms, detail] = [h("div.badges"), h("div.badges"), h("div")];
  feed.follow(id, signal, (reading) => {
    fill(state, stateBadges(reading));
    refill(alarms, reading.alarms, (codes) => codes.map(drawAlarm));
    refill(detail, reading.detail, (text) => text && h("p.advice", text));
  });
  const tab = (text, isCurrent, ...rest) =>
    h("a", { href: link("stations", id, ...rest), "aria-current": isCurrent && "page" }, text);
  return h(
    "div.stack",
    h(
      "div.heading",
      h("h1", id),
      simulatedBadge(feed.reading(id).simulated),
      state,
      alarms,
      h(
        "nav.tabs",
        { "aria-label": "Station" },
        tab("Live", !isCommissioning),
        tab("Commissioning", isCommissioning, "commissioning"),
      ),
    ),
    detail,
  );
}

/** An element that `draw` fills from each reading, and that is marked stale while the camera is silent. */
export function following({ feed, signal }, id, draw) {
  const node = h("div.stack");
  feed.follow(id, signal, (reading) => {
    node.classList.toggle("stale", isSilent(reading));
    refill(node, [reading.sequence, reading.time], () => draw(reading));
  });
  return node;
}
