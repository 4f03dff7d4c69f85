"use strict";
// A site's text reaches the page only as text nodes, and its URLs only as http(s) links.

const TABLE_ROWS = 20;
const TREE_ROWS = 100;
const OUTCOMES = {
  page: "Pages", file: "Files", broken: "Broken", unverified: "Unverified",
  checked: "Off-host links", duplicate: "Duplicates", skipped: "Skipped",
};
const BUILT_IN_KINDS = ["PageWebResource", "MediaWebResource", "BrokenLink"];

const byId = (id) => document.getElementById(id);
const data = (name) => JSON.parse(byId(`data-${name}`).textContent);
const number = (n) => (n == null ? "" : Math.round(n).toLocaleString("en"));
const clip = (text, width = 200) => (text?.length > width ? text.slice(0, width) + "…" : text);

function size(bytes) {
  if (bytes == null) return "";
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, s]) => bytes >= s) ?? [];
  return unit ? `${(bytes / scale).toFixed(1)} ${unit}` : `${bytes} B`;
}

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const badge = (text, tone = "") => el("span", { className: `badge ${tone}` }, clip(String(text), 60));

const urls = data("urls");
const { columns, rows } = data("structure");
const resources = rows.map((row) => {
  const resource = {};
  columns.forEach((name, index) => (resource[name] = row[index]));
  resource.url = urls[resource.url];
  return resource;
});

// With one site, its own URLs are shown as paths.
const roots = resources.filter((resource) => resource.depth === 0);
const origins = new Set(roots.map((r) => (r.leads_to ?? r.url).match(/^https?:\/\/[^/]+/)?.[0]));
const origin = origins.size === 1 ? [...origins][0] : null;

function readable(url) {
  const short = origin && url.startsWith(origin + "/") ? url.slice(origin.length) : url;
  // Only escaped letters are decoded, so that a URL cannot pass for another.
  return short.replace(/(%[89A-F][0-9A-F])+/g, (run) => {
    try {
      const text = decodeURIComponent(run);
      return /^[\p{L}\p{M}\p{N}]+$/u.test(text) ? text : run;
    } catch {
      return run;
    }
  });
}

function link(url, text = readable(url)) {
  const isWeb = /^https?:\/\//.test(url);
  return isWeb ? el("a", { href: url, title: url }, clip(text)) : el("span", {}, clip(text));
}

// A searchable, sortable table that holds only one page of rows at a time.
// A column is {label, value, show?, figure?}; `filters` maps a label to a test of a row.
function table(parent, all, fields, textOf, filters = {}) {
  let shown = all, start = 0, sorted = null, sign = 1, texts;
  const search = el("input", { type: "search", placeholder: "Search", ariaLabel: "Search", oninput: select });
  const labels = Object.keys(filters);
  const filter = el("select", { ariaLabel: "Show", onchange: select }, labels.map((l) => el("option", {}, l)));
  const count = el("output");
  const turn = (step, label) => el("button", { onclick: () => draw(start + step * TABLE_ROWS) }, label);
  const [back, next] = [turn(-1, "Previous"), turn(1, "Next")];
  const cell = (tag, field, child) => el(tag, { className: field.figure ? "figure" : "" }, child);
  const heads = fields.map((f) => cell("th", f, el("button", { onclick: () => sortBy(f) }, f.label)));
  const body = el("tbody");

  function sortBy(field) {
    sign = field === sorted ? -sign : field.figure ? -1 : 1;
    sorted = field;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[fields.indexOf(field)].ariaSort = sign > 0 ? "ascending" : "descending";
    select();
  }

  function compare(a, b) {
    const [x, y] = [sorted.value(a), sorted.value(b)];
    return (x == null) - (y == null) || sign * ((x > y) - (x < y));
  }

  function select() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) texts ??= all.map((row) => textOf(row).join(" ").toLowerCase());
    const passes = filters[labels[filter.selectedIndex]] ?? (() => true);
    shown = all.filter((row, i) => passes(row) && words.every((word) => texts[i].includes(word)));
    if (sorted) shown.sort(compare);
    draw(0);
  }

  function draw(from) {
    start = from;
    const page = shown.slice(start, start + TABLE_ROWS);
    const line = (row) => el("tr", {}, fields.map((f) => cell("td", f, (f.show ?? f.value)(row))));
    body.replaceChildren(...page.map(line));
    const range = `${number(start + 1)}–${number(start + page.length)} of ${number(shown.length)}`;
    count.value = shown.length ? range : "Nothing matches";
    back.disabled = start === 0;
    next.disabled = start + TABLE_ROWS >= shown.length;
  }

  parent.append(
    el("div", { className: "tools" }, search, labels.length > 2 && filter, count, all.length > TABLE_ROWS && [back, next]),
    el("div", { className: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)),
  );
  draw(0);
}

