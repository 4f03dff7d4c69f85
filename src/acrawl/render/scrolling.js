// Scrolling, and keeping the rows that a list removes as it scrolls. Shares a scope with page.js.
//
// Each box is first scrolled in large steps. If content has then gone, the box is scrolled back:
// content that returns belongs to a virtual list, whose rows are saved a screen at a time. The rows
// of a feed that never brings them back are saved as they are removed.

const MAX_SCREENS_PER_SCROLL = 20;
const MAX_PANES = 3;
// Less than this is a notice that went away, not a list.
const MIN_ROWS = 3;
// Screens overlap, so that each has a row in common with the one before.
const STEP_IN_SCREENS = 0.9;

/** For each box of the last `scroll`: where it started and ended, and what it held before. */
let passes = [];
/** Each scrolling box that holds a virtual list, to that list. */
const virtualLists = new Map();
/** Each element that has lost rows, to those rows by their content. */
const removedRows = new WeakMap();

const maxScrollTop = (box) => box.scrollHeight - box.clientHeight;

async function scrollBox(box, top) {
  box.scrollTo({ top, behavior: "instant" });
  await nextFrame();
}

/** The largest panes that scroll, and the page itself if it does. */
function scrollingBoxes() {
  const page = document.scrollingElement;
  const overflows = (box) => maxScrollTop(box) > 4;
  const area = (box) => box.clientWidth * box.clientHeight;
  const isPane = (box) =>
    box !== page && overflows(box) && /auto|scroll/.test(getComputedStyle(box).overflowY);
  const panes = queryAll("*").filter(isPane);
  panes.sort((one, other) => area(other) - area(one));
  return [...panes.slice(0, MAX_PANES), ...(page && overflows(page) ? [page] : [])];
}

/** Each text, link and image in `root` as `[node, content]`, less those in the `skipped` boxes. */
function contentsOf(root, skipped = []) {
  const found = [];
  const stack = [root];
  while (stack.length) {
    const node = stack.pop();
    if (node !== root && (skipped.includes(node) || node.matches?.("script, style"))) continue;
    const isText = node.nodeType === Node.TEXT_NODE;
    const url = node.getAttribute?.("href") ?? node.getAttribute?.("src");
    const content = isText ? node.data.trim() : url;
    if (content) found.push([node, content]);
    for (const child of shownChildren(node)) stack.push(child);
  }
  return found;
}

const valuesOf = (contents) => contents.map(([, content]) => content);
const keyOf = (row) => valuesOf(contentsOf(row)).join("\n");
const isPlaceholder = (key) => key.length < 40 && PLACEHOLDER.test(key);

/** Scroll each box to its end, so that what loads on sight is seen. False if none could move. */
async function scroll() {
  const boxes = scrollingBoxes();
  let hasMoved = false;
  passes = [];
  for (const box of boxes.filter((box) => maxScrollTop(box) - box.scrollTop >= 2)) {
    const [start, end] = [box.scrollTop, maxScrollTop(box)];
    if (virtualLists.has(box)) {
      virtualLists.get(box).end = end;
      hasMoved = true;
      continue;
    }
    const contents = () => contentsOf(box, boxes);
    passes.push({ box, start, end, contents, before: new Set(valuesOf(contents())) });
    removals.observe(box, { subtree: true, childList: true });
    const step = Math.max(box.clientHeight, (end - start) / MAX_SCREENS_PER_SCROLL);
    for (let top = start; top < end; ) {
      top = Math.min(top + step, end);
      box.scrollTo({ top, behavior: "instant" });
      hasMoved ||= box.scrollTop > start;
      await nextFrame();
    }
  }
  return hasMoved;
}

/** Scroll back each box that has lost content. False if none has. */
async function rewind() {
  for (const pass of passes) {
    pass.lost = new Set(pass.before);
    for (const content of valuesOf(pass.contents())) pass.lost.delete(content);
    pass.reached = pass.box.scrollTop;
  }
  passes = passes.filter(({ lost }) => lost.size >= MIN_ROWS);
  for (const { box, start } of passes) await scrollBox(box, start);
  return passes.length > 0;
}

/** After `rewind`, find the lists whose rows have returned. Other boxes go back where they were. */
async function findVirtualLists() {
  for (const { box, end, contents, lost, reached } of passes) {
    const returned = contents().filter(([, content]) => lost.has(content));
    const element = listAround(returned.map(([node]) => node));
    if (element) virtualLists.set(box, new VirtualList(box, element, end));
    else await scrollBox(box, reached);
  }
}

/** The element in whose children these nodes are spread over the greatest height. */
function listAround(nodes) {
  const childrenOf = new Map();
  for (let node of nodes) {
    for (let parent; (parent = node.parentNode ?? node.host); node = parent) {
      if (!childrenOf.has(parent)) childrenOf.set(parent, new Set());
      if (node instanceof Element) childrenOf.get(parent).add(node);
    }
  }
  let [list, greatest] = [null, 0];
  for (const [parent, children] of childrenOf) {
    const rects = [...children].map((child) => child.getBoundingClientRect());
    // Cells side by side count once. The tallest child does not count: it may be the list itself.
    const heights = [...new Map(rects.map(({ top, height }) => [top, height])).values()];
    const [, ...lower] = heights.sort((one, other) => other - one);
    const spread = lower.reduce((sum, height) => sum + height, 0);
    if (spread > greatest) [list, greatest] = [parent, spread];
  }
  return list;
}

/** A function that gives this element or, once the page has replaced it, the one in its place. */
function locator(element) {
  const parent = element.parentNode;
  if (!parent) return () => element;
  const [locateParent, index] = [locator(parent), [...parent.children].indexOf(element)];
  return () => (element.isConnected ? element : locateParent()?.children[index]);
}

