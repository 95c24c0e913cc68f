// @ts-check
// Loads pages in place. Every link and form works without this too.

import "./compare.js";
import * as drafts from "./drafts.js";
import * as unsaved from "./unsaved.js";

/** How long after one form is sent another is ignored, as the second half of a double click would be. */
const SETTLING_MS = 500;
/** A timer may fire a little early, and the page must not look ready before it is. */
const TIMER_SLACK_MS = 10;
const REFRESH_MS = 1500;

/** @type {{address: URL, isSending: boolean} | undefined} The page or the form that is on its way. */
let pending;
/** Whether that is a decision, an undo or a redo. */
let isSendingStep = false;
/** Whether a decision was refused because another page was on its way. */
let hasRefused = false;
/** @type {string | undefined} An undo or a redo that was asked for during such a step. */
let dueKey;
let lastSent = -Infinity;
/** How many loads have begun. A load or a refresh that one has overtaken is dropped. */
let loads = 0;
/** The address of what is shown, without its fragment. */
let shown = location.pathname + location.search;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/**
 * @param {string} url
 * @param {URLSearchParams} [body]
 */
async function fetchPage(url, body) {
  const response = await fetch(url, { method: body ? "POST" : "GET", body });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/** @param {Document} page */
function show(page) {
  document.title = page.title;
  document.querySelector(".complaint.toast")?.remove();
  main.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
  drafts.restore();
  unsaved.restore();
  main.focus({ preventScroll: true });
}

function focusedField() {
  const field = document.activeElement;
  return (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) && main.contains(field) ? field : undefined;
}

/**
 * Lets someone go on typing in the new page's field of the same kind.
 * @param {drafts.Field} old
 */
function takeOver(old) {
  const { draft } = old.dataset;
  const field = draft ? drafts.fieldFor(draft) : unsaved.successorOf(old);
  if (!field || field instanceof HTMLSelectElement) return;
  // It may have a draft of its own, or a reason that went unused.
  const before = draft && field.value !== old.value ? field.value : "";
  field.value = before + old.value;
  field.focus({ preventScroll: true });
  const { selectionStart: start, selectionEnd: end } = old;
  if (start !== null && end !== null) field.setSelectionRange(before.length + start, before.length + end);
  drafts.keep(field);
  if (old.closest(".unsent")) field.scrollIntoView({ block: "nearest" });
}

/**
 * A form's own address cannot be loaded again, so a page says where it is.
 * @param {Awaited<ReturnType<fetchPage>>} answer
 */
function addressOf({ response, page }) {
  const address = new URL(page.querySelector("main")?.dataset.here ?? response.url, location.href);
  // A reason that went unused has come back in the page.
  address.searchParams.delete("reason");
  return address;
}

/**
 * The page that is shown, with the confirmation that `next` would have had.
 * @param {URL} next
 */
function hereInPlaceOf(next) {
  const here = new URL(shown, location.href);
  for (const name of ["done", "skipped", "from"]) {
    const value = next.searchParams.get(name);
    if (value === null) here.searchParams.delete(name);
    else here.searchParams.set(name, value);
  }
  return here.href;
}

/**
 * Loads a page into this one.
 * @param {string} url
 * @param {{body?: URLSearchParams, sent?: Map<drafts.Field, string>, toTop?: boolean}} options
 */
async function load(url, { body, sent = new Map(), toTop = false }) {
  pending = { address: new URL(url, location.href), isSending: body !== undefined };
  const [turn, { hash }, fieldAtStart] = [++loads, pending.address, focusedField()];
  main.setAttribute("aria-busy", "true");
  unsaved.editedMeanwhile.clear();
  const fieldInUse = () => {
    const field = focusedField();
    return field && (field !== fieldAtStart || unsaved.editedMeanwhile.has(field)) ? field : undefined;
  };
  let isStepTaken = false;
  try {
    let answer = await fetchPage(url, body);
    if (turn !== loads) return;
    if (answer.response.ok) drafts.forget(sent);
    // What someone is typing is about the page that they see, so that page stays.
    if (answer.response.ok && drafts.wouldBeLeft(fieldInUse(), addressOf(answer).pathname)) {
      if (!body) return;
      answer = await fetchPage(hereInPlaceOf(addressOf(answer)));
    }
    const { response, page } = answer;
    if (!response.ok) {
      return complain(page.querySelector("[role=alert]")?.textContent ?? response.statusText, response.status === 401);
    }
    const [field, arrived] = [fieldInUse(), Object.assign(addressOf(answer), { hash })];
    unsaved.remember(body && url);
    goTo(arrived, page, toTop);
    if (field) takeOver(field);
    isStepTaken = arrived.searchParams.has("done");
  } catch {
    if (turn === loads) complain("The service cannot be reached. Reload the page to see whether your last step arrived.", false);
  } finally {
    if (turn === loads) finishLoad(isStepTaken);
  }
}

/**
 * @param {URL} address
 * @param {Document} page
 * @param {boolean} toTop
 */
function goTo(address, page, toTop) {
  const isAnotherPage = address.pathname !== location.pathname;
  history.pushState(null, "", address);
  shown = address.pathname + address.search;
  show(page);
  if (isAnotherPage || toTop || main.querySelector("#notice, #secret, .clash, form.narrow")) scrollTo(0, 0);
  document.getElementById(address.hash.slice(1))?.scrollIntoView({ block: "nearest" });
}

/** @param {boolean} isStepTaken */
function finishLoad(isStepTaken) {
  const due = /** @type {HTMLElement | null} */ (isStepTaken ? main.querySelector(`button[data-key="${dueKey}"]`) : null);
  if (hasRefused) complain("Nothing was decided, as another page was loading.", false);
  pending = dueKey = undefined;
  isSendingStep = hasRefused = false;
  due?.click();
  setTimeout(() => pending || main.removeAttribute("aria-busy"), lastSent + SETTLING_MS + TIMER_SLACK_MS - performance.now());
}

/** Whether replacing the page would take something from its reader. */
function isInUse() {
  const hasFocus = main.querySelector(":is(input, textarea, select):focus") !== null;
  return hasFocus || unsaved.editedFields().length > 0 || getSelection()?.isCollapsed === false;
}

/** While a run is being worked on, its page is replaced when it has reached another stage. */
async function refresh() {
  const stageOf = (/** @type {ParentNode} */ page) => page.querySelector("[data-refresh]")?.getAttribute("data-refresh");
  if (!stageOf(main) || pending) return;
  const loadsAtStart = loads;
  const { response, page } = await fetchPage(location.href);
  if (!response.ok || response.redirected || loads !== loadsAtStart) return;
  if (stageOf(page) !== stageOf(main) && !isInUse()) return show(page);
  const [progress, fresh] = [main, page].map((root) => root.querySelector("#proving"));
  if (progress && fresh) progress.textContent = fresh.textContent;
}

function refreshSoon() {
  // If it fails, the next one tries again.
  setTimeout(() => refresh().then(refreshSoon, refreshSoon), REFRESH_MS);
}

/**
 * Shows an error over the page, which stays as it is.
 * @param {string} message
 * @param {boolean} isSignedOut
 */
function complain(message, isSignedOut) {
  document.querySelector(".complaint.toast")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "notice bad sentence complaint toast", role: "alert" });
  const link = { href: "/sign-in", target: "_blank", textContent: "Sign in in another tab, and then try again here" };
  notice.append(message, " ", isSignedOut ? Object.assign(document.createElement("a"), link) : "");
  main.append(notice);
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[data-in-place], .diff a[href*='line=']");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!pending) load(link.href, { toTop: link.dataset.inPlace === "top" });
  // The box is there at once, whatever becomes of the page that will have it.
  if (link.closest("td.no") && main.querySelector("#decide")) drafts.boxAt(link).focus();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !("inPlace" in form.dataset)) return;
  event.preventDefault();
  if (pending?.isSending || performance.now() < lastSent + SETTLING_MS) return;
  // A key pressed before the next page is there may be meant for either page.
  hasRefused = pending !== undefined && pending.address.pathname !== location.pathname && Boolean(submitter?.matches("[name=kind]"));
  if (hasRefused) return;
  lastSent = performance.now();
  isSendingStep = submitter?.matches("[name=kind], [data-key], .undo") ?? false;
  const body = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  load(submitter?.getAttribute("formaction") ?? form.action, { body, sent: drafts.send(form, body) });
});

// Taking a step back at once is no slip, so it need not wait for the page to settle.
document.addEventListener("chord", (event) => {
  if (!(event instanceof CustomEvent) || !["u", "y"].includes(event.detail)) return;
  lastSent = -Infinity;
  if (!isSendingStep) return;
  dueKey = event.detail;
  event.preventDefault();
});

addEventListener("popstate", () => {
  if (shown !== location.pathname + location.search) location.reload();
});

refreshSoon();
