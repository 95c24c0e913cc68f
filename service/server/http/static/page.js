// @ts-check
// Adds keys and updates in place. Every key presses a link or button that works without it.

document.documentElement.classList.add("scripted");

/** How long after one form is sent another is ignored, as the second half of a double click would be. */
const SETTLING_MS = 500;
/** A timer may fire a little early, and the page must not look ready before it is. */
const TIMER_SLACK_MS = 10;

let isBusy = false;
let lastSent = -Infinity;
/** @type {string | undefined} What has been typed while a line's comment box is on its way. */
let typedAhead;
/** The address of what is shown, without its fragment. */
let shown = location.pathname + location.search;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** The fields whose text is kept for as long as the tab lives, until it has been sent. */
function draftFields() {
  return /** @type {HTMLInputElement[]} */ ([...main.querySelectorAll("[data-draft]")]);
}

/** @param {HTMLElement} field */
function draftKey(field) {
  return `${location.pathname} ${field.dataset.draft}`;
}

function restoreDrafts() {
  for (const field of draftFields()) {
    field.value ||= sessionStorage.getItem(draftKey(field)) ?? "";
    if (field.value) sessionStorage.setItem(draftKey(field), field.value);
  }
}

restoreDrafts();
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement)) return;
  if (target.dataset.draft) sessionStorage.setItem(draftKey(target), target.value);
  // Whoever edits the text on the Compare page means that, and not the file that was kept.
  const kept = target.matches(".drop textarea") && target.closest(".drop")?.querySelector("[type=checkbox]");
  if (kept instanceof HTMLInputElement) kept.checked = false;
});

/**
 * Loads a page into this one.
 * @param {string} url
 * @param {{body?: URLSearchParams, toTop?: boolean, isRefresh?: boolean}} options
 */
async function load(url, { body, toTop = false, isRefresh = false }) {
  // A key pressed before the next page is there would decide on something unseen.
  if (isBusy) return;
  isBusy = true;
  main.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return complain(page.querySelector("[role=alert]")?.textContent ?? response.statusText);
    // A reason that went unused comes back in the page.
    for (const field of draftFields().filter((field) => body?.get(field.name) === field.value)) {
      sessionStorage.removeItem(draftKey(field));
    }
    // A form's own address cannot be loaded again, so the page says where it is.
    const arrived = new URL(page.querySelector("main")?.dataset.here ?? response.url, location.href);
    arrived.searchParams.delete("reason");
    const isOtherPage = arrived.pathname !== location.pathname;
    arrived.hash = new URL(url, location.href).hash;
    document.title = page.title;
    main.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
    history[isRefresh ? "replaceState" : "pushState"](null, "", arrived);
    shown = arrived.pathname + arrived.search;
    restoreDrafts();
    main.focus({ preventScroll: true });
    if (isOtherPage || toTop || main.querySelector("#notice, #secret, form.narrow")) scrollTo(0, 0);
    document.getElementById(arrived.hash.slice(1))?.scrollIntoView({ block: "nearest" });
    if (typedAhead !== undefined) startComment(typedAhead);
  } catch {
    complain("The service cannot be reached. Reload the page to see whether your last step arrived.");
  } finally {
    isBusy = false;
    typedAhead = undefined;
    setTimeout(() => isBusy || main.removeAttribute("aria-busy"), lastSent + SETTLING_MS + TIMER_SLACK_MS - performance.now());
  }
}

/** @param {string} text */
function startComment(text) {
  const box = /** @type {HTMLTextAreaElement | null} */ (main.querySelector(".talk textarea"));
  box?.focus();
  box?.setRangeText(text, box.value.length, box.value.length, "end");
  box?.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * Shows an error above the page, which keeps what was typed into it.
 * @param {string} message
 */
function complain(message) {
  document.querySelector("main > [role=alert]")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "notice bad sentence", role: "alert", textContent: message });
  document.querySelector("main")?.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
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
  const fields = [...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]);
  load(submitter?.getAttribute("formaction") ?? form.action, { body: new URLSearchParams(fields) });
});

addEventListener("popstate", () => {
  if (shown !== location.pathname + location.search) location.reload();
});

setInterval(() => document.querySelector("[data-refresh]") && load(location.href, { isRefresh: true }), 1500);

/**
 * @param {string} selector
 * @param {number} step
 */
function moveAmong(selector, step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLElement && event.target.matches("input:not([type=checkbox]), textarea, select")) {
    const isDone = event.key === "Escape" || (event.key === "Enter" && event.target.matches(".decide input"));
    if (isDone) document.querySelector("main")?.focus({ preventScroll: true });
    return;
  }
  if (typedAhead !== undefined) {
    typedAhead += event.key.length === 1 ? event.key : "";
    return event.preventDefault();
  }
  if (document.querySelector(":popover-open") && event.key !== "?") return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  // Holding a key down must not decide page after page.
  if (event.repeat && control instanceof HTMLButtonElement) return;
  if (control instanceof HTMLInputElement) control.focus();
  else if (control instanceof HTMLElement) control.click();
  else if (event.key === "j" || event.key === "k") moveAmong("[data-row]", event.key === "j" ? 1 : -1);
  else if (event.key === "l" || event.key === "L") moveAmong(".hunk[open] td.no:is(.add, .del) a", event.key === "l" ? 1 : -1);
  else return;
  event.preventDefault();
});

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    const zone = event.target instanceof Element && event.target.closest(".drop");
    if (!zone || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    const input = zone.querySelector("input");
    if (type === "drop" && input) input.files = event.dataTransfer.files;
  });
}
