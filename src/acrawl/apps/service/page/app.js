// The page is a client of the public API. Text from a site only ever becomes a text node.

const JOBS_SHOWN = 10;
const PAGES_SHOWN = 25;
const REFRESH_MS = 1000;
const LEFT_OUT = {
  offsite: "on other hosts",
  outside_path: "outside the folder",
  excluded: "excluded by a pattern",
  not_included: "not matched by a pattern",
  nofollow: "marked nofollow",
  robots: "forbidden by robots.txt",
  max_depth: "past the depth limit",
  max_pages: "past the page limit",
};

const $ = (id) => document.getElementById(id);
const view = { jobsFrom: 0, pagesFrom: 0, drawn: {}, round: 0, isReady: false };
const chosenId = () => location.hash.match(/^#([\w-]+)$/)?.[1];
const isActive = (job) => job.state === "queued" || job.state === "running";

// Wording

const number = (value) => Math.round(value).toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const words = (name) => name.replaceAll("_", " ");

function sized(bytes) {
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, s]) => bytes >= s) ?? [];
  return unit ? `${(bytes / scale).toFixed(1)} ${unit}` : `${bytes} B`;
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function nameOf(job) {
  const first = (job.seeds[0] ?? job.id).replace(/^https?:\/\/|\/$/g, "");
  return job.seed_count > 1 ? `${first} and ${number(job.seed_count - 1)} more` : first;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Redrawing what has not changed would lose the focus and the selection.
function hasChanged(part, ...data) {
  const before = view.drawn[part];
  view.drawn[part] = JSON.stringify(data);
  return view.drawn[part] !== before;
}

// The API

async function call(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  const problem = await response.json();
  throw Object.assign(new Error(problem.error), { status: response.status, field: problem.field });
}

const get = async (path) => (await call("GET", path)).json();
const explained = (error) => (error.status ? error.message : "The service does not answer.");

function linkTo(job, path, query = {}) {
  const search = new URLSearchParams(job.key ? { ...query, key: job.key } : query);
  return `crawls/${job.id}/${path}?${search}`;
}

// Drawing

function drawPager(id, from, size, total, turn) {
  const [back, label, on] = $(id).children;
  $(id).hidden = total <= size;
  label.textContent = `${number(from + 1)}–${number(Math.min(from + size, total))} of ${number(total)}`;
  back.disabled = from === 0;
  on.disabled = from + size >= total;
  back.onclick = () => turn(Math.max(0, from - size));
  on.onclick = () => turn(from + size);
}

function jobLink(job) {
  return element(
    "a",
    { href: `#${job.id}`, ariaCurrent: job.id === chosenId() },
    element("b", {}, nameOf(job)),
    element("span", { className: job.state }, job.state),
    element("small", {}, moment(job.created_at)),
    element("small", {}, counted(job.stats.pages, "page")),
  );
}

function drawJobs({ crawls, total }) {
  $("no-jobs").hidden = total > 0;
  // A link that stays is kept, so that a click or the focus on it is not lost.
  const links = crawls.map(jobLink);
  if (hasChanged("jobs", crawls.map((job) => job.id), chosenId())) $("jobs").replaceChildren(...links);
  else links.forEach((link, n) => updateCells($("jobs").children[n], link));
  drawPager("jobs-pager", view.jobsFrom, JOBS_SHOWN, total, (from) => {
    view.jobsFrom = from;
    refresh();
  });
}

function updateCells(old, made) {
  [...made.children].forEach((cell, n) => {
    old.children[n].className = cell.className;
    old.children[n].firstChild.data = cell.textContent;
  });
}

function figuresOf({ stats }) {
  const errors = Object.values(stats.errors).reduce((sum, count) => sum + count, 0);
  return Object.entries({
    Pages: number(stats.pages),
    Queued: number(stats.queued),
    Errors: number(errors),
    "Pages a second": stats.pages_per_second.toLocaleString("en"),
    Read: sized(stats.bytes),
    Time: duration(stats.seconds),
  }).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
}

function notesOf({ error, stats }) {
  const leftOut = Object.entries(stats.left_out).map(
    ([reason, count]) => `${counted(count, "URL")} ${LEFT_OUT[reason] ?? `(${words(reason)})`}`,
  );
  return [
    [error, "failed"],
    [stats.seed_problem && `No page from ${stats.seed_problem}`, "failed"],
    [leftOut.length && `Left out: ${leftOut.join(", ")}.`, "soft"],
    [stats.needs_js && `${counted(stats.needs_js, "page")} looked empty without JavaScript.`, "soft"],
    ...stats.warnings.map((warning) => [warning, "soft"]),
  ].flatMap(([text, className]) => (text ? [element("li", { className }, text)] : []));
}

function drawJob(job) {
  $("job").hidden = !job;
  $("nothing").hidden = Boolean(job);
  if (!job || !hasChanged("job", job)) return;
  const { pages, queued } = job.stats;
  $("name").textContent = nameOf(job);
  Object.assign($("state"), { className: job.state, textContent: job.state });
  $("about").textContent = `Started ${moment(job.created_at)} · ${job.id}`;
  const max = Math.max(1, Math.min(pages + queued, job.options.max_pages ?? Infinity));
  Object.assign($("progress"), { hidden: !isActive(job), max, value: pages });
  $("figures").replaceChildren(...figuresOf(job));
  $("notes").replaceChildren(...notesOf(job));
  $("report").href = linkTo(job, "report");
  $("sitemap").href = linkTo(job, "sitemap", { format: "tree" });
  $("download").href = linkTo(job, "pages", { follow: false });
  $("download").download = `crawl-${job.id}.jsonl`;
  $("cancel").hidden = !isActive(job);
  $("resume").hidden = isActive(job) || job.state === "done";
}

function pageRow(page) {
  const className = page.error ? "failed" : page.skipped ? "soft" : "done";
  return element(
    "tr",
    { onclick: () => showRecord(page) },
    element("td", { className }, page.status ?? words(page.error ?? page.skipped)),
    element(
      "td",
      {},
      element("button", {}, page.title || page.detail || "No title"),
      element("small", {}, page.url),
    ),
    element("td", {}, page.depth),
    element("td", {}, page.size === null ? "" : sized(page.size)),
    element("td", {}, page.elapsed_ms === null ? "" : `${number(page.elapsed_ms)} ms`),
  );
}

async function drawPages(job, isCurrent) {
  const total = job.stats.pages;
  if ($("latest").checked) view.pagesFrom = Math.max(0, total - PAGES_SHOWN);
  const offset = view.pagesFrom;
  drawPager("pages-pager", offset, PAGES_SHOWN, total, (from) => {
    $("latest").checked = false;
    view.pagesFrom = from;
    refresh();
  });
  const window = `${job.id}/pages?follow=false&offset=${offset}&limit=${PAGES_SHOWN}`;
  if (view.drawn.pages === window && $("pages").children.length >= Math.min(PAGES_SHOWN, total - offset)) return;
  const lines = (await (await call("GET", `crawls/${window}`)).text()).split("\n").filter(Boolean);
  if (!isCurrent()) return;
  view.drawn.pages = window;
  $("pages").replaceChildren(...lines.map((line) => pageRow(JSON.parse(line))));
}

function showRecord(page) {
  $("record-title").textContent = page.title || "No title";
  $("record-url").textContent = page.final_url;
  if (/^https?:\/\//.test(page.final_url)) $("record-url").href = page.final_url;
  else $("record-url").removeAttribute("href");
  $("record-text").textContent = page.markdown || page.text || page.detail || "No text was kept.";
  $("record-json").textContent = JSON.stringify(page, null, 2);
  $("record").showModal();
}

// The form starts from the operator's defaults and limits.
function adoptOptions(spec) {
  const { properties } = spec.paths["/crawls"].post.requestBody.content["application/json"].schema;
  for (const input of $("new").querySelectorAll("[type=number]")) {
    const { default: usual, maximum } = properties[input.name];
    if (usual !== undefined) input.placeholder = usual;
    if (maximum !== undefined) input.max = maximum;
    if (Number(input.value) > maximum) input.value = maximum;
  }
  $("new").scope.value = properties.scope.default;
  view.isReady = true;
}

function showLogin(isNeeded) {
  $("login").hidden = !isNeeded;
  document.querySelector("main").hidden = isNeeded;
  $("login-problem").textContent = isNeeded && sessionStorage.token ? "That is not the token." : "";
}

async function draw(isCurrent) {
  if (!view.isReady) adoptOptions(await get("openapi.json"));
  const list = await get(`crawls?offset=${view.jobsFrom}&limit=${JOBS_SHOWN}`);
  const id = chosenId();
  const job = id && (list.crawls.find((listed) => listed.id === id) ?? (await get(`crawls/${id}`)));
  if (!isCurrent()) return;
  showLogin(false);
  drawJobs(list);
  drawJob(job);
  if (job) await drawPages(job, isCurrent);
}

// A newer round makes the answers of older ones void.
async function refresh() {
  const round = ++view.round;
  const isCurrent = () => round === view.round;
  try {
    if (!document.hidden) await draw(isCurrent);
    $("trouble").textContent = "";
  } catch (error) {
    if (!isCurrent()) return;
    if (error.status === 401) return showLogin(true);
    if (error.status === 404) location.hash = "";
    else $("trouble").textContent = explained(error);
  }
  setTimeout(() => isCurrent() && refresh(), REFRESH_MS);
}

// Acting

function requestOf(form) {
  const request = { extract: [] };
  for (const { name, type, value, checked } of form.querySelectorAll("[name]")) {
    if (!value.trim() || (type === "checkbox" && !checked)) continue;
    if (name === "extract") request.extract.push(...value.split(" "));
    else if (type === "checkbox") request[name] = true;
    else if (type === "number") request[name] = Number(value);
    else if (type === "textarea") request[name] = value.trim().split(/\s*\n\s*/);
    else request[name] = value;
  }
  return request;
}

function showProblem(error) {
  $("new-problem").textContent = error ? explained(error) : "";
  for (const input of $("new").querySelectorAll("[name]")) {
    input.ariaInvalid = input.name === error?.field;
    if (input.name !== error?.field) continue;
    input.closest("details")?.setAttribute("open", "");
    input.focus();
  }
}

$("new").onsubmit = async (event) => {
  event.preventDefault();
  const button = $("new").querySelector("button");
  button.disabled = true;
  try {
    const job = await (await call("POST", "crawls", requestOf($("new")))).json();
    showProblem(null);
    view.jobsFrom = 0;
    location.hash = job.id;
  } catch (error) {
    showProblem(error);
  }
  button.disabled = false;
};

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("login").token.value.trim().replace(/[^!-~]/g, "?");
  refresh();
};

async function act(method, path) {
  try {
    await call(method, `crawls/${chosenId()}${path}`);
  } catch (error) {
    alert(explained(error));
    return;
  }
  if (method === "DELETE") location.hash = "";
  else refresh();
}

$("cancel").onclick = () => act("POST", "/cancel");
$("resume").onclick = () => act("POST", "/resume");
$("delete").onclick = () => confirm("Delete this crawl and its pages?") && act("DELETE", "");
$("latest").onchange = refresh;
document.onvisibilitychange = refresh;
onhashchange = () => {
  view.pagesFrom = 0;
  scrollTo(0, 0);
  refresh();
};
refresh();
