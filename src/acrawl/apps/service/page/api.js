// The page is a client of the public API.

export async function call(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  const problem = await response.json();
  throw Object.assign(new Error(problem.error), { status: response.status, field: problem.field });
}

export const get = async (path) => (await call("GET", path)).json();
export const post = async (path, body) => (await call("POST", path, body)).json();
export const startJob = (request) => post("crawls?check_seeds=true", request);
export const explained = (error) => (error.status ? error.message : "The service does not answer.");

export async function recordsOf(job, offset, limit) {
  const response = await call("GET", `crawls/${job.id}/pages?follow=false&offset=${offset}&limit=${limit}`);
  return (await response.text()).split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

export function linkTo(job, path, query = {}) {
  const search = new URLSearchParams(job.key ? { ...query, key: job.key } : query);
  return `crawls/${job.id}/${path}?${search}`;
}

// The schema of each option that a request may set, with the operator's default and limit.
export const schemas = {};

export async function loadSchemas() {
  const { paths } = await get("openapi.json");
  Object.assign(schemas, paths["/crawls"].post.requestBody.content["application/json"].schema.properties);
}

export const optionOf = (job, name) => job.options[name] ?? schemas[name]?.default;
