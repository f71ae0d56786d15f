// What a tried picture gave.

import { passingChart } from "../charts/sizes.js";
import { h } from "../dom.js";
import { amount, counted, fixed, words } from "../format.js";
import { hazardBadges, modelBadge, ratingFacts, sharesTable } from "../parts/load-state.js";
import { outlineLegend } from "../parts/outlines.js";
import { panel, swatch, table } from "../parts/panel.js";
import { figure, pelletFigures, qualityBadge } from "../parts/state.js";

const layout = (name, overlay, key, badges, ...content) =>
  h(
    "div.station",
    panel(name, null, h("img.overlay", { src: overlay, alt: `${name}, with what was found` }), key),
    panel("Result", h("div.badges", badges), content),
  );

export function pelletResult(trial, name, signal, { colour }) {
  const passing = passingChart(signal);
  passing.show({ distribution: trial.distribution, onSizeMm: trial.on_size_mm });
  return layout(
    name,
    trial.overlay,
    outlineLegend(colour),
    qualityBadge(trial),
    trial.detail && h("p.advice", trial.detail),
    pelletFigures(trial, true),
    passing,
    h("p.note", `One picture, at ${trial.mm_per_px} mm/px, with ${trial.model}. Not checked against a sieve.`),
  );
}

export function gradeResult(trial, name) {
  const { rating } = trial;
  return layout(
    name,
    trial.overlay,
    null,
    [hazardBadges(rating), modelBadge(rating)],
    h("div.figures", figure("Grade", rating.grade ?? "None")),
    ratingFacts(rating),
    sharesTable(rating, trial.colours),
    h("p.note", `One layer, rated by ${rating.model}.`),
  );
}

export function phaseResult({ method, warnings, colours, unit, fields, specimen, quality }, name) {
  const [symbol, field] = [unit === "um" ? "µm" : unit, fields[0]];
  const rows = Object.entries(specimen.fractions).map(([phase, { mean_pct, half_width_95_pct }]) => [
    [swatch(colours[phase]), " ", /^\d+$/.test(phase) ? `Phase ${phase}` : words(phase)],
    h("strong", amount(mean_pct, "%"), half_width_95_pct === null ? "" : ` ± ${fixed(half_width_95_pct)}`),
    counted(specimen.grains[phase]?.count ?? 0, "grain"),
    amount(specimen.grains[phase]?.[`mean_diameter_${unit}`], symbol),
  ]);
  return layout(
    fields.length > 1 ? field.image : name,
    field.overlay,
    null,
    qualityBadge({ quality }),
    warnings.map((text) => h("p.advice", text)),
    table(["Phase", "#Area", "#Grains", "#Mean diameter"], rows),
    h(
      "p.note",
      method,
      fields.length > 1
        ? ` Over ${counted(fields.length, "field")}, with 95% intervals.`
        : " One field gives no interval.",
    ),
  );
}
