// What people enter about a load: its delivery, weights and decision.

import { send } from "../api.js";
import { h, link } from "../dom.js";
import { amount } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { field, form, numberField, numberIn, row, select, submit } from "../parts/form.js";

const INSPECTOR_KEY = "ferrosight-inspector";
const PARTICULARS = { vehicle: "Vehicle", supplier: "Supplier", declared_grade: "Declared grade" };
const WEIGHTS = { gross_kg: "Gross", tare_kg: "Tare", net_kg: "Or net" };

const particulars = (load = {}) =>
  Object.entries(PARTICULARS).map(([key, label]) => field(label, key, { value: load[key], size: 16 }));

export function openLoad(bays) {
  const start = async (delivery) => void (location.hash = link("loads", (await send("POST", "v1/loads", delivery)).id));
  openDialog(
    "Open a load",
    form(
      start,
      row(
        select(
          "Bay",
          "bay",
          bays.map((bay) => [bay, bay]),
        ),
        field("Ticket", "ticket", { required: true, autofocus: true }),
      ),
      row(particulars()),
      row(submit("Open load")),
    ),
  );
}

export function amendLoad(load, onChange) {
  const before = { ...load, net_kg: load.gross_kg && load.tare_kg ? null : load.net_kg };
  const dialog = openDialog(
    `Load ${load.ticket}: weights and details`,
    form(
      async (values) => {
        const typed = Object.entries(values).map(([key, text]) => [
          key,
          key in WEIGHTS ? numberIn(text, WEIGHTS[key]) : text || null,
        ]);
        // Only what was edited, so that a weight which the weighbridge sent meanwhile stays.
        await send(
          "PATCH",
          `v1/loads/${load.id}`,
          Object.fromEntries(typed.filter(([key, value]) => value !== before[key])),
        );
        dialog.close();
        onChange();
      },
      row(
        Object.entries(WEIGHTS).map(([key, label], index) =>
          numberField(`${label}, kg`, key, { value: before[key], size: 9, autofocus: !index }),
        ),
      ),
      row(particulars(load)),
      row(submit("Save")),
    ),
  );
}

/** `kind` is confirm, override or reject. */
export function decide(load, kind, onChange) {
  const hasStanding = load.grade !== null || load.status === "rejected";
  const [title, action] = {
    confirm: [`Confirm ${load.grade}, deduction ${amount(load.deduction_pct, "%", 2)}`, "Confirm"],
    override: [hasStanding ? "Override the grade or deduction" : "Grade the load", "Save decision"],
    reject: ["Reject the load", "Reject"],
  }[kind];
  const dialog = openDialog(
    `Load ${load.ticket}: ${title}`,
    form(
      async ({ inspector, grade, deduction, reason }) => {
        await send("POST", `v1/loads/${load.id}/decisions`, {
          inspector,
          grade,
          reason,
          deduction_pct: numberIn(deduction, "Deduction"),
          rejected: kind === "reject",
          replaces: load.decisions.at(-1)?.number ?? 0,
        });
        sessionStorage.setItem(INSPECTOR_KEY, inspector);
        dialog.close();
        onChange();
      },
      row(
        field("Inspector", "inspector", {
          required: true,
          autofocus: true,
          value: sessionStorage.getItem(INSPECTOR_KEY),
        }),
        kind === "override" && [
          field("Grade", "grade", { required: !load.grade, list: "grades", placeholder: load.grade, size: 12 }),
          h(
            "datalist",
            { id: "grades" },
            load.grade_choices.map((value) => h("option", { value })),
          ),
          numberField("Deduction, %; empty for the rules' own", "deduction"),
        ],
      ),
      kind !== "confirm" &&
        h(
          "label.field",
          h("span", "Reason"),
          h("textarea", { name: "reason", rows: 3, maxlength: 2000, required: hasStanding || kind === "reject" }),
        ),
      h("p.note", "The proposal stays on record, with who decided and why."),
      row(submit(action)),
    ),
  );
}
