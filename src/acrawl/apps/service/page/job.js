// The chosen job: its state, figures, settings and notes, and what can be done with it.

import { adviceFor } from "./advice.js";
import { call, linkTo, optionOf, post, recordsOf, schemas, startJob } from "./api.js";
import { $, acting, element, hasChanged, setMessage, updateChildren } from "./dom.js";
import { fillForm, inFormTerms } from "./form.js";
import { amend, open, redraw, route } from "./route.js";
import { counted, duration, isActive, moment, nameOf, number, readNothing, sized, stateOf, words } from "./wording.js";

const LEFT_OUT = {
  offsite: "on other hosts",
  outside_path: "outside the folder",
  excluded: "excluded by a pattern",
  not_included: "not matched by a pattern",
  nofollow: "marked nofollow",
  robots: "forbidden by robots.txt",
  low_yield: "like others that held nothing new",
  outage: "on a site that stopped answering",
  max_depth: "past the depth limit",
  max_pages: "past the page limit",
};
// These are shown for every job, and any other option where it was set.
const LIMITS = ["max_pages", "max_depth", "scope", "rate"];

let shown;

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

function counter(name, count, filter) {
  const { filters } = route();
  const chosen = { outcome: "", change: "", ...filter };
  const ariaPressed = Object.entries(chosen).every(([key, value]) => (filters[key] ?? "") === value);
  const onclick = () => amend(ariaPressed ? { outcome: "", change: "" } : chosen);
  const className = name === "Errors" && count ? "failed" : "";
  return element("button", { ariaPressed, onclick }, element("small", {}, name), element("b", { className }, number(count)));
}

const figure = (name, text) => element("div", {}, element("small", {}, name), element("b", {}, text));

function drawFigures(job) {
  const { stats } = job;
  const changes = Object.keys(stats.changes).sort();
  const figures = [
    counter("Pages", stats.pages, {}),
    counter("Errors", total(stats.errors), { outcome: "error" }),
    counter("Skipped", total(stats.skipped), { outcome: "skipped" }),
    ...changes.map((change) => counter(change, stats.changes[change], { change })),
    figure("Queued", number(stats.queued)),
    figure("Pages/s", number(stats.pages_per_second)),
    figure("Size", sized(stats.bytes)),
    figure("Time", duration(stats.seconds)),
  ];
  const { outcome, change } = route().filters;
  const focused = [...$("figures").children].indexOf(document.activeElement);
  updateChildren($("figures"), figures, job.id, changes, outcome, change);
  $("figures").children[focused]?.focus();
}

function settingOf(job, name) {
  const input = $("new").querySelector(`[name="${name}"]`);
  const value = optionOf(job, name);
  let text = [value].flat().map((one) => (one instanceof Object ? Object.keys(one).join(", ") : one)).join(", ");
  if (name === "scope") text = input.querySelector(`[value="${value}"]`).text.toLowerCase();
  else if (typeof value === "boolean") text = value ? "yes" : "no";
  else if (value === undefined || (name === "rate" && !value)) text = "no limit";
  else if (Number.isInteger(value)) text = number(value);
  return element("div", {}, element("dt", {}, input?.dataset.label ?? words(name)), element("dd", {}, text || "none"));
}

function notesOf(job) {
  const { error, stats } = job;
  const leftOut = Object.entries(stats.left_out).map(
    ([reason, count]) => `${counted(count, "URL")} ${LEFT_OUT[reason] ?? `(${words(reason)})`}`,
  );
  return [
    [error, "failed"],
    ...(stats.unreachable ?? []).map((origin) => [`${origin} has stopped answering. The crawl is waiting for it to come back.`, "warning"]),
    [stats.seed_problem && !readNothing(job) && `No page from ${stats.seed_problem}`, "failed"],
    ...stats.warnings.map((warning) => [warning, "warning"]),
    [stats.needs_js && `${counted(stats.needs_js, "page")} looked empty without JavaScript.`, "warning"],
    [leftOut.length && `Left out: ${leftOut.join(", ")}.`, "soft"],
  ].flatMap(([text, className]) => (text ? [element("li", { className }, text)] : []));
}

