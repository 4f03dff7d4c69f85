// What all parts of the page draw with. Text from a site only ever becomes a text node.

import { number } from "./wording.js";

// So long after an action, a second click is taken for half of a double click.
const DOUBLE_CLICK_MS = 600;

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Sets text in which a flag such as --allow-private is never broken over two lines.
export function setMessage(parent, text) {
  parent.replaceChildren(...text.split(/(--[a-z-]+)/).filter(Boolean).map((piece) => (piece.startsWith("--") ? element("code", {}, piece) : piece)));
}

const drawn = {};

// Redrawing what has not changed would lose the focus and the selection.
export function hasChanged(part, ...data) {
  const before = drawn[part];
  drawn[part] = JSON.stringify(data);
  return drawn[part] !== before;
}

// Elements that stay are kept, so that a click or the focus on one is not lost.
export function updateChildren(parent, made, ...identity) {
  if (hasChanged(parent.id, ...identity)) return parent.replaceChildren(...made);
  made.forEach((child, row) =>
    [...child.children].forEach((cell, column) => {
      const old = parent.children[row].children[column];
      old.className = cell.className;
      old.firstChild.data = cell.textContent;
    }),
  );
}

export function drawPager(id, from, size, total, goTo) {
  const [back, label, on] = $(id).children;
  $(id).hidden = total <= size;
  label.textContent = `${number(from + 1)}–${number(Math.min(from + size, total))} of ${number(total)}`;
  back.disabled = from === 0;
  on.disabled = from + size >= total;
  back.onclick = () => goTo(Math.max(0, from - size));
  on.onclick = () => goTo(from + size);
}

// The start of the page of a list to show, since the list may have shrunk.
export const withinList = (from, size, total) => (from < total ? from : Math.max(0, Math.ceil(total / size) - 1) * size);

let isActing = false;

function setActing(isOn) {
  isActing = isOn;
  // Unlike `disabled`, this leaves the focus where it is.
  for (const button of document.querySelectorAll("button.acts")) button.ariaDisabled = isOn;
}

// A handler for what changes a job. One runs at a time, and `onError` is told if it fails.
export function acting(action, onError) {
  return async (event) => {
    event.preventDefault();
    if (isActing) return;
    setActing(true);
    try {
      await action();
      setTimeout(setActing, DOUBLE_CLICK_MS, false);
    } catch (error) {
      setActing(false);
      onError(error);
    }
  };
}
