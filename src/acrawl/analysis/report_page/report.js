// The report's sections, and what its address leads to.

const OUTCOMES = {
  page: "Pages", file: "Files", broken: "Broken", unverified: "Unverified",
  checked: "Off-host links", duplicate: "Duplicates", skipped: "Skipped",
};
const CHANGES = {
  broke: ["Broke", "error"], found: ["Not checked before", "warning"],
  fixed: ["Fixed", "good"], unknown: ["Not checked now", ""],
};
const PAGE_KEYS = ["url", "outcome", "status", "problem", "title", "leads_to", "type", "depth", "inbound", "size", "elapsed_ms", "kind", "data"];

const isDuplicates = (check) => check.name.startsWith("duplicate");
const fill = (id, make) => byId(id)?.append(...make());

function findingRows(f) {
  const pages = f.pages.length ? f.pages : [""];
  return pages.map((page, at) => [f.check.name, f.check.severity, "failed", f.url, f.detail, page, f.texts[at] ?? ""]);
}

function gapRows(check) {
  const status = check.status === "not_run" ? "not_run" : "partial";
  return check.not_checked ? [[check.name, check.severity, status, "", check.not_checked, "", ""]] : [];
}

const findingsCsv = (findings) => [data("csv-columns"), ...findings.flatMap(findingRows)];
const auditCsv = () => [data("csv-columns"), ...checks.flatMap((c) => [...gapRows(c), ...findingsOf(c).flatMap(findingRows)])];

function relatedPages({ check, url, pages, texts }) {
  const shown = pages.slice(0, pages.length > 3 ? 2 : 3);
  const rest = `and ${number(pages.length - shown.length)} more…`;
  const more = isDuplicates(check) ? el("details", {}, el("summary", {}, rest)) : link(url, rest);
  more.ontoggle = () => more.children.length === 1 && more.append(el("div", {}, pages.slice(2).map((page) => link(page))));
  const places = shown.flatMap((page, at) => [link(page), note(texts[at] && `“${texts[at]}”`)]);
  return pages.length ? el("div", {}, places, pages.length > shown.length && more) : null;
}

function findingsTable(check) {
  const rows = findingsOf(check);
  const label = isDuplicates(check) ? "Also on" : "Linked from";
  const columns = [
    urlColumn("URL", "url"),
    rows.some((f) => f.detail) && textColumn("Detail", "detail"),
    rows.some((f) => f.pages.length) && { label, largestFirst: true, value: (f) => f.pages.length, show: relatedPages },
  ].filter(Boolean);
  const textOf = (f) => [f.url, readable(f.url), f.detail, f.pages.join(" "), f.texts.join(" ")];
  return table({ name: check.name, rows, columns, textOf, csv: findingsCsv });
}

function startCheck(check) {
  const details = byId(`check-${check.name}`);
  const open = placeOf("checks", {});
  const draw = memoized(() => details.append(...findingsTable(check)));
  details.open = open[check.name] ?? false;
  if (details.open) draw();
  details.ontoggle = () => {
    if ((open[check.name] = details.open)) draw();
    keepPlace();
  };
}

function pagesTable() {
  const filters = { "All URLs": () => true };
  for (const [outcome, label] of Object.entries(OUTCOMES)) {
    if (resources.some((r) => r.outcome === outcome)) filters[label] = (r) => r.outcome === outcome;
  }
  if (resources.some((r) => r.leads_to)) filters.Redirects = (r) => r.leads_to;
  const columns = [
    { label: "URL", value: (r) => r.url, show: (r) => [link(r.url), note(r.leads_to && `→ ${readable(r.leads_to)}`)] },
    { label: "Title", value: (r) => r.title, show: (r) => [clip(r.title), note(r.outcome === "file" ? r.type : handled(r))] },
    { label: "Status", figure: true, value: (r) => r.problem ?? String(r.status), show: statusBadge },
    figureColumn("Depth", "depth"),
    figureColumn("Links in", "inbound"),
    figureColumn("Size", "size", size),
    figureColumn("ms", "elapsed_ms", millis),
  ];
  const csv = (rows) => columnsCsv(PAGE_KEYS)(rows.map((r) => ({ ...r, kind: handledKind(r), data: handledData(r) })));
  return table({ name: "pages", rows: resources, columns, filters, textOf: searchText, csv });
}

