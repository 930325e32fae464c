/**
 * The reviews that wait for a person, and the buttons that answer one. A click that was meant for
 * something else must never approve: a card keeps its place once it is settled, new ones go last,
 * and a button does nothing until it has been on the page for a moment.
 */

import { answer, get, isRefusal } from "./api.js";
import { address, byId, el, moment, notify, wholeAction } from "./view.js";

/** @typedef {import("./api.js").Review} Review */

const UNARMED_MS = 700;

/** @param {Element} buttons @param {string} text Takes their place. */
function conclude(buttons, text) {
  const note = el("span", { class: "dim", tabindex: "-1" }, text);
  const focused = buttons.contains(document.activeElement);
  buttons.replaceChildren(note);
  if (focused) note.focus({ preventScroll: true });
}

/** @param {Review} review @param {"approve" | "deny"} verb @param {string} label @param {string} done */
function button(review, verb, label, done) {
  const node = el("button", { class: verb === "approve" ? "primary" : "", "aria-disabled": "true" },
    label);
  setTimeout(() => node.removeAttribute("aria-disabled"), UNARMED_MS);
  node.onclick = async () => {
    const buttons = node.parentElement;
    if (!buttons || node.hasAttribute("aria-disabled")) return;
    node.setAttribute("aria-disabled", "true");
    try {
      await answer(review, verb);
      conclude(buttons, done);
      dispatchEvent(new Event("answered"));
    } catch (error) {
      node.removeAttribute("aria-disabled");
      // What follows a semicolon is advice for the command line.
      if (isRefusal(error, 409)) conclude(buttons, `Nothing changed: ${error.message.split("; ")[0]}.`);
      else notify(error);
    }
  };
  return node;
}

/** @param {Review} review */
export function answerButtons(review) {
  if (review.status === "pending") {
    return el("div", { class: "buttons" }, button(review, "approve", "Approve", "You approved it."),
      button(review, "deny", "Deny", "You denied it."));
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

export function clearWaiting() {
  byId("waiting-list").replaceChildren();
}

/** @returns {Promise<number>} How many cards there are. */
export async function refreshWaiting() {
  /** @type {Review[]} */
  const waiting = (await get("inbox")).waiting;
  const list = byId("waiting-list");
  const unseen = new Map(waiting.reverse().map((review) => [review.id, review]));
  for (const shown of list.children) {
    const buttons = shown.querySelector("button")?.parentElement;
    if (!unseen.delete(shown.getAttribute("data-id") ?? "") && buttons) {
      conclude(buttons, "It no longer waits.");
    }
  }
  list.append(...[...unseen.values()].map(card));
  document.title = waiting.length ? `(${waiting.length}) approvd` : "approvd";
  return list.childElementCount;
}