/** Each key that only one of the rows has, to that row. */
function uniqueRows(rows) {
  const byKey = new Map();
  for (const row of rows) byKey.set(row.key, byKey.has(row.key) ? null : row);
  return byKey;
}

const covers = (row, { left, right, top, bottom }) =>
  row.left <= (left + right) / 2 &&
  (left + right) / 2 <= row.right &&
  row.top <= (top + bottom) / 2 &&
  (top + bottom) / 2 < row.bottom;

/** Tells rows apart by their position, since elements are reused and two rows may read the same. */
class VirtualList {
  /** Saved rows that have left at the top, and those that may still change. */
  #passed = [];
  #recent = [];
  /** How far rows have moved since the start, as they do when their heights were estimates. */
  #drift = 0;

  constructor(box, element, end) {
    this.box = box;
    this.locate = locator(element);
    /** The `scrollTop` to reach, or null once it is reached. */
    this.end = end;
  }

  #shownRows() {
    const { box } = this;
    const boxTop = box === document.scrollingElement ? 0 : box.getBoundingClientRect().top;
    const offset = box.scrollTop - boxTop;
    const rows = [...(this.locate()?.children ?? [])].filter(isShown).map((element) => {
      const { left, right, top, bottom } = element.getBoundingClientRect();
      const key = keyOf(element);
      return { element, key, left, right, top: top + offset, bottom: bottom + offset };
    });
    // Spacers have no content, and spare elements are parked above the top.
    return rows.filter(({ key, bottom }) => key && bottom > 0);
  }

  #save() {
    const rows = this.#shownRows();
    const [old, current] = [uniqueRows(this.#recent), uniqueRows(rows)];
    const isInBoth = ({ key }) => old.get(key) && current.get(key);
    const moves = rows.filter(isInBoth).map(({ key, top }) => top - old.get(key).top);
    this.#drift = moves.sort((one, other) => one - other)[moves.length >> 1] ?? this.#drift;
    for (const row of rows) {
      row.top -= this.#drift;
      row.bottom -= this.#drift;
      row.element = flatCopy(row.element);
    }
    const isReplaced = (saved) => isInBoth(saved) || rows.some((row) => covers(row, saved));
    const gone = this.#recent.filter((saved) => !isReplaced(saved));
    const hasPassed = ({ bottom }) => bottom + this.#drift <= this.box.scrollTop;
    this.#passed.push(...gone.filter(hasPassed));
    this.#recent = [...gone.filter((row) => !hasPassed(row)), ...rows];
  }

  /** Save the rows and go down a screen. */
  async step() {
    const { box } = this;
    const start = box.scrollTop;
    this.#save();
    box.scrollTo({ top: start + STEP_IN_SCREENS * box.clientHeight, behavior: "instant" });
    const hasMoved = box.scrollTop > start;
    if (!hasMoved || box.scrollTop >= this.end) this.end = null;
    await nextFrame();
  }

  /** Whether real rows reach the bottom of the screen. */
  get isDrawn() {
    const rows = this.#shownRows();
    const screenBottom = this.box.scrollTop + this.box.clientHeight;
    const isFull = rows.some(({ bottom }) => bottom >= screenBottom);
    return isFull && !rows.some(({ key }) => isPlaceholder(key));
  }

  /** Copies of all rows, in the order in which they were shown. */
  rows() {
    this.#save();
    const rows = [...this.#passed, ...this.#recent];
    rows.sort((one, other) => Math.round(one.top - other.top) || one.left - other.left);
    return rows.map(({ element }) => element);
  }
}

/** Go down a screen in each virtual list that is not at its end. Null once all are. */
async function stepVirtualLists() {
  const unfinished = [...virtualLists.values()].filter(({ end }) => end !== null);
  await Promise.all(unfinished.map((list) => list.step()));
  // At its end, a list may be about to load more.
  const isDrawn = unfinished.every((list) => list.end !== null && list.isDrawn);
  return unfinished.length ? { isDrawn } : null;
}

const removals = new MutationObserver((records) => {
  const byParent = new Map();
  for (const { target, addedNodes, removedNodes } of records) {
    if (!byParent.has(target)) byParent.set(target, { added: new Set(), removed: [] });
    const { added, removed } = byParent.get(target);
    for (const node of addedNodes) added.add(node);
    for (const node of removedNodes) if (node instanceof Element) removed.push(node);
  }
  for (const [parent, { added, removed }] of byParent) {
    if (removed.length && parent.children) saveRemovedRows(parent, added, removed);
  }
});

/** A feed keeps some rows when it drops others. Content that is replaced whole is not saved. */
function saveRemovedRows(parent, added, removed) {
  const rows = new Map(removed.map((row) => [keyOf(row), row]));
  const stayed = [...parent.children].filter((row) => !added.has(row) || rows.has(keyOf(row)));
  const kinds = new Set(stayed.filter(keyOf).map((row) => row.localName));
  if (!removedRows.has(parent)) removedRows.set(parent, new Map());
  for (const [key, row] of rows) {
    const isRow = key && !isPlaceholder(key) && kinds.has(row.localName);
    if (isRow) removedRows.get(parent).set(key, row);
  }
}

/** An element's children with the rows that it has removed, or null if it is no such list. */
function childrenWithSavedRows(element) {
  for (const list of virtualLists.values()) {
    if (list.locate() === element || list.locate()?.host === element) return list.rows();
  }
  if (!removedRows.get(element)?.size) return null;
  const rows = new Map(removedRows.get(element));
  for (const child of element.children) rows.delete(keyOf(child));
  return rows.size < MIN_ROWS ? null : [...rows.values(), ...element.childNodes];
}
