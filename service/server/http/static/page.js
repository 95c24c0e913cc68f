// @ts-check
// Adds keys and updates in place. Every key presses a link or button that works without it.

document.documentElement.classList.add("scripted");

let isBusy = false;
/** The address of what is shown, without its fragment. */
let shown = location.pathname + location.search;

/**
 * Loads a page into this one.
 * @param {string} url
 * @param {{body?: URLSearchParams, toTop?: boolean, isRefresh?: boolean}} options
 */
async function load(url, { body, toTop = false, isRefresh = false }) {
  // A key pressed before the next page is there would decide on something unseen.
  if (isBusy) return;
  isBusy = true;
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  main.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return complain(page.querySelector("[role=alert]")?.textContent ?? response.statusText);
    const arrived = new URL(response.url);
    const isOtherPage = arrived.pathname !== location.pathname;
    arrived.hash = new URL(url, location.href).hash;
    document.title = page.title;
    main.replaceChildren(...(page.querySelector("main")?.childNodes ?? []));
    history[isRefresh ? "replaceState" : "pushState"](null, "", arrived);
    shown = arrived.pathname + arrived.search;
    main.focus({ preventScroll: true });
    if (isOtherPage || toTop) scrollTo(0, 0);
    document.getElementById(arrived.hash.slice(1))?.scrollIntoView({ block: "nearest" });
  } catch {
    complain("The service cannot be reached. Reload the page to see whether your last step arrived.");
  } finally {
    isBusy = false;
    main.removeAttribute("aria-busy");
  }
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
  load(link.href, { toTop: link.dataset.inPlace === "top" });
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !("inPlace" in form.dataset)) return;
  event.preventDefault();
  const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]);
  load(form.action, { body: new URLSearchParams(fields) });
});

addEventListener("popstate", () => {
  if (shown !== location.pathname + location.search) location.reload();
});

setInterval(() => document.querySelector("[data-refresh]") && load(location.href, { isRefresh: true }), 1500);

/** @param {number} step */
function moveAmongRows(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-row]")]);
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
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  // Holding a key down must not decide page after page.
  if (event.repeat && control instanceof HTMLButtonElement) return;
  if (control instanceof HTMLInputElement) control.focus();
  else if (control instanceof HTMLElement) control.click();
  else if (event.key === "j" || event.key === "k") moveAmongRows(event.key === "j" ? 1 : -1);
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
