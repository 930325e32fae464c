/** The reviews that wait for a person, and the buttons that answer one. */

import { answer, get } from "./api.js";
import { address, byId, el, moment, notify, wholeAction } from "./view.js";

/** @typedef {import("./api.js").Review} Review */

/** @param {Review} review @param {"approve" | "deny"} verb @param {string} label @param {string} done */
function button(review, verb, label, done) {
  const node = el("button", { class: verb === "approve" ? "primary" : "" }, label);
  node.onclick = async () => {
    node.toggleAttribute("disabled", true);
    await answer(review.id, verb).then(() => notify(done), notify);
    dispatchEvent(new Event("answered"));
  };
  return node;
}

/** @param {Review} review */
export function answerButtons(review) {
  if (review.status === "pending") {
    return el("div", { class: "buttons" }, button(review, "approve", "Approve", "Approved."),
      button(review, "deny", "Deny", "Denied."));
  }
  return review.outcome === "deny" && review.decider !== "rule" && el("div", { class: "buttons" },
    button(review, "approve", "Allow one retry", "One retry of exactly this action is allowed."));
}

/** @param {Review} review */
function card(review) {
  const origin = [review.subject, review.agent, review.repository].filter(Boolean).join(" · ");
  return el("div", { class: "card", "data-id": review.id },
    wholeAction(review),
    el("p", { class: "dim" }, el("a", { href: address({ review: review.id }) }, moment(review.time)),
      ` · ${origin} · ${review.reason}`),
    answerButtons(review));
}

/**
 * New reviews go last, and one that was settled elsewhere keeps its place with its buttons off
 * until the page is drawn anew: nothing may slide under a click that was meant for another.
 * @param {boolean} anew
 */
export async function refreshWaiting(anew) {
  /** @type {Review[]} */
  const waiting = (await get("inbox")).waiting;
  const list = byId("waiting-list");
  const unseen = new Map(waiting.reverse().map((review) => [review.id, review]));
  if (anew) list.replaceChildren();
  for (const shown of list.children) {
    if (unseen.delete(shown.getAttribute("data-id") ?? "")) continue;
    for (const node of shown.querySelectorAll("button")) node.disabled = true;
  }
  list.append(...[...unseen.values()].map(card));
  document.title = waiting.length ? `(${waiting.length}) approvd` : "approvd";
  return list.childElementCount;
}
