// The chosen job's pages: a table with a search, and one record in a dialog.

import { get, recordsOf } from "./api.js";
import { $, drawPager, element, hasChanged, withinList } from "./dom.js";
import { amend, redraw, route } from "./route.js";
import { counted, number, sized, words } from "./wording.js";

const PAGES_SHOWN = 25;
const TYPING_MS = 200;

// The last answer is kept while nothing that it depends on has changed.
let kept = {};
let typing;

function rowOf({ page, snippet }) {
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
      element("p", {}, snippet ?? ""),
    ),
    element("td", {}, page.depth),
    element("td", {}, page.size === null ? "" : sized(page.size)),
    element("td", {}, page.elapsed_ms === null ? "" : `${number(page.elapsed_ms)} ms`),
  );
}

async function windowOf(job, filters, offset) {
  if (Object.keys(filters).length) {
    return get(`crawls/${job.id}/search?${new URLSearchParams({ ...filters, offset, limit: PAGES_SHOWN })}`);
  }
  const pages = await recordsOf(job, offset, PAGES_SHOWN);
  return { results: pages.map((page) => ({ page })), total: job.stats.pages };
}

async function find(job, filters, from) {
  const key = JSON.stringify([job.id, job.state, job.stats.pages, filters, from]);
  if (kept.key === key && kept.results.length >= Math.min(PAGES_SHOWN, kept.total - kept.from)) return kept;
  const found = await windowOf(job, filters, from);
  const within = withinList(from, PAGES_SHOWN, found.total);
  kept = { ...(within === from ? found : await windowOf(job, filters, within)), from: within, key };
  return kept;
}

export async function drawPages(job, isCurrent) {
  const { filters, from: chosen } = route();
  const isFiltered = Object.keys(filters).length > 0;
  if (!typing && $("search").value.trim() !== (filters.q ?? "")) $("search").value = filters.q ?? "";
  $("latest").parentNode.hidden = isFiltered;
  const isLatest = $("latest").checked && !isFiltered;
  const { results, total, from } = await find(job, filters, isLatest ? Math.max(0, job.stats.pages - PAGES_SHOWN) : chosen);
  if (!isCurrent()) return;
  drawPager("pages-pager", from, PAGES_SHOWN, total, (next) => {
    $("latest").checked = false;
    amend({ from: next });
  });
  $("matches").hidden = !isFiltered;
  $("matches").firstChild.textContent = `${total ? counted(total, "page") : "No page"} of ${number(job.stats.pages)} found.`;
  const rows = results.map(({ page, snippet }) => [page.url, snippet]);
  if (hasChanged("pages", job.id, rows)) $("pages").replaceChildren(...results.map(rowOf));
}

function showRecord(page) {
  $("record-title").textContent = page.title || "No title";
  $("record-url").textContent = page.final_url;
  if (/^https?:\/\//.test(page.final_url)) $("record-url").href = page.final_url;
  else $("record-url").removeAttribute("href");
  const sections = page.sections?.map(({ markdown }) => markdown).join("\n\n");
  $("record-text").textContent = page.markdown || sections || page.text || page.detail || "No text was kept.";
  $("record-json").textContent = JSON.stringify(page, null, 2);
  $("record").showModal();
  for (const id of ["record", "record-text", "record-json"]) $(id).scrollTo(0, 0);
}

$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = undefined;
    amend({ q: $("search").value.trim() });
  }, TYPING_MS);
};
$("show-all").onclick = () => amend(Object.fromEntries(Object.keys(route().filters).map((name) => [name, ""])));
$("latest").onchange = redraw;
