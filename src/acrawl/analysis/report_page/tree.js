// The site as a tree, by links or by folders. Only open branches are drawn, a window at a time.

const TREE_ROWS = 100;
const TREE_MATCHES = 200;

const treeView = placeOf("tree", { by: "links", query: "", open: {}, windows: {}, marked: null });
const searchResources = searcher(resources, searchText);
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

// A node is {key, label, resource?, parent?, children, below}. `nodes` has one for each resource.
function addNode(parent, key, label, resource) {
  const node = { key, label, resource, parent, children: [], below: 0 };
  parent?.children.push(node);
  return node;
}

function* ancestors(node) {
  for (let above = node.parent; above; above = above.parent) yield above;
}

function linkTree() {
  const root = addNode(null, "links", "");
  const nodes = [];
  for (const r of resources) {
    const node = addNode(nodes[r.parent?.index] ?? root, `links ${r.url}`, r.parent ? null : r.url, r);
    nodes.push(Object.assign(node, { below: r.below }));
  }
  return { root, nodes };
}

function folderTree() {
  const root = addNode(null, "folders", "");
  const folders = new Map();
  const nodes = resources.map((r) => {
    const top = originOf(r.url);
    const names = top ? [`${top}/`, ...r.url.slice(top.length + 1).split("?")[0].match(/[^/]*\//g) ?? []] : [];
    let [parent, path] = [root, ""];
    for (const name of names) {
      path += name;
      if (!folders.has(path)) folders.set(path, addNode(parent, `folders ${path}`, parent === root ? name : readable(name)));
      parent = folders.get(path);
      parent.below += path !== r.url;
    }
    if (path === r.url && path) return Object.assign(parent, { resource: r });
    return addNode(parent, `file ${r.url}`, readable(r.url.slice(path.length)), r);
  });
  return { root, nodes };
}

const treeBy = memoized((by) => (by === "links" ? linkTree() : folderTree()));
const sortedChildren = memoized((node) =>
  node.children.toSorted((a, b) => !a.below - !b.below || inOrder(a.label ?? a.resource.url, b.label ?? b.resource.url)));

function treeRow(tag, node) {
  const r = node.resource;
  const muted = (text) => text && el("span", { className: "muted" }, clip(text));
  const row = el(tag, { className: "row" },
    r ? link(r.url, node.label ?? readable(r.url)) : el("strong", {}, clip(node.label)),
    r && [
      muted(r.leads_to && `→ ${readable(r.leads_to)}`),
      r.title && el("span", {}, clip(r.title)),
      r.outcome === "file" ? badge([r.type ?? "file", size(r.size)].filter(Boolean).join(", ")) : r.outcome !== "page" && statusBadge(r),
      handledKind(r) && badge(r.kind, "notice"),
      muted(handledData(r)),
      !r.linked && badge("not linked", "warning"),
    ],
    node.below > 0 && el("small", {}, `${number(node.below)} below`));
  row.classList.toggle("marked", r?.url === treeView.marked);
  return row;
}

// During a search, `only` holds the matches and what is above them, and all of it is open.
function treeItem(node, only) {
  if (!node.children.length) return treeRow("div", node);
  const isOnlyRoot = node.parent.children.length === 1 && !node.parent.parent;
  const isOnTheWay = only && node.children.some((child) => only.has(child));
  const open = only ? isOnTheWay : treeView.open[node.key] ?? isOnlyRoot;
  const branch = el("div", { className: "branch" });
  const details = el("details", { open }, treeRow("summary", node), branch);
  const fill = () => details.open && !branch.firstChild && drawBranch(branch, node, isOnTheWay ? only : null);
  details.ontoggle = () => {
    fill();
    if (only || details.open === (treeView.open[node.key] ?? isOnlyRoot)) return;
    treeView.open[node.key] = details.open;
    keepPlace();
  };
  fill();
  return details;
}

function drawBranch(branch, node, only) {
  const children = only ? sortedChildren(node).filter((child) => only.has(child)) : sortedChildren(node);
  const [from, to] = only ? [0, children.length] : treeView.windows[node.key] ?? [0, TREE_ROWS];
  const widen = (label, left, window) => left > 0 && button(`${label} (${number(left)} left)`, () => {
    treeView.windows[node.key] = window;
    keepPlace();
    drawBranch(branch, node);
  });
  branch.replaceChildren(...[
    widen("Show earlier", from, [Math.max(0, from - TREE_ROWS), to]),
    ...children.slice(from, to).map((child) => treeItem(child, only)),
    widen("Show more", children.length - to, [from, to + TREE_ROWS]),
  ].filter(Boolean));
}

// Those whose own name holds the query come first, the shortest of them before all.
function bestMatches(matches, query) {
  const word = query.trim().toLowerCase();
  const distance = (r) => {
    const name = r.url.replace(/\/$/, "").split("/").pop().toLowerCase();
    return name.includes(word) ? name.length : Infinity;
  };
  const ranked = matches.map((r) => [distance(r), r]).sort(([a], [b]) => (a > b) - (a < b));
  return ranked.slice(0, TREE_MATCHES).map(([, r]) => r);
}

function drawTree(change) {
  Object.assign(treeView, change);
  const { root, nodes } = treeBy(treeView.by);
  const matches = treeView.query.trim() ? searchResources(treeView.query) : null;
  const best = matches && bestMatches(matches, treeView.query);
  const only = best && new Set(best.flatMap((r) => [nodes[r.index], ...ancestors(nodes[r.index])]));
  const part = matches?.length > TREE_MATCHES ? `The best ${TREE_MATCHES} of ` : "";
  byId("tree-count").value = matches ? `${part}${number(matches.length)} found` : "";
  byId("tree-search").value = treeView.query;
  for (const choice of byId("tree-views").children) choice.ariaPressed = choice.value === treeView.by;
  drawBranch(byId("tree"), root, only);
  keepPlace();
}

function showInTree(resource) {
  const node = treeBy(treeView.by).nodes[resource.index];
  let child = node;
  for (const above of ancestors(node)) {
    const from = Math.max(0, sortedChildren(above).indexOf(child) - TREE_ROWS / 2);
    treeView.open[above.key] = true;
    treeView.windows[above.key] = [from, from + TREE_ROWS];
    child = above;
  }
  drawTree({ query: "", marked: resource.url });
  byId("tree").querySelector(".marked").scrollIntoView({ block: "center" });
}

function startTree() {
  byId("tree-search").oninput = (event) => drawTree({ query: event.target.value });
  for (const choice of byId("tree-views").children) choice.onclick = () => drawTree({ by: choice.value });
  drawTree();
}
