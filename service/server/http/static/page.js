// @ts-check
// Loads pages in place. Every link and form works without this too.

import "./compare.js";
import * as drafts from "./drafts.js";

/** How long after one form is sent another is ignored, as the second half of a double click would be. */
const SETTLING_MS = 500;
/** A timer may fire a little early, and the page must not look ready before it is. */
const TIMER_SLACK_MS = 10;
const REFRESH_MS = 1500;

let isBusy = false;
let isSendingDecision = false;
/** Whether an undo was asked for while the decision was on its way. */
let isUndoDue = false;
let lastSent = -Infinity;
/** How many loads have begun. A refresh that one has overtaken is dropped. */
let loads = 0;
/** @type {string | undefined} What has been typed while a line's comment box is on its way. */
let typedAhead;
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
  main.focus({ preventScroll: true });
}

function focusedField() {
  const field = document.activeElement;
  const isField = field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && field.selectionStart !== null);
  return isField && main.contains(field) ? field : undefined;
}

/**
 * Lets someone go on typing in the new page's field of the same kind.
 * @param {drafts.Field} old
 * @param {string} oldPath
 */
function takeOver(old, oldPath) {
  const draft = old.dataset.draft;
  const selector = draft ? `[data-draft="${CSS.escape(draft)}"]` : `[name="${CSS.escape(old.name)}"]:not([type=hidden])`;
  const field = /** @type {drafts.Field | null} */ (main.querySelector(selector));
  if (!field) return;
  const before = oldPath === location.pathname || !draft ? "" : field.value;
  sessionStorage.removeItem(`${oldPath} ${draft}`);
  field.value = before + old.value;
  field.focus({ preventScroll: true });
  field.setSelectionRange(before.length + (old.selectionStart ?? 0), before.length + (old.selectionEnd ?? 0));
  drafts.keep(field);
}

/**
 * Loads a page into this one.
 * @param {string} url
 * @param {{body?: URLSearchParams, sent?: Map<drafts.Field, string>, toTop?: boolean}} options
 */
async function load(url, { body, sent = new Map(), toTop = false }) {
  // A key pressed before the next page is there would decide on something unseen.
  if (isBusy) return;
  isBusy = true;
  loads += 1;
  main.setAttribute("aria-busy", "true");
  const [fieldAtStart, textAtStart] = [focusedField(), focusedField()?.value];
  let mayUndo = false;
  try {
    const { response, page } = await fetchPage(url, body);
    if (!response.ok) {
      return complain(page.querySelector("[role=alert]")?.textContent ?? response.statusText, response.status === 401);
    }
    const [field, oldPath] = [focusedField(), location.pathname];
    const isTyping = field && (field !== fieldAtStart || field.value !== textAtStart);
    // A reason that went unused comes back in the page.
    drafts.forget(sent);
    // A form's own address cannot be loaded again, so the page says where it is.
    const arrived = new URL(page.querySelector("main")?.dataset.here ?? response.url, location.href);
    arrived.searchParams.delete("reason");
    arrived.hash = new URL(url, location.href).hash;
    history.pushState(null, "", arrived);
    shown = arrived.pathname + arrived.search;
    show(page);
    if (arrived.pathname !== oldPath || toTop || main.querySelector("#notice, #secret, .clash, form.narrow")) scrollTo(0, 0);
    document.getElementById(arrived.hash.slice(1))?.scrollIntoView({ block: "nearest" });
    if (typedAhead !== undefined) startComment(typedAhead);
    if (isTyping) takeOver(field, oldPath);
    mayUndo = arrived.searchParams.has("done");
  } catch {
    complain("The service cannot be reached. Reload the page to see whether your last step arrived.", false);
  } finally {
    const shouldUndo = isUndoDue && mayUndo;
    isBusy = isSendingDecision = isUndoDue = false;
    typedAhead = undefined;
    if (shouldUndo) /** @type {HTMLElement | null} */ (main.querySelector("[data-key=u]"))?.click();
    setTimeout(() => isBusy || main.removeAttribute("aria-busy"), lastSent + SETTLING_MS + TIMER_SLACK_MS - performance.now());
  }
}

/** Whether replacing the page would take something from its reader. */
function isInUse() {
  const inputs = /** @type {HTMLInputElement[]} */ ([...main.querySelectorAll("input:not([data-draft], [type=hidden])")]);
  const isEdited = inputs.some((input) => input.value !== input.defaultValue || input.checked !== input.defaultChecked);
  return isEdited || main.querySelector(":is(input, textarea, select):focus") !== null || getSelection()?.isCollapsed === false;
}

/** While a run is being worked on, its page is replaced when it has reached another stage. */
async function refresh() {
  const stageOf = (/** @type {ParentNode} */ page) => page.querySelector("[data-refresh]")?.getAttribute("data-refresh");
  if (!stageOf(main) || isBusy) return;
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

/** @param {string} text */
function startComment(text) {
  const box = /** @type {HTMLTextAreaElement | null} */ (main.querySelector("[name=line_text]"));
  if (!box) return;
  box.focus();
  box.setRangeText(text, box.value.length, box.value.length, "end");
  drafts.keep(box);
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
  if (link.closest("td.no") && !isBusy) typedAhead = "";
  load(link.href, { toTop: link.dataset.inPlace === "top" });
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !("inPlace" in form.dataset)) return;
  event.preventDefault();
  if (isBusy || performance.now() < lastSent + SETTLING_MS) return;
  lastSent = performance.now();
  isSendingDecision = submitter?.matches("[name=kind]") ?? false;
  const body = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  load(submitter?.getAttribute("formaction") ?? form.action, { body, sent: drafts.send(form, body) });
});

// Taking a step back at once is no slip, so it need not wait for the page to settle.
document.addEventListener("chord", (event) => {
  if (!(event instanceof CustomEvent) || !["u", "y"].includes(event.detail)) return;
  lastSent = -Infinity;
  if (event.detail !== "u" || !isSendingDecision) return;
  isUndoDue = true;
  event.preventDefault();
});

addEventListener(
  "keydown",
  (event) => {
    if (typedAhead === undefined || focusedField() || event.ctrlKey || event.metaKey || event.altKey) return;
    typedAhead += event.key.length === 1 ? event.key : "";
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

addEventListener("popstate", () => {
  if (shown !== location.pathname + location.search) location.reload();
});

refreshSoon();