function drawLinks(job) {
  const hasText = [optionOf(job, "extract")].flat().some((part) => ["markdown", "sections"].includes(part));
  const links = {
    report: [true, "report"],
    sitemap: [true, "sitemap", { format: "tree" }],
    jsonl: [true, "pages", { follow: false }],
    csv: [true, "export", { format: "csv" }],
    markdown: [hasText, "export", { format: "markdown" }],
    chunks: [hasText, "export", { format: "chunks" }],
    changes: [hasText && job.since && job.state === "done", "changes"],
  };
  for (const [id, [isOffered, path, query]] of Object.entries(links)) {
    Object.assign($(id), { hidden: !isOffered, href: linkTo(job, path, query) });
  }
  $("jsonl").download = `crawl-${job.id}.jsonl`;
  $("report").hidden = $("sitemap").hidden = $("downloads").hidden = !job.stats.read;
}

function drawContinuation(job) {
  const [limit, most] = [optionOf(job, "max_pages"), schemas.max_pages.maximum ?? Infinity];
  const form = $("continue");
  form.hidden = !(job.state === "done" && job.stats.pages >= limit && job.stats.left_out.max_pages);
  if (form.hidden) return;
  const why = limit < most ? "" : " That is the most that this service's --max-pages allows.";
  form.querySelector("p").textContent = `It stopped at its limit of ${counted(limit, "page")}.${why}`;
  form.querySelector("div").hidden = limit >= most;
  Object.assign(form.max_pages, { min: limit + 1, max: most, value: Math.min(2 * limit, most) });
}

async function drawAdvice(job) {
  $("advice").hidden = true;
  const [page] = readNothing(job) ? await recordsOf(job, 0, 1) : [];
  if (!page || shown.id !== job.id) return;
  const { text, seed } = adviceFor(page);
  $("advice").hidden = false;
  $("advice-cause").textContent = `${page.url}: ${page.detail}`;
  setMessage($("advice-text"), text);
  Object.assign($("try"), { hidden: !seed || job.seed_count > 1, textContent: `Try ${seed}`, value: seed });
}

export async function drawJob(job) {
  shown = job;
  drawFigures(job);
  if (hasChanged("settings", job.id, job.options)) {
    const names = new Set([...LIMITS, ...Object.keys(job.options)]);
    $("settings").replaceChildren(...[...names].map((name) => settingOf(job, name)));
    $("job-problem").textContent = "";
  }
  if (!hasChanged("job", job)) return;
  const { pages, queued } = job.stats;
  $("name").textContent = nameOf(job);
  Object.assign($("state"), stateOf(job));
  $("about").textContent = `Started ${moment(job.created_at)} · ${job.id}`;
  const max = Math.max(1, Math.min(pages + queued, optionOf(job, "max_pages") ?? Infinity));
  Object.assign($("progress"), { hidden: !isActive(job), max, value: pages });
  $("notes").replaceChildren(...notesOf(job));
  $("cancel").hidden = !isActive(job);
  $("again").hidden = isActive(job);
  $("resume").hidden = isActive(job) || job.state === "done";
  drawLinks(job);
  drawContinuation(job);
  await drawAdvice(job);
}

function onJob(action) {
  return acting(
    async () => {
      await action(`crawls/${shown.id}`);
      $("job-problem").textContent = "";
      redraw();
    },
    (error) => ($("job-problem").textContent = inFormTerms(error)),
  );
}

$("cancel").onclick = onJob((job) => post(`${job}/cancel`));
$("resume").onclick = onJob((job) => post(`${job}/resume`));
$("continue").onsubmit = onJob((job) => post(`${job}/resume`, { max_pages: Number($("continue").max_pages.value) }));
$("again").onclick = onJob(async (job) => open(await post(`${job}/recrawl`)));
$("edit").onclick = () => fillForm(shown);
$("try").onclick = onJob(async () => {
  const { headers, ...options } = shown.options; // their values are not shown
  open(await startJob({ ...options, seeds: [$("try").value] }));
});
$("delete").onclick = onJob(async (job) => {
  if (!confirm("Delete this crawl and its pages?")) return;
  await call("DELETE", job);
  location.replace("#");
});
