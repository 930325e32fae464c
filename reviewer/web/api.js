/** The public API, called with the token of this tab. */

/**
 * An audit row; a story and a waiting review have more or fewer of the same keys.
 * @typedef {object} Review
 * @property {string} id
 * @property {string} time
 * @property {string} outcome
 * @property {string} status
 * @property {string} decider
 * @property {string} reason
 * @property {string} subject
 * @property {string} [summary]
 * @property {string} [repository]
 * @property {string} [agent]
 * @property {Record<string, unknown>} action
 */

/**
 * @typedef {object} Counts
 * @property {string | null} key
 * @property {number} reviews
 * @property {number} allowed
 * @property {number} denied
 * @property {number} incomplete
 * @property {number} window_trips
 */

class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status @returns {error is Refusal} */
export function isRefusal(error, status) {
  return error instanceof Refusal && error.status === status;
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} text */
  set: (text) => sessionStorage.setItem("token", text.trim()),
  clear: () => sessionStorage.removeItem("token"),
};

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
async function call(method, path, body) {
  const response = await fetch(path, {
    method,
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${token.get()}` },
    cache: "no-store",
  }).catch(() => {
    throw new Error("The reviewer cannot be reached.");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

/** @param {string} route @param {Record<string, string>} [query] */
export function get(route, query = {}) {
  return call("GET", `v1/${route}?${new URLSearchParams(query)}`);
}

/** @param {string} route One that is the page's own, and no part of the API. */
export function getLocal(route) {
  return call("GET", `web/local/${route}`);
}

/** @param {Review} review As the person saw it. @param {"approve" | "deny"} verb */
export function answer(review, verb) {
  return call("POST", `v1/reviews/${encodeURIComponent(review.id)}/${verb}`,
    { expect: review.status === "pending" ? "pending" : "denied" });
}
