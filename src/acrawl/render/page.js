// Runs in every page before the page's own scripts. `Tab.call` calls the functions named at the end.
// tab.py wraps this file and scrolling.js in one function, so the page sees none of their names.

// A page has settled when it has not changed for this long, and no timer this short is set.
const QUIET_MS = 100;
const SHORT_TIMER_MS = 2000;
// A longer chain of timers that set timers is a clock or an animation, and is not waited for.
const MAX_TIMER_CHAIN = 3;
const MAX_BANNER_TEXT = 3000;

const PLACEHOLDER = /\bloading\b|please wait/i;
const ABOUT_COOKIES = /cookie|consent|gdpr/i;
const labels = (words) => new RegExp(`^(${words.join("|")})[.!]?$`, "i");
const REFUSE = labels([
  "(reject|decline|deny|refuse)( all| optional| non-essential| additional)?( cookies)?",
  "(use |accept |allow )?(only )?(strictly )?(necessary|essential|required)( cookies)?( only)?",
  "(alle )?ablehnen|nur (notwendige|erforderliche)( cookies)?|(tout )?refuser",
  "continuer sans accepter|rechazar( todo| todas)?|rifiuta( tutto| tutti)?|(alles )?weigeren",
  "rejeitar( tudo| todos)?",
]);
const ACCEPT = labels([
  "(yes,? )?(i )?(accept|allow|agree)( all)?( cookies)?( (and|&) (continue|close))?",
  "ok|okay|got it|i understand|(alle )?(cookies )?akzeptieren|zustimmen|einverstanden",
  "(tout )?accepter|j['’]accepte|aceptar( todo| todas)?|accetta( tutto| tutti)?",
  "(alles )?accepteren|akkoord|aceitar( tudo| todos)?",
]);

// These connect without a request that could be intercepted.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) {
  delete window[name];
}

// The page may replace these later.
const { Promise, setTimeout, clearTimeout, requestAnimationFrame } = window;
const now = performance.now.bind(performance);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
// Intersection observers run after a frame's animation callbacks, hence the sleep.
const nextFrame = () =>
  Promise.race([new Promise(requestAnimationFrame), sleep(500)]).then(() => sleep(0));

let changedAt = 0;
const changes = new MutationObserver(() => (changedAt = now()));
const watch = (root) =>
  changes.observe(root, { subtree: true, childList: true, characterData: true });
watch(document);

const { attachShadow } = Element.prototype;
Element.prototype.attachShadow = function (options) {
  const root = attachShadow.call(this, options);
  watch(root);
  return root;
};

const pendingTimers = new Set();
let runningTimerDepth = 0;
window.setTimeout = (action, ms, ...rest) => {
  if (typeof action !== "function") return setTimeout(action, ms, ...rest);
  const depth = runningTimerDepth + 1;
  const id = setTimeout(() => {
    pendingTimers.delete(id);
    runningTimerDepth = depth;
    try {
      action.apply(window, rest);
    } finally {
      runningTimerDepth = 0;
    }
  }, ms);
  if (!(ms > SHORT_TIMER_MS) && depth <= MAX_TIMER_CHAIN) pendingTimers.add(id);
  return id;
};
window.clearTimeout = window.clearInterval = (id) => {
  pendingTimers.delete(id);
  clearTimeout(id);
};

/** The document and every open shadow root in it. */
function roots() {
  const found = [document];
  for (const root of found) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) found.push(element.shadowRoot);
    }
  }
  return found;
}

const queryAll = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

function isBlank() {
  let text = document.body?.innerText.trim() ?? "";
  if (text.length > 200) return false;
  for (const root of roots().slice(1)) {
    for (const child of root.childNodes) {
      if (child.localName !== "style") text += child.textContent.trim();
    }
  }
  return !text || (text.length <= 200 && PLACEHOLDER.test(text));
}

