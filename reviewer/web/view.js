/** Building the page. A string only ever becomes a text node, with what is invisible spelled out. */

/** @typedef {import("./api.js").Review} Review */
/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} text */
export function visible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (char) => `\\u${(char.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);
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

/**
 * The whole action, a field to a line: a person must see all of what they allow.
 * @param {Review} review
 */
export function wholeAction(review) {
  const lines = Object.entries(review.action).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `${name.padEnd(9)} ${text.replaceAll("\n", "\n        | ")}`;
  });
  return el("pre", {}, lines.join("\n"));
}
