// Elements, wording, the report's data, and the reader's place.
// A site's text reaches the page only as text nodes, and its URLs only as http(s) links.

const BUILT_IN_KINDS = ["PageWebResource", "MediaWebResource", "BrokenLink"];

const byId = (id) => document.getElementById(id);
const number = (n) => (n == null ? "" : Math.round(n).toLocaleString("en"));
const millis = (ms) => (ms != null && ms < 10 ? ms.toFixed(1) : number(ms));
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
const button = (label, onclick) => el("button", { type: "button", onclick }, label);
const note = (text) => (text ? el("small", {}, clip(text)) : null);

// Keeps each result of a function of at most one argument.
function memoized(make) {
  const results = new Map();
  return (key) => (results.has(key) ? results : results.set(key, make(key))).get(key);
}

// Browsers refuse storage to some pages, and limit how often history may be written.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const data = memoized((name) => JSON.parse(byId(`data-${name}`).textContent));
const urls = data("urls");
const resources = data("structure").rows.map((row, index) => {
  const resource = { index };
  data("structure").columns.forEach((name, column) => (resource[name] = row[column]));
  resource.url = urls[resource.url];
  return resource;
});

// Resources come parents first, each followed by the `below` that are under it.
for (const resource of resources) {
  let parent = resources[resource.index - 1];
  while (parent && parent.index + parent.below < resource.index) parent = parent.parent;
  resource.parent = parent;
}

const withoutFragment = (url) => url.split("#")[0];
const resourcesByUrl = memoized(() => {
  const redirected = resources.filter((r) => r.leads_to && r.outcome !== "duplicate");
  return new Map([...redirected.map((r) => [r.leads_to, r]), ...resources.map((r) => [r.url, r])]);
});
const resourceAt = (url) => resourcesByUrl().get(url) ?? resourcesByUrl().get(withoutFragment(url));

const checks = data("checks");
const findingsOf = memoized((check) =>
  data(`check-${check.name}`).map(([url, detail, pages, texts]) => (
    { check, url: urls[url], detail, pages: pages.map((n) => urls[n]), texts }
  )));

// With one site, its own URLs are shown as paths.
const originOf = (url) => url.match(/^https?:\/\/[^/]+/)?.[0];
const origins = new Set(resources.filter((r) => !r.parent).map((r) => originOf(r.leads_to ?? r.url)));
const origin = origins.size === 1 ? [...origins][0] : null;

function readable(url) {
  const short = origin && url.startsWith(origin + "/") ? url.slice(origin.length) : url;
  // Only escaped letters are decoded, so that a URL cannot pass for another.
  return short.replace(/(%[89A-F][0-9A-F])+/g, (run) => {
    const text = attempt(() => decodeURIComponent(run)) ?? run;
    return /^[\p{L}\p{M}\p{N}]+$/u.test(text) ? text : run;
  });
}

// A long URL wraps after its slashes, where it can.
const wrappable = (text) => clip(text).split(/(?<=\/)/).flatMap((part) => [part, el("wbr")]);

// A link to what the report knows of a URL.
function link(url, text = readable(url)) {
  return el("a", { href: `#url=${encodeURIComponent(url.toWellFormed())}`, title: url }, wrappable(text));
}

function statusBadge(r) {
  const tone = { broken: "error", unverified: "warning", skipped: "", duplicate: "" }[r.outcome] ?? "good";
  return badge(r.outcome === "duplicate" ? "duplicate" : r.problem ?? r.status ?? "read", tone);
}

const handledKind = (r) => (BUILT_IN_KINDS.includes(r.kind) ? null : r.kind);
const handledData = (r) => (r.data == null ? null : JSON.stringify(r.data));
const handled = (r) => [handledKind(r), handledData(r)].filter(Boolean).join(" ") || null;
const searchText = (r) => [r.url, readable(r.url), r.title, r.status, r.problem, r.type, r.leads_to, handled(r)];

// Gives a function from a query to the rows whose texts hold all of its words.
function searcher(rows, textOf) {
  const texts = memoized(() => rows.map((row) => textOf(row).join(" ").toLowerCase()));
  return (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return [...rows];
    const all = texts();
    return rows.filter((_, i) => words.every((word) => all[i].includes(word)));
  };
}

function searchBox(value, onQuery) {
  const oninput = (event) => onQuery(event.target.value);
  return el("input", { type: "search", placeholder: "Search", ariaLabel: "Search", value, oninput });
}

// What is open, searched and sorted. The history entry holds it over a reload, Back and Forward.
const place = history.state?.made === data("made") ? history.state : { made: data("made"), parts: {} };
const placeOf = (part, defaults) => (place.parts[part] ??= defaults);
const keepPlace = () => attempt(() => history.replaceState(place, ""));