/** Watch the page for a moment. */
async function observe() {
  const started = now();
  await Promise.all([sleep(QUIET_MS), nextFrame()]);
  const isBusy = pendingTimers.size > 0 || document.readyState !== "complete";
  return { isBlank: isBlank(), isChanging: changedAt > started || isBusy };
}

/** The cookie notice that a button is in, if it is in one. */
function bannerOf(button) {
  for (let box = button; box && box !== document.body; ) {
    const text = box.textContent;
    if ((box.innerText ?? "").length > MAX_BANNER_TEXT) return null;
    const isOverlay =
      box.matches("dialog, [role$=dialog]") ||
      ["fixed", "sticky"].includes(getComputedStyle(box).position);
    const isNamed = ABOUT_COOKIES.test(`${box.id} ${box.getAttribute("class")}`);
    if (box !== button && (isNamed || isOverlay) && ABOUT_COOKIES.test(text)) return box;
    box = box.parentElement ?? box.getRootNode().host;
  }
  return null;
}

let banner = null;

/** Click a cookie banner's button to reject, or else to accept. False if there is none. */
function dismissBanner() {
  const buttons = queryAll(
    "button, [role=button], input:is([type=button], [type=submit])," +
      "a:is(:not([href]), [href^='#'], [href^='javascript:'])",
  );
  const label = (button) => (button.textContent || button.value || "").trim().replace(/\s+/g, " ");
  for (const words of [REFUSE, ACCEPT]) {
    for (const button of buttons) {
      if (words.test(label(button)) && isShown(button) && (banner = bannerOf(button))) {
        button.click();
        return true;
      }
    }
  }
  return false;
}

/** A node's children as they are shown: a host's shadow tree, and a slot's assigned nodes. */
function shownChildren(node) {
  if (node.shadowRoot) {
    // Its styles would apply to the whole of the flat copy.
    return [...node.shadowRoot.childNodes].filter((child) => child.localName !== "style");
  }
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : node.childNodes;
}

// In a document without a window, nothing loads and no custom element is upgraded.
let inert = null;

/** A deep copy, with shadow trees in place of their hosts' children. */
function flatCopy(element) {
  inert ??= document.implementation.createHTMLDocument();
  const top = inert.importNode(element);
  const dismissed = banner && !isShown(banner) ? banner : null;
  const stack = [[element, top]];
  while (stack.length) {
    const [node, parent] = stack.pop();
    for (const child of childrenWithSavedRows(node) ?? shownChildren(node)) {
      if (child === dismissed || child.localName === "noscript") continue;
      const copied = parent.appendChild(inert.importNode(child));
      if (child.localName === "style" && child.sheet && !child.textContent) {
        // Rules that a script inserted have no text.
        copied.textContent = Array.from(child.sheet.cssRules, (rule) => rule.cssText).join("\n");
      } else if (child.nodeType === Node.ELEMENT_NODE) {
        stack.push([child, copied]);
      }
    }
  }
  return top;
}

const address = location.href.split("#")[0];

/** The page's HTML, cut at `limit` characters, and the cookies that its scripts can read. */
function snapshot(limit) {
  if (!address.startsWith("http")) throw new Error(`a script left it for ${location.protocol}`);
  const top = flatCopy(document.documentElement);
  // A router that rewrites the address changes what relative links mean.
  if (location.href.split("#")[0] !== address && !top.querySelector("base[href]")) {
    const base = top.ownerDocument.createElement("base");
    base.setAttribute("href", document.baseURI);
    (top.querySelector("head") ?? top).prepend(base);
  }
  let cookies = "";
  try {
    cookies = document.cookie;
  } catch {
    // A sandboxed page has none.
  }
  return { html: `<!DOCTYPE html>${top.outerHTML}`.slice(0, limit).toWellFormed(), cookies };
}

const has = (selector) => queryAll(selector).length > 0;
const value = Object.freeze({
  ...{ observe, has, dismissBanner, snapshot },
  ...{ scroll, rewind, findVirtualLists, stepVirtualLists },
});
Object.defineProperty(window, "__acrawl", { value });
