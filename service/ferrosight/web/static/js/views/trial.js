// Drop in a picture, and get its pellets, grade or phases.

import { get, send, stationPath } from "../api.js";
import { fill, h } from "../dom.js";
import { Mistake, choice, field, form, numberField, numberIn, row, select, submit } from "../parts/form.js";
import { COLOURINGS } from "../parts/outlines.js";
import { empty, panel, polled } from "../parts/panel.js";
import { gradeResult, pelletResult, phaseResult } from "./trial-results.js";

const GREY_SPLITS = [2, 3, 4, 5, 6, 7, 8].map((count) => [`phases=${count}`, `${count} phases by grey level`]);

/** What can be tried here: each has its fields, a request and a way to show the answer. */
function tasks(readings, phaseModels) {
  const stations = (kind) =>
    readings.filter((reading) => reading.kind === kind).map(({ station }) => [station, station]);
  const pellets = {
    name: "Pellets",
    fields: () => [
      select("With the model and sieves of", "station", stations("pellets")),
      numberField("Scale of this picture, mm/px", "scale", { required: true }),
      select("Outlines", "colour", COLOURINGS),
    ],
    ask: (file, { station, scale, colour }) =>
      send("POST", stationPath(station, "/trial/pellets"), file, { mm_per_px: numberIn(scale, "Scale"), colour }),
    show: pelletResult,
  };
  const grade = {
    name: "Scrap grade",
    fields: () => [
      select("With the model and rules of", "station", stations("scrap")),
      numberField("Scale if known, mm/px", "scale"),
    ],
    ask: (file, { station, scale }) =>
      send("POST", stationPath(station, "/trial/grade"), file, { mm_per_px: numberIn(scale, "Scale") }),
    show: gradeResult,
  };
  const phases = {
    name: "Phases",
    fields: () => [
      select("Method", "method", [...phaseModels.map((name) => [`model=${name}`, `Model ${name}`]), ...GREY_SPLITS]),
      numberField("Scale if known, µm/px", "scale"),
      numberField("Data strip at the bottom, px", "strip"),
    ],
    ask(file, { method, scale, strip }) {
      const [, key, value] = method.match(/^(\w+)=(.*)$/);
      const query = {
        [key]: value,
        um_per_px: numberIn(scale, "Scale"),
        strip_px: numberIn(strip, "Data strip"),
        name: file.name,
      };
      return send("POST", "v1/phases", file, { ...query, overlay: true });
    },
    show: phaseResult,
  };
  return [stations("pellets").length && pellets, stations("scrap").length && grade, phases].filter(Boolean);
}

function bench(context, phaseModels) {
  const offered = tasks(context.feed.readings, phaseModels);
  const [fields, results] = [h("div.row"), h("div")];
  const picker = field("Drop a picture here, or choose one", "picture", {
    type: "file",
    onchange: () => node.requestSubmit(),
  });
  let task;
  let shown = new AbortController();
  context.signal.addEventListener("abort", () => shown.abort());

  function clear() {
    shown.abort();
    shown = new AbortController();
    fill(results);
  }

  function choose(chosen) {
    task = chosen;
    fill(fields, task.fields());
    clear();
    fill(results, empty("The result appears here. Nothing is stored, and no station's reading changes."));
  }

  const node = form(
    async (values) => {
      clear();
      const [{ signal }, { ask, show }, file] = [shown, task, values.picture];
      if (!file.name) throw new Mistake("Choose a picture first.");
      const answer = await ask(file, values);
      if (!signal.aborted) fill(results, show(answer, file.name, signal, values));
    },
    h("div.trial", picker, h("div.stack", fields, row(submit("Analyse")))),
  );

  picker.classList.add("drop");
  picker.addEventListener("drop", ({ dataTransfer }) => {
    if (!dataTransfer.files.length) return;
    picker.control.files = dataTransfer.files;
    node.requestSubmit();
  });
  choose(offered[0]);
  return h(
    "div.stack.wide-gaps",
    panel(
      "Picture",
      choice(
        "Task",
        offered.map((each) => [each, each.name]),
        task,
        choose,
      ),
      node,
    ),
    results,
  );
}

export const trialView = (context) => [
  h("div.heading", h("h1", "Try a picture")),
  polled(
    context,
    60_000,
    () => get("v1/phases/models"),
    (models, inner) => bench(inner, models),
  ),
];
