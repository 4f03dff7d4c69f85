// Signing in, the list of jobs, and the loop that keeps the page up to date.

import { explained, get, loadSchemas, schemas } from "./api.js";
import { $, drawPager, element, updateChildren, withinList } from "./dom.js";
import { adoptDefaults } from "./form.js";
import { drawJob } from "./job.js";
import { drawPages } from "./pages.js";
import { route } from "./route.js";
import { counted, moment, nameOf, stateOf } from "./wording.js";

const JOBS_SHOWN = 10;
const REFRESH_MS = 1000;

const main = document.querySelector("main");
let jobsFrom = 0;
let round = 0;

function jobLink(job) {
  return element(
    "a",
    { href: `#${job.id}`, ariaCurrent: job.id === route().id },
    element("b", {}, nameOf(job)),
    element("span", stateOf(job)),
    element("small", {}, moment(job.created_at)),
    element("small", {}, `${counted(job.stats.read ?? 0, "page")} read`),
  );
}

async function listJobs() {
  const list = await get(`crawls?offset=${jobsFrom}&limit=${JOBS_SHOWN}`);
  const within = withinList(jobsFrom, JOBS_SHOWN, list.total);
  if (within === jobsFrom) return list;
  jobsFrom = within;
  return listJobs();
}

function drawJobs({ crawls, total }) {
  $("no-jobs").hidden = total > 0;
  updateChildren($("jobs"), crawls.map(jobLink), crawls.map((job) => job.id), route().id);
  drawPager("jobs-pager", jobsFrom, JOBS_SHOWN, total, (from) => {
    jobsFrom = from;
    refresh();
  });
}

async function chosenJob(listed) {
  const { id } = route();
  try {
    return id && (listed.find((job) => job.id === id) ?? (await get(`crawls/${id}`)));
  } catch (error) {
    if (error.status !== 404) throw error;
  }
}

function showLogin(isNeeded) {
  const wasNeeded = !$("login").hidden;
  $("login").hidden = !isNeeded;
  main.hidden = isNeeded;
  $("sign-out").hidden = isNeeded || !sessionStorage.token;
  $("login-problem").textContent = isNeeded && sessionStorage.token ? "That is not the token." : "";
  if (isNeeded) $("login").token.focus();
  else if (wasNeeded) {
    $("login").reset();
    $("new").seeds.focus();
  }
}

async function draw(isCurrent) {
  if (!schemas.seeds) await loadSchemas().then(adoptDefaults);
  const list = await listJobs();
  const job = await chosenJob(list.crawls);
  if (!isCurrent()) return;
  showLogin(false);
  drawJobs(list);
  $("job").hidden = !job;
  $("nothing").hidden = Boolean(route().id);
  $("gone").hidden = Boolean(job || !route().id);
  if (job) await Promise.all([drawJob(job), drawPages(job, isCurrent)]);
}

// A newer round makes the answers of older ones void.
async function refresh() {
  const own = ++round;
  const isCurrent = () => own === round;
  try {
    if (!document.hidden) await draw(isCurrent);
    $("trouble").textContent = "";
  } catch (error) {
    if (!isCurrent()) return;
    if (error.status === 401) return showLogin(true);
    $("trouble").textContent = explained(error);
  }
  setTimeout(() => isCurrent() && refresh(), REFRESH_MS);
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("login").token.value.trim().replace(/[^!-~]/g, "?");
  refresh();
};

$("sign-out").onclick = () => {
  delete sessionStorage.token;
  location.reload(); // so that nothing of a job stays in the document
};

$("new").addEventListener("submit", () => (jobsFrom = 0));
document.onvisibilitychange = refresh;
addEventListener("redraw", refresh);
onhashchange = () => {
  scrollTo(0, 0);
  refresh();
};
refresh();
