// The API reference, drawn from the service's own OpenAPI document.

import { get, ignoreApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { field } from "./parts/form.js";
import { panel, problem, table } from "./parts/panel.js";
import { offerTheme } from "./theme.js";

const LIMITS = {
  minimum: "≥",
  exclusiveMinimum: ">",
  maximum: "≤",
  exclusiveMaximum: "<",
  minItems: "items ≥",
  maxItems: "items ≤",
  minLength: "length ≥",
  maxLength: "length ≤",
};

const joined = (parts, between) => parts.flatMap((part, index) => (index ? [between, part] : [part]));

/** Descriptions mark code with backticks. */
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

function typeOf(schema = {}) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return h("a", { href: `#${name}` }, name);
  }
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return joined(options.map(typeOf), " or ");
  const values = schema.enum ?? ("const" in schema ? [schema.const] : null);
  if (values)
    return joined(
      values.map((value) => h("code", JSON.stringify(value))),
      ", ",
    );
  if (schema.prefixItems) return ["[", joined(schema.prefixItems.map(typeOf), ", "), "]"];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (typeof schema.additionalProperties === "object") return ["names to ", typeOf(schema.additionalProperties)];
  const limits = Object.entries(LIMITS)
    .filter(([key]) => key in schema)
    .map(([key, sign]) => `${sign} ${schema[key]}`);
  return (schema.format ?? schema.type ?? "any") + (limits.length ? ` (${limits.join(", ")})` : "");
}

const fieldRow = (name, schema, isRequired, description, place) => [
  [h("code", name), h("div.note", [place, isRequired && "required"].filter(Boolean).join(", "))],
  typeOf(schema),
  [
    prose(description),
    (schema.default ?? null) !== null && h("div.note", `Default: ${JSON.stringify(schema.default)}`),
  ],
];

const contentOf = (content = {}) =>
  Object.entries(content).map(([mediaType, { schema }]) =>
    h("div", mediaType === "application/json" ? typeOf(schema) : mediaType),
  );

function example(method, path, { requestBody }) {
  const isJson = requestBody?.content["application/json"];
  const body = requestBody && (isJson ? "--json @body.json" : "--data-binary @FILE");
  return [
    "curl",
    method !== "get" && `-X ${method.toUpperCase()}`,
    '-H "Authorization: Bearer $TOKEN"',
    body,
    `'${new URL(".", location.href)}${path.slice(1)}'`,
  ]
    .filter(Boolean)
    .join(" ");
}

function operation({ method, path, details }) {
  const { summary, description, parameters, requestBody, responses } = details;
  return h(
    "details",
    h(
      "summary",
      h("span.method", method.toUpperCase()),
      h("code", path),
      h("span.note", sentence(summary.toLowerCase())),
    ),
    h(
      "div.stack",
      description && h("p", prose(description)),
      parameters &&
        table(
          ["Parameter", "Type", "Meaning"],
          parameters.map((each) => fieldRow(each.name, each.schema, each.required, each.description, each.in)),
        ),
      requestBody && h("div.row", h("strong", "Body"), contentOf(requestBody.content)),
      table(
        ["Status", "Answer", "Meaning"],
        Object.entries(responses).map(([status, each]) => [status, contentOf(each.content), each.description]),
      ),
      h("pre", example(method, path, details)),
    ),
  );
}

const shape = ([name, schema]) =>
  h(
    "details",
    { id: name },
    h("summary", h("code", name)),
    h(
      "div.stack",
      schema.description && h("p", prose(schema.description)),
      schema.properties
        ? table(
            ["Field", "Type", "Meaning"],
            Object.entries(schema.properties).map(([key, each]) =>
              fieldRow(key, each, schema.required?.includes(key), each.description),
            ),
          )
        : h("p", typeOf(schema)),
    ),
  );

function filter({ target }) {
  const wanted = target.value.trim().toLowerCase();
  for (const entry of document.querySelectorAll("details"))
    entry.hidden = !entry.textContent.toLowerCase().includes(wanted);
}

function reveal() {
  const entry = document.getElementById(location.hash.slice(1));
  if (entry) Object.assign(entry, { hidden: false, open: true }).scrollIntoView();
}

function draw({ info, paths, components }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, details]) => ({ method, path, details })),
  );
  const byTag = Map.groupBy(operations, ({ details }) => details.tags?.[0] ?? "other");
  return [
    h(
      "div.heading",
      h("h1", "API reference"),
      h("span.note", `Version ${info.version}`),
      h("a", { href: "openapi.json" }, "openapi.json"),
    ),
    h("p", info.summary, " ", prose(info.description)),
    field("Search", "search", { type: "search", oninput: filter }),
    [...byTag].map(([tag, members]) => panel(sentence(tag), null, h("div", members.map(operation)))),
    panel("Shapes", null, h("div", Object.entries(components.schemas).map(shape))),
  ];
}

const main = document.querySelector("main");
offerTheme(document.getElementById("theme"));
addEventListener("hashchange", reveal);
try {
  fill(main, draw(await get("openapi.json")));
  reveal();
} catch (error) {
  ignoreApiError(error);
  fill(main, problem(error.message));
}
