/** Signing in, and showing what the page's address asks for. */

import { Refusal, token } from "./api.js";
import { chosenAddress, loadOverview } from "./overview.js";
import { loadStory } from "./story.js";
import { byId, notify } from "./view.js";
import { refreshWaiting } from "./waiting.js";

const POLL_MS = 2000;
let latest = 0;
let mayApprove = true;

/** @param {string} shown */
function showOnly(shown) {
  for (const id of ["sign-in", "overview", "story"]) byId(id).hidden = id !== shown;
  byId("sign-out").hidden = shown === "sign-in";
  if (shown === "sign-in" || shown === "story") byId("waiting").hidden = true;
}

function signOut() {
  token.clear();
  showOnly("sign-in");
  byId("sign-in").querySelector("input")?.focus();
}

/** @param {unknown} error @param {number} status */
function isRefusal(error, status) {
  return error instanceof Refusal && error.status === status;
}

/** @param {unknown} error */
function report(error) {
  if (isRefusal(error, 401)) signOut();
  notify(error);
}

/** @param {boolean} anew */
async function poll(anew) {
  if (!token.get() || !mayApprove || !byId("story").hidden) return;
  try {
    byId("waiting").hidden = !await refreshWaiting(anew);
  } catch (error) {
    if (isRefusal(error, 403)) mayApprove = false;
    else report(error);
  }
}

async function draw() {
  const query = new URLSearchParams(location.search), id = query.get("review"), turn = ++latest;
  if (!token.get()) return signOut();
  try {
    const paint = await (id ? loadStory(id) : loadOverview(query));
    if (turn !== latest) return;
    paint();
    showOnly(id ? "story" : "overview");
  } catch (error) {
    showOnly("");
    if (!isRefusal(error, 403)) report(error);
    else if (!byId("notice").textContent) notify("This token cannot read the record. Reviews that wait for an approver appear here.");
  }
  await poll(true);
}

/** @param {string} target */
async function go(target) {
  history.pushState(null, "", target);
  notify("");
  await draw();
}

function takeTokenFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return;
  token.set(given);
  history.replaceState(null, "", location.pathname + location.search);
}

document.addEventListener("click", async (event) => {
  const target = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go(target);
  byId(byId("story").hidden ? "overview" : "story").querySelector("h1")?.focus();
});
byId("filters").addEventListener("submit", (event) => {
  event.preventDefault();
  go(chosenAddress());
});
byId("cause").addEventListener("change", () => go(chosenAddress()));
byId("sign-in").addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  token.set(String(new FormData(form).get("token")));
  form.reset();
  mayApprove = true;
  notify("");
  draw();
});
byId("sign-out").addEventListener("click", () => {
  token.clear();
  location.reload();
});
addEventListener("popstate", () => {
  takeTokenFromAddress();
  draw();
});
addEventListener("answered", draw);
setInterval(poll, POLL_MS, false);
takeTokenFromAddress();
draw();
