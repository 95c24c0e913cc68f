// @ts-check
// A key presses the control that names it. A plain key only moves about. A button that changes something needs a
// modifier with its key, which no prose has, so text that misses its field can never decide.

document.documentElement.classList.add("scripted");

/** On a Mac the Option key types letters, so Control stands in for it. */
const IS_MAC = /^(Mac|iP)/.test(navigator.platform);
const MODIFIER = IS_MAC ? "Ctrl" : "Alt";
const HINT_MS = 3000;

document.documentElement.style.setProperty("--modifier", `"${MODIFIER}+"`);

/** Enter and Space are prose too. They press another form's button only if the key before them was the Tab that led to it. */
let hasJustTabbed = false;
let isSpaceRefused = false;

/** @param {EventTarget | null} element */
function changesSomething(element) {
  return element instanceof HTMLButtonElement && element.type === "submit" && element.form?.method === "post";
}

/**
 * Even Tab and Enter do not press such a button, as they follow a reason out of habit.
 * @param {EventTarget | null} element
 * @returns {element is HTMLButtonElement}
 */
function decides(element) {
  return element instanceof Element && changesSomething(element) && element.matches("[data-key], [name=kind], .undo");
}

/** @param {string} key */
function controlOf(key) {
  return /** @type {HTMLElement | null} */ (document.querySelector(`[data-key="${CSS.escape(key)}"]`));
}

/** @param {HTMLElement} button */
function hintAt(button) {
  document.querySelector(".hint")?.remove();
  const { key } = button.dataset;
  const textContent = `${button.textContent}: press ${key ? `${MODIFIER}+${key.toUpperCase()}` : "Alt+Enter"}`;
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
  const button = controlOf(key);
  // Holding a key down must not decide page after page.
  const isTakenOver = !event.repeat && !document.dispatchEvent(new CustomEvent("chord", { detail: key, cancelable: true }));
  if (!isTakenOver && !changesSomething(button)) return;
  event.preventDefault();
  if (!isTakenOver && !event.repeat) button?.click();
}

document.addEventListener("pointerdown", () => (hasJustTabbed = false));

document.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  const isPress = key === "Enter" || key === " ";
  const isRefused = isPress && changesSomething(target) && (decides(target) || !hasJustTabbed);
  if (key !== "Shift") hasJustTabbed = key === "Tab";
  isSpaceRefused = isRefused && key === " ";
  if (isRefused) {
    event.preventDefault();
    if (!decides(target) || event.repeat) return;
    return key === "Enter" && altKey ? target.click() : hintAt(target);
  }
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
