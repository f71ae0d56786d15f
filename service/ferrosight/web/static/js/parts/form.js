// Controls that call the service, and say what came of it.

import { ApiError } from "../api.js";
import { fill, h } from "../dom.js";
import { problem } from "./panel.js";

/** What the person typed cannot be used. */
export class Mistake extends Error {}

export const field = (label, name, attributes = {}) =>
  h("label.field", h("span", label), h("input", { name, autocomplete: "off", ...attributes }));

/** Not type=number, which reads "12,5" as 125 in some languages and changes under the mouse wheel. */
export const numberField = (label, name, attributes = {}) =>
  field(label, name, { inputmode: "decimal", size: 7, ...attributes });

/** Options are pairs of value and text. */
export const select = (label, name, options, attributes = {}, chosen = null) =>
  h(
    "label.field",
    h("span", label),
    h(
      "select",
      { name, ...attributes },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
    ),
  );

/** A decimal comma will do, unless it could be a thousands separator. An empty field is null. */
export function numberIn(text, what) {
  const typed = (text ?? "").trim().replace("−", "-");
  if (!typed) return null;
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(typed)) {
    throw new Mistake(`${what}: write ${typed} as ${typed.replace(",", "")} or as ${typed.replace(",", ".")}.`);
  }
  if (!/^-?(\d+[.,]?\d*|[.,]\d+)$/.test(typed)) throw new Mistake(`${what}: "${typed}" is not a number.`);
  return Number(typed.replace(",", "."));
}

export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

export const submit = (text, attributes = {}) => h("button.primary", attributes, text);

/** One of several, as a row of buttons. */
export function choice(label, options, chosen, onChange) {
  const buttons = options.map(([value, text]) =>
    button(
      text,
      ({ target }) => {
        buttons.forEach((each) => each.setAttribute("aria-pressed", each === target));
        onChange(value);
      },
      { "aria-pressed": String(value === chosen) },
    ),
  );
  return h("div.choice", { role: "group", "aria-label": label }, buttons);
}

/** Where jobs report. Its `run(job)` shows the text that the job returns, or why it failed; one at a time. */
export function outcome() {
  const node = h("div.outcome", { role: "status" });
  node.run = async (job) => {
    if (node.ariaBusy === "true") return;
    node.ariaBusy = "true";
    fill(node, h("p.note", "Working…"));
    try {
      const text = await job();
      fill(node, text ? h("p.done", text) : null);
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof Mistake)) throw error;
      fill(node, problem(error.message));
    } finally {
      node.ariaBusy = "false";
    }
  };
  return node;
}

/** `job` gets the values by name, and the form. What was typed stays when it fails. */
export function form(job, ...content) {
  const result = outcome();
  const onsubmit = (event) => {
    event.preventDefault();
    result.run(() => job(Object.fromEntries(new FormData(node, event.submitter)), node));
  };
  const node = h("form.stack", { onsubmit }, content, result);
  node.run = result.run;
  return node;
}

export const row = (...content) => h("div.row", content);
