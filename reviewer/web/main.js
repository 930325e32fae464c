/** Signing in, and showing what the page's address asks for. */

import { getLocal, isRefusal, token } from "./api.js";
import { chosenAddress, loadOverview } from "./overview.js";
import { loadRuns } from "./runs.js";
import { loadStory } from "./story.js";
import { byId, notify } from "./view.js";
import { clearWaiting, refreshWaiting } from "./waiting.js";

const POLL_MS = 2000;
let latest = 0;
/** @type {Promise<{runs: boolean}> | undefined} */
let offer;
let mayApprove = true, mayAudit = true, pollFailed = false;

/** @param {string} shown */
function showOnly(shown) {
  for (const id of ["sign-in", "overview", "story", "runs"]) byId(id).hidden = id !== shown;
  byId("sign-out").hidden = shown === "sign-in";
  if (shown === "sign-in" || shown === "story") byId("waiting").hidden = true;
}

function showSignIn() {
  showOnly("sign-in");
  byId("sign-in").querySelector("input")?.focus();
}

/**
 * One page load serves one token, so that nothing which a token fetched, or is still fetching, can
 * show under the next.
 */
function startAfresh() {
  document.body.hidden = true;
  location.reload();
}

/** @param {string} why Shown above the form. */
function signOut(why) {
  token.clear();
  sessionStorage.setItem("notice", why);
  startAfresh();
}

/** @param {unknown} error */
function report(error) {
  if (isRefusal(error, 401)) signOut(error.message);
  else notify(error);
}

async function poll() {
  if (!token.get() || !mayApprove || !byId("story").hidden) return;
  try {
    const cards = await refreshWaiting();
    byId("waiting").hidden = !byId("story").hidden || (!cards && mayAudit);
    byId("none-waiting").hidden = cards > 0;
    if (pollFailed) notify("");
    pollFailed = false;
  } catch (error) {
    mayApprove = !isRefusal(error, 403);
    pollFailed = mayApprove && !isRefusal(error, 401);
    if (mayApprove) report(error);
    else if (!mayAudit) notify("The console needs an auditor's, approver's or admin's token.");
  }
}

async function draw() {
  const query = new URLSearchParams(location.search), turn = ++latest;
  const id = query.get("review"), run = query.get("report");
  if (!token.get()) return showSignIn();
  try {
    offer ??= getLocal("offer").catch(() => ({ runs: false }));
    const paint = await (id ? loadStory(id) : run === null ? loadOverview(query) : loadRuns(run));
    byId("pages").hidden = !(await offer).runs;
    if (turn !== latest) return;
    paint();
    showOnly(id ? "story" : run === null ? "overview" : "runs");
  } catch (error) {
    if (turn !== latest) return;
    showOnly("");
    if (isRefusal(error, 403)) mayAudit = false;
    else report(error);
  }
  await poll();
}

/** @param {string} target */
async function go(target) {
  history.pushState(null, "", target);
  notify("");
  clearWaiting();
  await draw();
}

/** @returns {boolean} Whether there was one. */
function takeTokenFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return false;
  token.set(given);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

document.addEventListener("click", async (event) => {
  const target = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go(target);
  ["overview", "story", "runs"].map(byId).find((page) => !page.hidden)?.querySelector("h1")?.focus();
});
byId("filters").addEventListener("submit", (event) => {
  event.preventDefault();
  go(chosenAddress());
});
byId("overview").addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.type === "search")) go(chosenAddress());
});
byId("sign-in").addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  token.set(String(new FormData(form).get("token")));
  form.reset();
  notify("");
  draw();
});
byId("sign-out").addEventListener("click", () => signOut(""));
addEventListener("pageshow", ({ persisted }) => persisted && startAfresh());
addEventListener("popstate", () => {
  if (takeTokenFromAddress()) return startAfresh();
  clearWaiting();
  draw();
});
addEventListener("answered", draw);
setInterval(poll, POLL_MS);
takeTokenFromAddress();
notify(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");
draw();
