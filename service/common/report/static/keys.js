// @ts-check
// A key presses the control that names it. A plain key only moves about. A button that changes something needs a
// modifier with its key, which no prose has, so text that misses its field can never decide.

document.documentElement.classList.add("scripted");

/** On a Mac the Option key types letters, so Control stands in for it. */
const IS_MAC = /^(Mac|iP)/.test(navigator.platform);
const MODIFIER = IS_MAC ? "Ctrl" : "Alt";
const HINT_MS = 3000;

document.documentElement.style.setProperty("--modifier", `"${MODIFIER}+"`);

/** Enter and Space are prose too. They press such a button only if the key before them was the Tab that led to it. */
let hasJustTabbed = false;
let isSpaceRefused = false;

/** @param {EventTarget | null} element */
function changesSomething(element) {
  return element instanceof HTMLButtonElement && element.type === "submit" && element.form?.method === "post";
}

/** @param {string} key */
function controlOf(key) {
  return /** @type {HTMLElement | null} */ (document.querySelector(`[data-key="${CSS.escape(key)}"]`));
}

/** @param {HTMLElement} button */
function hintAt(button) {
  document.querySelector(".hint")?.remove();
  const textContent = `${button.textContent}: press ${MODIFIER}+${button.dataset.key?.toUpperCase()}`;
  const hint = Object.assign(document.createElement("p"), { className: "notice toast hint", role: "status", textContent });
  document.body.append(hint);
  setTimeout(() => hint.remove(), HINT_MS);
}

/**
 * @param {string} selector
 * @param {number} step
 */
function moveAmong(selector, step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.focus();
}

/**
 * Says whether the key means anything here.
 * @param {string} key
 */
function pressPlain(key) {
  const control = controlOf(key);
  if (control && changesSomething(control)) hintAt(control);
  else if (control instanceof HTMLInputElement) control.focus();
  else if (control) control.click();
  else if (key === "j" || key === "k") moveAmong("[data-row]", key === "j" ? 1 : -1);
  else if (key === "l" || key === "L") moveAmong(".hunk[open] td.no:is(.add, .del) a", key === "l" ? 1 : -1);
  else return false;
  return true;
}

/** @param {KeyboardEvent} event */
function pressChord(event) {
  // A layout without Latin letters goes by where the key is.
  const key = (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  const isTakenOver = !document.dispatchEvent(new CustomEvent("chord", { detail: key, cancelable: true }));
  const button = controlOf(key);
  if (!isTakenOver && !changesSomething(button)) return;
  event.preventDefault();
  // Holding a key down must not decide page after page.
  if (!isTakenOver && !event.repeat) button?.click();
}

document.addEventListener("pointerdown", () => (hasJustTabbed = false));

document.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  const isRefused = (key === "Enter" || key === " ") && changesSomething(target) && !hasJustTabbed;
  if (key !== "Shift") hasJustTabbed = key === "Tab";
  isSpaceRefused = isRefused && key === " ";
  if (isRefused) return event.preventDefault();
  if (event.isComposing || (document.querySelector(":popover-open") && key !== "?")) return;

  const isInField = target instanceof HTMLElement && target.matches("input:not([type=checkbox]), textarea, select");
  // In a Mac's fields, Control with a letter edits the text.
  const isChord = !metaKey && !event.shiftKey && (IS_MAC ? ctrlKey && !altKey && !isInField : altKey && !ctrlKey);
  if (isChord) return pressChord(event);
  if (altKey || ctrlKey || metaKey) return;
  if (isInField && key === "Escape") document.querySelector("main")?.focus({ preventScroll: true });
  if (!isInField && pressPlain(key)) event.preventDefault();
});

// Firefox presses a button when Space comes up again.
document.addEventListener("keyup", (event) => {
  if (isSpaceRefused && event.key === " ") event.preventDefault();
});
