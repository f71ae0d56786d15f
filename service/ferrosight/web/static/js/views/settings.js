// Scale, region and model: their values, who set them, and the record of changes.

import { h } from "../dom.js";
import { amount, counted, stamp, words } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { Mistake, button, field, form, numberField, numberIn, outcome, row, submit } from "../parts/form.js";
import { empty, table } from "../parts/panel.js";
import { badge } from "../parts/state.js";

const UNSET = { scale: "None", region: "The whole picture", model: "None" };

function describe(key, value) {
  if (value?.mm_per_px)
    return amount(value.mm_per_px, "mm/px", 4) + (value.size_px ? ` at ${value.size_px.join("×")}\u00a0px` : "");
  if (key === "region" && value) return counted(value.length, "corner");
  return value?.name ?? (typeof value === "string" ? value : null);
}

function origin({ set_by, time }) {
  if (set_by === "file") return badge("plain", "Locked: set in the configuration file");
  return badge("plain", set_by === "api" ? `Set on this page or by API, ${stamp(time)}` : "Default");
}

function ask(title, input, save) {
  const dialog = openDialog(
    title,
    form(
      async (values) => {
        await save(values);
        dialog.close();
      },
      input,
      row(submit("Save")),
    ),
  );
}

async function calibrationIn(file) {
  try {
    return JSON.parse(await file.slice(0, 1e6).text());
  } catch {
    throw new Mistake(`${file.name} is not a file from "ferrosight calibrate".`);
  }
}

function controls(key, { change, pickScale, drawRegion }) {
  const file = (label) => field(label, "file", { type: "file", required: true });
  return {
    scale: () => [
      button("Click two points", pickScale),
      button("Type it", () =>
        ask(
          "Scale",
          numberField("Scale at the bed's surface, mm/px", "scale", { required: true, autofocus: true }),
          ({ scale }) => change("PUT", "scale", { mm_per_px: numberIn(scale, "Scale") }),
        ),
      ),
      button("Load a calibration", () =>
        ask("Calibration", file('File from "ferrosight calibrate"'), async (values) =>
          change("PUT", "calibration", await calibrationIn(values.file)),
        ),
      ),
    ],
    region: () => button("Draw the region", drawRegion),
    model: () =>
      button("Load a model", () =>
        ask("Model", file('ONNX file from "ferrosight train"'), (values) =>
          change("PUT", "model", values.file, { name: values.file.name }),
        ),
      ),
  }[key]();
}

/** Without `actions` there are no controls. */
export const settingRows = (settings, actions) =>
  Object.keys(UNSET).map((key) => {
    const [setting, result] = [settings[key], outcome()];
    const reset = () =>
      confirm(`Put the ${key} back to its default?`) && result.run(() => actions.change("DELETE", key));
    return h(
      "div.setting",
      { role: "group", "aria-label": words(key) },
      h("div.row.apart", h("h3", words(key)), origin(setting)),
      h("p.large", describe(key, setting.value) ?? UNSET[key]),
      setting.value?.trained_on && h("p.note", `Trained on: ${setting.value.trained_on}`),
      actions && !setting.locked && row(controls(key, actions), setting.set_by === "api" && button("Reset", reset)),
      result,
    );
  });

export function changesTable(changes) {
  if (!changes.length) return empty("Nothing has been changed yet.");
  const rows = changes.map(({ time, key, value }) => [
    stamp(time),
    key === "resolution" ? "Scale tied to a resolution, by the service" : words(key.replace(":", " of ")),
    value === null ? "Reset" : (describe(key.split(":")[0], value) ?? "Changed"),
  ]);
  return h("div.short", table(["Time", "Setting", "New value"], rows));
}
