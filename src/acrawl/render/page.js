// Runs in every page before the page's own scripts. showing.py calls what it defines at the end.
(() => {
  // A page has settled when it has not changed for this long, and no timer this short is set.
  const QUIET_MS = 100;
  const SHORT_TIMER_MS = 2000;
  // A timer that timers have set again this often is a clock, not content on its way.
  const MAX_TIMER_CHAIN = 3;
  const MAX_SCREENS_PER_SCROLL = 20;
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

  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) {
    delete window[name];
  }

  const { Promise, setTimeout, clearTimeout, requestAnimationFrame } = window;
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
  // Observers hear of a frame only after its animation callbacks, hence the sleep.
  const frame = () =>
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

  const timers = new Set();
  let chain = 0;
  window.setTimeout = (action, ms, ...rest) => {
    if (typeof action !== "function") return setTimeout(action, ms, ...rest);
    const link = chain + 1;
    const id = setTimeout(() => {
      timers.delete(id);
      chain = link;
      try {
        action.apply(window, rest);
      } finally {
        chain = 0;
      }
    }, ms);
    if (!(ms > SHORT_TIMER_MS) && link <= MAX_TIMER_CHAIN) timers.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    timers.delete(id);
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

  const all = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);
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

  async function look() {
    const started = now();
    await Promise.all([sleep(QUIET_MS), frame()]);
    const restless = changedAt > started || timers.size > 0 || document.readyState !== "complete";
    return { blank: isBlank(), restless };
  }

  /** The cookie notice that a button is in, if it is in one. */
  function bannerOf(button) {
    for (let box = button; box && box !== document.body; ) {
      const text = box.textContent;
      if ((box.innerText ?? "").length > MAX_BANNER_TEXT) return null;
      const isApart =
        box.matches("dialog, [role$=dialog]") ||
        ["fixed", "sticky"].includes(getComputedStyle(box).position);
      const isNamed = ABOUT_COOKIES.test(`${box.id} ${box.getAttribute("class")}`);
      if (box !== button && (isNamed || isApart) && ABOUT_COOKIES.test(text)) return box;
      box = box.parentElement ?? box.getRootNode().host;
    }
    return null;
  }

  let banner = null;

  function dismissBanner() {
    const buttons = all(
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

  /** The page itself if it scrolls, else the largest pane that does. */
  function scroller() {
    const overflows = (box) => box.scrollHeight > box.clientHeight + 4;
    if (document.scrollingElement && overflows(document.scrollingElement)) {
      return document.scrollingElement;
    }
    const area = (box) => box.clientWidth * box.clientHeight;
    const scrolls = (box) => overflows(box) && /auto|scroll/.test(getComputedStyle(box).overflowY);
    const panes = all("*").filter(scrolls);
    return panes.sort((one, other) => area(other) - area(one))[0];
  }

  /** Go down a screen at a time, so that what loads on sight is seen. False at the end. */
  async function scroll() {
    const box = scroller();
    if (!box) return false;
    const [start, end] = [box.scrollTop, box.scrollHeight - box.clientHeight];
    const step = Math.max(box.clientHeight, (end - start) / MAX_SCREENS_PER_SCROLL);
    if (end - start < 2) return false;
    for (let top = start; top < end; ) {
      top = Math.min(top + step, end);
      box.scrollTo({ top, behavior: "instant" });
      await frame();
    }
    return box.scrollTop > start;
  }

  /** A node's children as they are shown: a host's shadow tree, and what a slot is given. */
  function shownChildren(node) {
    if (node.shadowRoot) {
      // Its styles would apply to the whole of the flat copy.
      return [...node.shadowRoot.childNodes].filter((child) => child.localName !== "style");
    }
    const given = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return given.length ? given : node.childNodes;
  }

  function flatCopy() {
    // In a document without a window, nothing loads and no custom element comes alive.
    const inert = document.implementation.createHTMLDocument();
    const top = inert.importNode(document.documentElement);
    const dismissed = banner && !isShown(banner) ? banner : null;
    const open = [[document.documentElement, top]];
    while (open.length) {
      const [node, twin] = open.pop();
      for (const child of shownChildren(node)) {
        if (child === dismissed || child.localName === "noscript") continue;
        const copied = twin.appendChild(inert.importNode(child));
        if (child.localName === "style" && child.sheet && !child.textContent) {
          // Rules that a script inserted have no text.
          copied.textContent = Array.from(child.sheet.cssRules, (rule) => rule.cssText).join("\n");
        } else if (child.nodeType === Node.ELEMENT_NODE) {
          open.push([child, copied]);
        }
      }
    }
    return top;
  }

  const address = location.href;

  function copy(limit) {
    if (!address.startsWith("http")) throw new Error(`a script left it for ${location.protocol}`);
    const top = flatCopy();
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

  const has = (selector) => all(selector).length > 0;
  const value = Object.freeze({ look, has, dismissBanner, scroll, copy });
  Object.defineProperty(window, "__acrawl", { value });
})();
