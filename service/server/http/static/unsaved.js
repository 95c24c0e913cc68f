// @ts-check
// Sending a form keeps what has been changed in the page's others, and what is changed while it is on its way.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @type {Map<string, Control>} Controls of earlier pages, which wait for a page that has their form. */
const waiting = new Map();
/** @type {Set<EventTarget | null>} The controls that have been edited since the last load began. */
export const editedMeanwhile = new Set();

function controls() {
  const all = main.querySelectorAll(":is(input, textarea, select)[name]:not([data-draft], [type=hidden], [type=file])");
  return /** @type {Control[]} */ ([...all]);
}

/**
 * @param {Control} control
 * @returns {control is HTMLInputElement & {type: "checkbox" | "radio"}}
 */
function isTick(control) {
  return control.type === "checkbox" || control.type === "radio";
}

/** @param {Control} control */
function keyOf(control) {
  return JSON.stringify([control.form?.action, control.name, isTick(control) && control.value]);
}

/** @param {Control} control */
function isEdited(control) {
  if (control instanceof HTMLSelectElement) {
    return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
  }
  return isTick(control) ? control.checked !== control.defaultChecked : control.value !== control.defaultValue;
}

export function editedFields() {
  return controls().filter(isEdited);
}

/** @param {string} [sentTo] The address of the form that was sent, if one was. */
export function remember(sentTo) {
  const isUnsent = (/** @type {Control} */ control) => control.form?.action !== sentTo && isEdited(control);
  for (const control of controls().filter((control) => control.form?.method === "post")) {
    if (isUnsent(control) || editedMeanwhile.has(control)) waiting.set(keyOf(control), control);
  }
}

/**
 * The control of this page that stands for one of an earlier page.
 * @param {Control} old
 */
export function successorOf(old) {
  return controls().find((control) => keyOf(control) === keyOf(old));
}

export function restore() {
  for (const control of controls()) {
    const old = waiting.get(keyOf(control));
    if (!old) continue;
    waiting.delete(keyOf(control));
    if (isTick(control) && isTick(old)) control.checked = old.checked;
    else control.value = old.value;
  }
}

document.addEventListener("input", ({ target }) => editedMeanwhile.add(target));
