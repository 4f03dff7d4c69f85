// The form for a new crawl.

import { explained, schemas, startJob } from "./api.js";
import { $, acting, setMessage } from "./dom.js";
import { open } from "./route.js";

// A space or a comma ends a URL only where another begins, since a URL may hold either.
const BETWEEN_SEEDS = /\s*\n\s*|[\s,;]+(?=https?:\/\/)|[,;]?\s+(?=localhost\b|[\p{L}\d-]+(?:\.[\p{L}\d-]+)+(?:[:/,;\s]|$))/iu;
const BETWEEN_PATTERNS = /[,;]\s+|[,;\s]+(?=[/*]|https?:\/\/)/;

const form = $("new");
const inputs = [...form.querySelectorAll("[name]")];
const partsOf = (input) => input.value.split(" ");

export function adoptDefaults() {
  for (const input of form.querySelectorAll("[type=number]")) {
    const { default: usual, maximum } = schemas[input.name];
    if (usual !== undefined) input.placeholder = usual;
    if (maximum !== undefined) input.max = maximum;
    if (Number(input.value) > maximum) input.value = maximum;
  }
  form.scope.value = schemas.scope.default;
}

function listOf({ name, value }) {
  const text = value.trim();
  if (name === "seeds") return text.replace(/[,;]$/gm, "").split(BETWEEN_SEEDS);
  const lines = text.split(/\s*\n\s*/);
  return lines.flatMap((line) => (/^(path-)?re:/.test(line) ? line : line.split(BETWEEN_PATTERNS))).filter(Boolean);
}

function requestOf() {
  // The operator's parts stay, unless the form has a box for one.
  const boxed = inputs.filter(({ name }) => name === "extract").flatMap(partsOf);
  const request = { extract: schemas.extract.default.filter((part) => !boxed.includes(part)) };
  for (const input of inputs) {
    const { name, type, value, checked } = input;
    if (!value.trim() || (type === "checkbox" && !checked)) continue;
    if (name === "extract") request.extract.push(...partsOf(input));
    else if (type === "checkbox") request[name] = true;
    else if (type === "number") request[name] = Number(value);
    else request[name] = type === "textarea" ? listOf(input) : value;
  }
  return request;
}

export function fillForm(job) {
  const request = { seeds: job.seeds, scope: schemas.scope.default, ...job.options };
  for (const input of inputs) {
    const values = [request[input.name] ?? []].flat();
    if (input.name === "extract") input.checked = partsOf(input).every((part) => values.includes(part));
    else if (input.type === "checkbox") input.checked = values[0] === true;
    else input.value = values.join("\n");
    if (values.length) input.closest("details")?.setAttribute("open", "");
  }
  showProblem(null);
  form.seeds.focus();
}

// The API's message, with the form's own label for the field.
export function inFormTerms(error) {
  const label = inputs.find(({ name }) => name === error.field)?.dataset.label;
  return label ? `${label}${error.message.slice(error.field.length)}.` : explained(error);
}

function showProblem(error) {
  setMessage($("new-problem"), error ? inFormTerms(error) : "");
  for (const input of inputs) {
    input.ariaInvalid = input.name === error?.field;
    if (input.name !== error?.field) continue;
    input.closest("details")?.setAttribute("open", "");
    input.focus();
  }
}

form.onsubmit = acting(async () => {
  const request = requestOf();
  if (!request.seeds) throw { field: "seeds", message: "seeds: enter the address of a site" };
  open(await startJob(request));
  showProblem(null);
}, showProblem);
