// Tables that hold one page of rows at a time, and give all of their rows as CSV.

const TABLE_ROWS = 20;
const UNFIT = new RegExp(data("cells").unfit, "gu");
const FORMULA = new RegExp(`^(?:${data("cells").formula})`, "u");

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(UNFIT, "\ufffd");
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function downloadCsv(name, rows) {
  // The byte order mark makes Excel read it as UTF-8.
  const lines = ["\ufeff", ...rows.map((row) => row.map(csvCell).join(",") + "\r\n")];
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  el("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const columnsCsv = (keys) => (rows) => [keys, ...rows.map((row) => keys.map((key) => row[key]))];
const urlColumn = (label, key) => ({ label, value: (row) => row[key], show: (row) => link(row[key]) });
const textColumn = (label, key) => ({ label, value: (row) => row[key] });
const figureColumn = (label, key, show = number) => (
  { label, figure: true, value: (row) => row[key], show: (row) => show(row[key]) }
);

// A column is {label, value, show?, figure?, largestFirst?}. `filters` maps a label to a test of a
// row, and `csv` turns rows into those of the download. Of the panel's tables no place is kept.
function table({ name, rows, columns, csv, textOf, filters = {}, keeps = true }) {
  const fresh = { query: "", filter: 0, sorted: null, sign: 1, start: 0 };
  const view = keeps ? placeOf(name, fresh) : fresh;
  const search = searcher(rows, textOf ?? ((row) => columns.map((column) => column.value(row))));
  const labels = Object.keys(filters);
  const filter = el("select", { ariaLabel: "Show" }, labels.map((label) => el("option", {}, label)));
  const count = el("output");
  const turn = (step, label) => button(label, () => draw(view.start + step * TABLE_ROWS));
  const [back, next] = [turn(-1, "Previous"), turn(1, "Next")];
  const heads = columns.map((column, at) => cell("th", column, button(column.label, () => sortBy(at))));
  const body = el("tbody");
  let shown;

  function cell(tag, column, content) {
    const node = el(tag, { className: column.figure ? "figure" : "" }, content);
    node.dataset.label = column.label;
    return node;
  }

  function sortBy(at) {
    const first = columns[at].figure || columns[at].largestFirst ? -1 : 1;
    select({ sorted: at, sign: at === view.sorted ? -view.sign : first });
  }

  function compare(a, b) {
    const [x, y] = [a, b].map(columns[view.sorted].value);
    return (x == null) - (y == null) || view.sign * ((x > y) - (x < y));
  }

  function select(change, start = 0) {
    Object.assign(view, change);
    shown = search(view.query).filter(filters[labels[view.filter]] ?? (() => true));
    if (view.sorted != null) shown.sort(compare);
    const direction = view.sign > 0 ? "ascending" : "descending";
    heads.forEach((head, at) => (head.ariaSort = at === view.sorted ? direction : null));
    draw(start);
  }

  function draw(start) {
    view.start = start;
    const page = shown.slice(start, start + TABLE_ROWS);
    const line = (row) => el("tr", {}, columns.map((c) => cell("td", c, (c.show ?? c.value)(row))));
    body.replaceChildren(...page.map(line));
    const range = `${number(start + 1)}–${number(start + page.length)} of ${number(shown.length)}`;
    count.value = shown.length ? range : "Nothing matches";
    back.disabled = start === 0;
    next.disabled = start + TABLE_ROWS >= shown.length;
    keepPlace();
  }

  filter.selectedIndex = view.filter;
  filter.onchange = () => select({ filter: filter.selectedIndex });
  select({}, view.start);
  return [
    el("div", { className: "tools" },
      searchBox(view.query, (query) => select({ query })),
      labels.length > 2 && filter,
      button("Download CSV", () => downloadCsv(name, csv(shown))),
      count,
      rows.length > TABLE_ROWS && el("span", { className: "pager" }, back, next)),
    el("div", { className: "scroll" }, el("table", { className: "list" }, el("thead", {}, el("tr", {}, heads)), body)),
  ];
}