function sectionsTable() {
  const rows = data("sections");
  const slowest = rows.reduce((most, row) => Math.max(most, row.median_ms), 0) || 1;
  const bar = (row) => el("div", { className: "track" }, el("i", { style: `width:${(100 * row.median_ms) / slowest}%` }));
  const columns = [
    { label: "Section", value: (row) => row.section, show: (row) => wrappable(readable(row.section)) },
    { label: "Latency", largestFirst: true, value: (row) => row.median_ms, show: bar },
    figureColumn("Median ms", "median_ms", millis),
    figureColumn("95% within", "p95_ms", millis),
    figureColumn("Pages", "pages"),
    figureColumn("Median size", "median_bytes", size),
    figureColumn("In all", "bytes", size),
  ];
  return table({ name: "sections", rows, columns, csv: columnsCsv(Object.keys(rows[0])) });
}

function changesTable() {
  const rows = data("changes").findings;
  const titles = new Map(checks.map((check) => [check.name, check.title]));
  const filters = { "All changes": () => true };
  for (const [change, [label]] of Object.entries(CHANGES)) {
    if (rows.some((row) => row.change === change)) filters[label] = (row) => row.change === change;
  }
  const columns = [
    urlColumn("URL", "url"),
    { label: "Change", value: (row) => CHANGES[row.change][0], show: (row) => badge(...CHANGES[row.change]) },
    { label: "Check", value: (row) => titles.get(row.check) ?? row.check },
    textColumn("Detail", "detail"),
  ];
  return table({ name: "changes", rows, columns, filters, csv: columnsCsv(["change", "check", "url", "detail"]) });
}

function slowerTable(key, first) {
  const columns = [first, figureColumn("Before, ms", "before_ms", millis), figureColumn("Now, ms", "now_ms", millis)];
  return table({ name: key, rows: data("changes")[key], columns, csv: columnsCsv(["url", "before_ms", "now_ms"]) });
}

function productsTable() {
  const cents = { minimumFractionDigits: 2, maximumFractionDigits: 4 };
  const price = (p) => (p.price == null ? "" : `${p.price.toLocaleString("en", cents)} ${p.currency ?? ""}`);
  const columns = [
    { label: "Name", value: (p) => p.name, show: (p) => [p.name, note(p.sku)] },
    urlColumn("Page", "page"),
    textColumn("Read from", "source"),
    { label: "Price", figure: true, value: (p) => p.price, show: price },
  ];
  const csv = columnsCsv(["name", "sku", "price", "currency", "source", "page"]);
  return table({ name: "products", rows: data("products"), columns, csv, textOf: (p) => [p.name, p.sku, p.page, price(p)] });
}

function startTheme() {
  const { dataset } = document.documentElement;
  const chosen = attempt(() => localStorage.getItem("acrawl-theme")) ?? place.theme;
  if (chosen) dataset.theme = chosen;
  byId("theme").onclick = () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    place.theme = dataset.theme = isDark ? "light" : "dark";
    attempt(() => localStorage.setItem("acrawl-theme", dataset.theme));
    keepPlace();
  };
}

function followAddress() {
  const url = location.hash.startsWith("#url=") && attempt(() => decodeURIComponent(location.hash.slice(5)));
  if (url) showPanel(url);
  else panel.close();
  keepPlace();
}

function openCheck(hash) {
  const details = hash?.startsWith("#check-") && byId(hash.slice(1));
  if (details) details.open = true;
}

startTheme();
checks.filter((check) => check.count).forEach(startCheck);
byId("audit-csv").onclick = () => downloadCsv("findings", auditCsv());
startTree();
startPanel();
fill("page-table", pagesTable);
fill("section-table", sectionsTable);
fill("change-table", changesTable);
fill("slower-section-table", () => slowerTable("slower_sections", { label: "Section", value: (row) => readable(row.url) }));
fill("slower-page-table", () => slowerTable("slower_pages", urlColumn("URL", "url")));
fill("product-table", productsTable);
addEventListener("click", (event) => openCheck(event.target.closest("a")?.getAttribute("href")));
addEventListener("hashchange", followAddress);
openCheck(location.hash);
followAddress();
