// @ts-check
// Sends the local review's decisions without leaving the page, so that no key is lost between two pages.

let isSending = false;
/** @type {string | undefined} An undo or a redo that was asked for while a step was on its way. */
let dueKey;
/** The query of what is shown. */
let shown = location.search;

/** @param {string} url */
async function send(url) {
  const response = await fetch(url, { method: "POST" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(response.statusText);
  // An undo of a step that was refused would take back another.
  if (new URL(response.url).searchParams.has("refused")) dueKey = undefined;
  history.pushState(null, "", response.url);
  shown = location.search;
  document.title = page.title;
  for (const part of ["header", "main"]) document.querySelector(part)?.replaceWith(page.querySelector(part) ?? "");
  scrollTo(0, 0);
}

function complain() {
  const textContent = "The review cannot be reached. Reload the page to see whether your last step arrived.";
  const notice = Object.assign(document.createElement("p"), { className: "notice bad toast", role: "alert", textContent });
  document.querySelector("main")?.append(notice);
  dueKey = undefined;
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !form.closest("main")) return;
  event.preventDefault();
  // A key pressed before the next page is there would decide on something unseen.
  if (isSending) return;
  isSending = true;
  form.closest("main")?.setAttribute("aria-busy", "true");
  await send(submitter?.getAttribute("formaction") ?? form.action).catch(complain);
  document.querySelector("main")?.removeAttribute("aria-busy");
  const due = /** @type {HTMLElement | null} */ (document.querySelector(`button[data-key="${dueKey}"]`));
  [isSending, dueKey] = [false, undefined];
  due?.click();
});

document.addEventListener("chord", (event) => {
  if (!isSending || !(event instanceof CustomEvent) || !["u", "y"].includes(event.detail)) return;
  dueKey = event.detail;
  event.preventDefault();
});

addEventListener("popstate", () => {
  if (shown !== location.search) location.reload();
});
