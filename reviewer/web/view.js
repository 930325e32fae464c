/** Building the page. A string only ever becomes a text node, with what is invisible spelled out. */

/** @typedef {import("./api.js").Review} Review */
/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} text */
export function visible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}]/gu, (char) => {
    const hex = (char.codePointAt(0) ?? 0).toString(16);
    return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`;
  });
}

/**
 * @template {Element} T
 * @param {T} node @param {Record<string, string | number>} attributes @param {Child[]} children
 */
export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

/** @param {string} tag @param {Record<string, string>} attributes @param {...Child} children */
export function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {unknown} news A text or an error; "" clears it. */
export function notify(news) {
  byId("notice").textContent = visible(news instanceof Error ? news.message : String(news));
}

/**
 * The address of this page with some parameters changed; an empty value removes one.
 * @param {Record<string, string>} changes
 */
export function address(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `?${query}`;
}

/** @param {Review} review */
export function badge(review) {
  const decided = review.outcome === "allow" ? "allowed" : "denied";
  const word = review.status === "decided" ? decided : review.status;
  return el("span", { class: `badge ${word}` }, word);
}

/** @param {string} time */
export function moment(time) {
  return el("time", { datetime: time, title: time }, new Date(time).toLocaleString(undefined,
    { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }));
}

/** @param {[string, Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  return el("dl", { class: "facts" }, ...pairs.filter(([, value]) => value).flatMap(
    ([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/**
 * The whole action, since a person must see all of what they allow. Each value has a cell, so no
 * line of it can pose as another field.
 * @param {Review} review
 */
export function wholeAction(review) {
  const { kind, ...fields } = review.action;
  const shown = Object.entries(kind === "command" ? fields : review.action);
  return el("div", { class: "action" }, facts(shown.map(
    ([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)])));
}
