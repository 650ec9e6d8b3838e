// Builds elements, and brings the page up to date without disturbing focus, scroll or selection.
"use strict";

/** @type {WeakMap<Element, Props>} */
const handlersOf = new WeakMap();

/** @template {Element} E @param {E} element @param {Props} props @param {Child[]} children */
function filled(element, props, children) {
  /** @type {Props} */
  const handlers = {};
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") handlers[name] = value;
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, String(value));
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  handlersOf.set(element, handlers);
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  };
  add(children);
  Object.assign(element, handlers);
  return element;
}

/** @param {string[]} classes @param {Props} props */
const withClasses = (classes, props) => ({
  ...props,
  class: [...classes, props.class].filter(Boolean).join(" ") || null,
});

/**
 * An element, as in `h("p.note", {}, "text")`. Strings become text, never markup.
 * @param {string} selector @param {Props} props @param {Child[]} children
 */
function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), withClasses(classes, props), children);
}

/** Like `h`, for SVG. @param {string} selector @param {Props} props @param {Child[]} children */
function svg(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return filled(element, withClasses(classes, props), children);
}

/** Nodes are reused for others of the same identity, in order. @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}`;
}

/** Gives `parent` these children, keeping each node that it can. @param {Element} parent @param {Child[]} children */
function show(parent, ...children) {
  patchChildren(parent, h("div", {}, children));
}

/** @param {Element} parent @param {Element} model */
function patchChildren(parent, model) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const same = spare.get(identity(node)) ?? [];
    same.push(node);
    spare.set(identity(node), same);
  }
  const nodes = [...model.childNodes].map((wanted) => {
    const kept = spare.get(identity(wanted))?.pop();
    if (kept) patch(kept, wanted);
    return kept ?? wanted;
  });
  // Removing first means that what stays need not move, which would cost it the focus.
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node @param {Node} model */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether a <details> is open is the person's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const handlers = handlersOf.get(model) ?? {};
  for (const name of Object.keys(handlersOf.get(node) ?? {})) Object.assign(node, { [name]: null });
  handlersOf.set(Object.assign(node, handlers), handlers);

  const choice = model instanceof HTMLSelectElement ? model.value : "";
  patchChildren(node, model);
  if (node instanceof HTMLSelectElement && node.value !== choice) node.value = choice;
  if (node instanceof HTMLInputElement && !isBeingEdited(node)) node.value = node.defaultValue;
}

/** Fields whose text is ahead of the route. @type {WeakSet<EventTarget>} */
const edited = new WeakSet();

/** @param {HTMLInputElement} field */
const isBeingEdited = (field) => field === document.activeElement && edited.has(field);

/** @type {Map<string, number>} */
const measuredWidths = new Map();

/** The width that the element with this `data-measure` had when last drawn. @param {string} name */
const widthOf = (name) => measuredWidths.get(name) ?? 320;

/** Measures what `widthOf` reports, and says whether any of it changed. */
function remeasure() {
  let changed = false;
  for (const element of document.querySelectorAll("[data-measure]")) {
    const name = element.getAttribute("data-measure") ?? "";
    if (element.clientWidth === 0 || element.clientWidth === widthOf(name)) continue;
    measuredWidths.set(name, element.clientWidth);
    changed = true;
  }
  return changed;
}
