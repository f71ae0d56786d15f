// Download a shift's or a day's report.

import { download, stationPath } from "../api.js";
import { button, field, form, row, select } from "../parts/form.js";
import { panel } from "../parts/panel.js";

export function reportPanel({ status }, id) {
  const shifts = Object.entries(status.shifts).map(([name, start]) => [name, `${name}, from ${start.slice(0, 5)}`]);
  async function save({ date, shift, format }) {
    const name = [id, date || "today", shift].filter(Boolean).join("-");
    await download(`${name}.${format}`, stationPath(id, `/report.${format}`), { date, shift });
  }
  const saveAs = (text, value) => button(text, null, { type: "submit", name: "format", value });
  return panel(
    "Shift report",
    null,
    form(
      save,
      row(
        field("Day, if not today", "date", { type: "date" }),
        select("Shift", "shift", [["", "All"], ...shifts]),
        saveAs("Download report", "html"),
        saveAs("CSV", "csv"),
      ),
    ),
  );
}
