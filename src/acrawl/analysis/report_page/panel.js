// All that the report knows of one URL. Its address is `#url=...`, so Back closes it.

const panel = byId("panel");

function facts(r) {
  const pairs = [
    ["Status", statusBadge(r)],
    ["Title", r.title],
    ["Leads to", r.leads_to && link(r.leads_to)],
    ["Content", [r.type, size(r.size)].filter(Boolean).join(", ")],
    ["Time", r.elapsed_ms != null && `${millis(r.elapsed_ms)} ms`],
    ["Handler", clip(handled(r), 2000)],
  ];
  return el("dl", {}, pairs.flatMap(([label, value]) => (value ? [el("dt", {}, label), el("dd", {}, value)] : [])));
}

function placeInSite(r) {
  const path = [r, ...ancestors(r)].reverse();
  const show = button("Show in the tree", () => (leavePanel("#structure"), showInTree(r)));
  return [
    el("h3", {}, "Place"),
    r.linked ? null : el("p", { className: "muted" }, "No path of links leads here from a seed."),
    el("ol", { className: "path" }, path.map((step) => el("li", {}, link(step.url)))),
    show,
  ];
}

function findingsAbout(addresses) {
  const all = checks.filter((check) => check.count).flatMap(findingsOf);
  const isAbout = (f) => addresses.includes(f.url) || addresses.includes(withoutFragment(f.url));
  return all.filter((f) => isAbout(f) || f.pages.some((page) => addresses.includes(page)));
}

function panelFindings(findings) {
  const title = (f) => [badge(f.check.severity, f.check.severity), " ", f.check.title];
  const columns = [{ label: "Check", value: (f) => f.check.title, show: title }, urlColumn("URL", "url"), textColumn("Detail", "detail")];
  const none = checks.some((check) => check.not_checked) ? "None, in what the audit saw." : "None.";
  return panelList("Findings", none, { name: "findings", rows: findings, columns, csv: findingsCsv });
}

// A finding names every page that holds its URL. The structure may name only some.
function panelInbound(url, resource, findings) {
  const isOwn = resource?.url === url;
  const named = findings.filter((f) => f.url === url && !isDuplicates(f.check)).flatMap((f) => f.pages);
  const linking = isOwn ? data("linked-from")[resource.index].map((n) => resources[n].leads_to ?? resources[n].url) : [];
  const rows = [...new Set([...named, ...linking])].map((page) => ({ page, title: resourceAt(page)?.title }));
  const unlisted = isOwn ? resource.inbound - rows.length : 0;
  const columns = [urlColumn("Page", "page"), textColumn("Title", "title")];
  return [
    ...panelList("Linked from", "No page that was read.", { name: "linked-from", rows, columns, csv: columnsCsv(["page", "title"]) }),
    unlisted > 0 && el("p", { className: "muted" }, `${number(unlisted)} more pages link here. The crawl file has every link.`),
  ];
}

function panelList(title, none, list) {
  const content = list.rows.length
    ? el("div", { className: "card flush" }, table({ ...list, keeps: false }))
    : el("p", { className: "muted" }, none);
  return [el("h3", {}, title), content];
}

function showPanel(url) {
  const resource = resourceAt(url);
  const findings = findingsAbout([url, resource?.outcome === "page" && resource.leads_to].filter(Boolean));
  const visit = el("a", { className: "button", href: url, target: "_blank", rel: "noreferrer" }, "Open ↗");
  // Anyone can put an address after `#url=`, so only the crawl's own can be opened.
  const canVisit = originOf(url) && (resource || urls.includes(url));
  panel.replaceChildren(el("div", {},
    el("header", {}, el("h2", { id: "panel-title" }, wrappable(readable(url))), canVisit ? visit : null, button("Close", () => leavePanel())),
    resource ? [facts(resource), ...placeInSite(resource)] : el("p", { className: "muted" }, "The crawl has no line for this URL."),
    panelFindings(findings),
    panelInbound(url, resource, findings)));
  if (!panel.open) panel.showModal();
  panel.scrollTop = 0;
}

function leavePanel(hash = "#") {
  attempt(() => history.pushState(place, "", hash));
  panel.close();
}

function startPanel() {
  panel.oncancel = () => leavePanel();
  panel.onclick = (event) => event.target === panel && leavePanel();
}
