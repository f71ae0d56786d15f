// How loads and layers are put into words. Nothing here may call a load safe.

import { h, link } from "../dom.js";
import { NONE, amount, counted, fixed, minute, words } from "../format.js";
import { facts, swatch, table } from "./panel.js";
import { alarmBadge, badge, figure, nameOf, simulatedBadge } from "./state.js";

const STATUSES = {
  open: ["plain", "Open"],
  review: ["warning", "Needs review"],
  proposed: ["plain", "To confirm"],
  confirmed: ["good", "Confirmed"],
  rejected: ["bad", "Rejected"],
};
export const HAZARDS = {
  not_checked: "Hazards were not checked.",
  partly_checked: "Hazards were only partly checked.",
  none_seen: "No hazard seen on the surface; that does not mean safe.",
  found: "A hazard was seen. There may be more.",
};
export const UNCHECKED = {
  no_container_class: "The model has no class for sealed containers.",
  no_length_class: "The model has no class for long pieces.",
  no_scale: "With no scale, lengths were not measured.",
};

export const STATUS_OPTIONS = Object.entries(STATUSES).map(([status, [, text]]) => [status, text]);

export const isDecided = (load) => ["confirmed", "rejected"].includes(load.status);

export const statusBadge = (load) => badge(...STATUSES[load.status]);

export const modelBadge = (rated) => rated.simulated_model && badge("simulated", "Model has seen no real scrap");

export const findingBadges = (load) => [
  load.alarms.map(alarmBadge),
  load.flags.map((flag) => badge("warning", words(flag))),
];

export function gradeFigures(load) {
  const standing = isDecided(load) ? `By ${load.inspector}` : "Proposal";
  const hasGrade = Boolean(load.grade);
  return h(
    "div.figures.words",
    figure("Grade", load.grade, null, hasGrade || isDecided(load) ? standing : "None proposed"),
    figure("Deduction", fixed(load.deduction_pct, 2), "%", hasGrade && standing),
  );
}

/** A bay's present or last load. */
export function loadFigures(load) {
  if (!load) return h("div.figures", figure("Grade", NONE, null, "No load yet"), figure("Deduction", NONE, "%"));
  const what = `${load.status === "open" ? "Open" : "Last"} load ${load.ticket}, ${counted(load.layers, "layer")}.`;
  return [
    gradeFigures(load),
    h("p.note", `${what} ${HAZARDS[load.hazards]}`),
    !load.simulated && h("div.badges", modelBadge(load)),
  ];
}

export const loadsTable = (loads) =>
  table(
    ["Ticket", "Opened", "Supplier", "Grade", "#Deduction", "State"],
    loads.map((load) => [
      [h("a", { href: link("loads", load.id) }, load.ticket), h("div.note", load.bay)],
      minute(load.opened_at)
        .split(" ")
        .map((text, index) => h(index ? "div.note" : "div.unbroken", text)),
      [load.supplier ?? NONE, h("div.note", load.vehicle)],
      [h("strong", load.grade ?? NONE), load.declared_grade && h("div.note", `Declared ${load.declared_grade}`)],
      amount(load.deduction_pct, "%", 2),
      h("div.badges", statusBadge(load), findingBadges(load), simulatedBadge(load.simulated)),
    ]),
  );

/** Of a load or a layer, largest first. */
export function sharesTable({ area_pct: area, mass_pct: mass }, colours) {
  const names = Object.keys(area ?? {})
    .filter((name) => area[name] >= 0.05)
    .sort((a, b) => area[b] - area[a]);
  return (
    names.length > 0 &&
    table(
      ["Class", "#Area", ...(mass ? ["#Mass"] : [])],
      names.map((name) => [
        [colours[name] && swatch(colours[name]), " ", words(name)],
        amount(area[name], "%"),
        ...(mass ? [amount(mass[name], "%")] : []),
      ]),
    )
  );
}

export const hazardBadges = (rating) => [...new Set(rating.hazards.map((sighting) => sighting.kind))].map(alarmBadge);

export const sightingText = ({ kind, length_mm }) =>
  nameOf(kind) + (length_mm === null ? "" : `, ${amount(length_mm, "mm", 0)} visible`);

export const ratingFacts = (rating) => [
  rating.detail && h("p.advice", rating.detail),
  facts([
    rating.likeliest && ["Likeliest grade", `${rating.likeliest}, ${amount(100 * rating.confidence, "%", 0)} sure`],
    rating.cargo_pct !== null && ["Covered by cargo", amount(rating.cargo_pct, "%")],
    ...rating.hazards.map((sighting) => ["Hazard", sightingText(sighting)]),
  ]),
  h("p.note", HAZARDS[rating.hazard_check]),
];