function onFirstOpen(details, fill) {
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function relatedPages({ pages, total }) {
  const links = (numbers) => numbers.map((n) => link(urls[n]));
  if (total <= 3) return el("div", {}, links(pages));
  const more = el("details", {}, el("summary", {}, `and ${number(total - 2)} more…`));
  const unnamed = total > pages.length && el("small", {}, `${number(total - pages.length)} are not listed`);
  onFirstOpen(more, () => more.append(el("div", {}, links(pages.slice(2)), unnamed)));
  return el("div", {}, links(pages.slice(0, 2)), more);
}

function findingsTable(details) {
  const name = details.dataset.check;
  const findings = data(name).map(([url, detail, total, pages]) => ({ url: urls[url], detail, total, pages }));
  const fields = [{ label: "URL", value: (f) => f.url, show: (f) => link(f.url) }];
  if (findings.some((f) => f.detail)) fields.push({ label: "Detail", value: (f) => f.detail });
  if (findings.some((f) => f.total)) {
    const label = name.startsWith("duplicate") ? "Also on" : "Linked from";
    fields.push({ label, value: (f) => -f.total, show: relatedPages });
  }
  table(details, findings, fields, (f) => [f.url, readable(f.url), f.detail, ...f.pages.map((n) => urls[n])]);
}

function statusBadge(r) {
  const tone = { broken: "error", unverified: "warning", skipped: "", duplicate: "" }[r.outcome] ?? "good";
  return badge(r.outcome === "duplicate" ? "duplicate" : r.problem ?? r.status ?? "read", tone);
}

const handledKind = (r) => (BUILT_IN_KINDS.includes(r.kind) ? null : r.kind);
const handledData = (r) => (r.data == null ? null : JSON.stringify(r.data));

function pagesTable() {
  const filters = { "All URLs": () => true };
  for (const [outcome, label] of Object.entries(OUTCOMES)) {
    if (resources.some((r) => r.outcome === outcome)) filters[label] = (r) => r.outcome === outcome;
  }
  if (resources.some((r) => r.leads_to)) filters.Redirects = (r) => r.leads_to;
  const figure = (label, key, show = number) => ({ label, figure: true, value: (r) => r[key], show: (r) => show(r[key]) });
  const note = (text) => text && el("small", {}, clip(text));
  const handled = (r) => [handledKind(r), handledData(r)].filter(Boolean).join(" ") || null;
  const fields = [
    { label: "URL", value: (r) => r.url, show: (r) => [link(r.url), note(r.leads_to && `→ ${readable(r.leads_to)}`)] },
    { label: "Title", value: (r) => r.title, show: (r) => [clip(r.title), note(r.outcome === "file" ? r.type : handled(r))] },
    { label: "Status", figure: true, value: (r) => r.problem ?? String(r.status), show: statusBadge },
    figure("Depth", "depth"),
    figure("Links in", "inbound"),
    figure("Size", "size", size),
    figure("ms", "elapsed_ms"),
  ];
  const textOf = (r) => [r.url, readable(r.url), r.title, r.status, r.problem, r.type, r.leads_to, handled(r)];
  table(byId("page-table"), resources, fields, textOf, filters);
}

function treeRow(tag, r) {
  const muted = (text) => text && el("span", { className: "muted" }, clip(text));
  return el(tag, { className: "row" },
    link(r.url, r.depth ? readable(r.url) : r.url),
    muted(r.leads_to && `→ ${readable(r.leads_to)}`),
    r.title && el("span", {}, clip(r.title)),
    r.outcome === "file" ? badge([r.type ?? "file", size(r.size)].filter(Boolean).join(", ")) : r.outcome !== "page" && statusBadge(r),
    handledKind(r) && badge(r.kind, "notice"),
    muted(handledData(r)),
    !r.linked && badge("not linked", "warning"),
    r.below > 0 && el("small", {}, `${number(r.below)} below`));
}

// Resources come parents first, so the next sibling is `below + 1` further on.
function drawBranch(parent, index, end) {
  for (let drawn = 0; index < end && drawn < TREE_ROWS; drawn++) {
    parent.append(treeItem(index));
    index += resources[index].below + 1;
  }
  if (index >= end) return;
  const more = el("button", {}, `Show more (${number(end - index)} URLs left)`);
  more.onclick = () => (more.remove(), drawBranch(parent, index, end));
  parent.append(more);
}

function treeItem(index) {
  const r = resources[index];
  if (!r.below) return treeRow("div", r);
  const branch = el("div", { className: "branch" });
  const details = el("details", { open: index === 0 && roots.length === 1 }, treeRow("summary", r), branch);
  return onFirstOpen(details, () => drawBranch(branch, index + 1, index + 1 + r.below));
}

function productsTable(parent) {
  const cents = { minimumFractionDigits: 2, maximumFractionDigits: 4 };
  const price = (p) => (p.price == null ? "" : `${p.price.toLocaleString("en", cents)} ${p.currency ?? ""}`);
  const fields = [
    { label: "Name", value: (p) => p.name },
    { label: "Page", value: (p) => p.page, show: (p) => link(p.page) },
    { label: "Read from", value: (p) => p.source },
    { label: "Price", figure: true, value: (p) => p.price, show: price },
  ];
  table(parent, data("products"), fields, (p) => [p.name, p.page, price(p)]);
}

byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};
for (const details of document.querySelectorAll(".check")) onFirstOpen(details, () => findingsTable(details));
drawBranch(byId("tree"), 0, resources.length);
pagesTable();
if (byId("product-table")) productsTable(byId("product-table"));
