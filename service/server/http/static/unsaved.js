// @ts-check
// Sending one form of a page keeps what has been changed in its others.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @type {Map<string, Control>} Controls of earlier pages, which wait for a page that has their form. */
const waiting = new Map();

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
  for (const control of editedFields()) {
    if (control.form?.method === "post" && control.form.action !== sentTo) waiting.set(keyOf(control), control);
  }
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
