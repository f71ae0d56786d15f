// The lab's sieve samples beside the camera, and the correction that they give.

import { get, now, send, stationPath } from "../api.js";
import { h } from "../dom.js";
import { amount, counted, minute, sentence, zone } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { Mistake, button, field, form, numberField, numberIn, outcome, row, select, submit } from "../parts/form.js";
import { empty, panel, polled, table } from "../parts/panel.js";

/** Null unless the sample was sieved at both ends of the band. */
export function onSizePct({ sieves_mm, passing_pct }, onSizeMm) {
  const [under, notOver] = onSizeMm.map((size) => passing_pct[sieves_mm.indexOf(size)]);
  return under === undefined || notOver === undefined ? null : notOver - under;
}

function sampleIn(values, id, sievesMm, hasPlantZone) {
  const given = sievesMm
    .map((size) => [size, numberIn(values[`sieve ${size}`], `${size} mm`)])
    .filter(([, value]) => value !== null);
  if (given.length < 2) throw new Mistake("Fill in at least two sieves.");
  const panG = numberIn(values.pan, "Pan");
  if (values.kind === "retained_g" && panG === null) throw new Mistake("Give the mass in the pan; 0 if it was empty.");
  return {
    stations: [id],
    sampled_at: hasPlantZone ? values.time : new Date(values.time).toISOString(),
    delay_s: numberIn(values.delay, "Transport time") ?? 0,
    sieves_mm: given.map(([size]) => size),
    [values.kind]: given.map(([, value]) => value),
    pan_g: panG,
  };
}

function enterSample({ status }, id, sievesMm, onStored) {
  const pan = numberField("Pan", "pan");
  const onchange = ({ target }) => (pan.hidden = pan.control.disabled = target.value !== "retained_g");
  const dialog = openDialog(
    `${id}: lab sample`,
    form(
      async (values) => {
        await send("POST", "v1/lab/samples", sampleIn(values, id, sievesMm, Boolean(status.timezone)));
        dialog.close();
        onStored("The sample is stored.");
      },
      row(
        field(`Taken at, ${zone}`, "time", {
          type: "datetime-local",
          required: true,
          value: minute(now()).replace(" ", "T"),
        }),
        numberField("Transport time from the camera, s", "delay", { value: 0 }),
        select(
          "Values are",
          "kind",
          [
            ["retained_g", "Mass on each sieve, g"],
            ["passing_pct", "Passing each sieve, %"],
          ],
          { onchange },
        ),
      ),
      row(
        [...sievesMm].reverse().map((size) => numberField(`${size} mm`, `sieve ${size}`)),
        pan,
      ),
      h(
        "p.note",
        "Leave out sieves that were not used. Write 0 for one that stayed empty. An earlier sample of the same time is replaced.",
      ),
      row(submit("Store sample")),
    ),
  );
}

function sendSheet(id, onStored) {
  const dialog = openDialog(
    `${id}: lab sheet`,
    form(
      async ({ sheet }) => {
        const stored = await send("POST", "v1/lab/sheets", sheet, { station: id });
        dialog.close();
        onStored(`Stored: ${counted(stored.length, "sample")}.`);
      },
      field("CSV or xlsx file", "sheet", { type: "file", required: true }),
      row(submit("Store samples")),
    ),
  );
}

function correctionRow({ proposal, switched_on, no_proposal_because, raw }, change) {
  if (switched_on) return row(button("Switch correction off", () => change("DELETE", "The correction is off.")));
  if (!proposal) return h("p.note", `No correction yet: ${no_proposal_because}.`);
  const [before, after] = [raw, proposal.left_out].map((errors) => amount(errors.passing_error_pct, "points"));
  return row(
    button("Switch correction on", () => change("PUT", "The correction is on.")),
    h("span.note", `It would take the error in percent passing from ${before} to ${after}.`),
  );
}

export function labPanel(context, id, { sieves_mm }, onChange) {
  const result = outcome();
  const act = (job, text) =>
    result.run(async () => {
      await job();
      samples.refresh();
      onChange();
      return text;
    });
  const onStored = (text) => act(() => {}, text);
  const remove = ({ id: number, sample }) =>
    confirm(`Delete the sample of ${minute(sample.sampled_at)}?`) &&
    act(() => send("DELETE", `v1/lab/samples/${number}`), "The sample is deleted.");
  const switchCorrection = (method, text) => act(() => send(method, stationPath(id, "/lab/correction")), text);

  const samples = polled(
    context,
    30_000,
    () => get(stationPath(id, "/lab")),
    (report) => {
      if (!report.comparisons.length)
        return empty("No samples yet. Only a sieve can show what lies under the surface.");
      const rows = report.comparisons.map((each) => [
        minute(each.sample.sampled_at),
        amount(each.lab_d50_mm, "mm", 2),
        amount(each.camera_d50_mm, "mm", 2),
        h("span.note", sentence(each.not_fitted_because ?? "")),
        context.canWrite && button("Delete", () => remove(each)),
      ]);
      return [
        h("div.short", table(["Taken", "#Lab D50", "#Camera D50", "Remark", ""], rows)),
        context.canWrite && correctionRow(report, switchCorrection),
      ];
    },
  );
  const tools =
    context.canWrite &&
    row(
      button("Enter a sample", () => enterSample(context, id, sieves_mm, onStored)),
      button("Send a sheet", () => sendSheet(id, onStored)),
    );
  return panel("Lab samples", tools, samples, result);
}
