// @ts-check
// What is typed on a page stays with it for as long as the tab lives, until it has been sent.

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** The draft of a comment on a line is called like `line n12`, or `line n12 raw` in the raw diff. */
const OF_LINE = /^line ([on]\d+)( raw)?$/;

function fields() {
  return /** @type {Field[]} */ ([...main.querySelectorAll("[data-draft]")]);
}

/** @param {HTMLElement} field */
function keyOf(field) {
  return `${location.pathname} ${field.dataset.draft}`;
}

/** @param {Field} field */
export function keep(field) {
  if (!field.dataset.draft) return;
  if (field.value) sessionStorage.setItem(keyOf(field), field.value);
  else sessionStorage.removeItem(keyOf(field));
}

/**
 * Gives an unsent comment a box of its own: under its line, or above the page's comment box if that line is not shown.
 * @param {string} draft
 * @param {boolean} isRaw
 */
function addBox(draft, isRaw) {
  const [, line = "", raw] = OF_LINE.exec(draft) ?? [];
  if (!line) return;
  const place = `${line.startsWith("o") ? "old " : ""}line ${line.slice(1)}${raw ? " of the raw diff" : ""}`;
  const label = Object.assign(document.createElement("label"), { className: "unsent" });
  const box = Object.assign(document.createElement("textarea"), { rows: 1, maxLength: 10000 });
  box.dataset.draft = draft;
  label.append(`On ${place}, to be sent with your next comment or decision`, box);
  const row = Boolean(raw) === isRaw && document.getElementById(line)?.closest("tr");
  if (!row) return main.querySelector("#comments ~ .compose")?.before(label);
  const below = document.createElement("tr");
  Object.assign(below.insertCell(), { className: "talk", colSpan: row.cells.length }).append(label);
  row.after(below);
}

export function restore() {
  const isRaw = main.querySelector("#decide [name=raw][value=true]") !== null;
  const selected = /** @type {Field | null} */ (main.querySelector("[name=line_text]"));
  if (selected && isRaw) selected.dataset.draft += " raw";
  const start = `${location.pathname} `;
  const stored = Object.keys(sessionStorage).filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
  stored.filter((draft) => draft !== selected?.dataset.draft).forEach((draft) => addBox(draft, isRaw));
  for (const field of fields()) {
    field.value ||= sessionStorage.getItem(keyOf(field)) ?? "";
    keep(field);
  }
}

/**
 * Adds the comments on other lines to what a form sends, and returns the text of each draft that goes with it.
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} body
 */
export function send(form, body) {
  const others = form.id === "decide" ? fields().filter((field) => field.closest(".unsent")) : [];
  const comments = others.map((field) => {
    const [, line, raw] = OF_LINE.exec(field.dataset.draft ?? "") ?? [];
    return { line, raw: Boolean(raw), text: field.value };
  });
  if (comments.length > 0) body.set("other_lines", JSON.stringify(comments));
  return new Map([...others, ...fields().filter((field) => field.form === form)].map((field) => [field, field.value]));
}

/**
 * What has been typed since the form was sent is still a draft.
 * @param {Map<Field, string>} sent
 */
export function forget(sent) {
  for (const [field, text] of sent) {
    if (field.value.startsWith(text)) field.value = field.value.slice(text.length);
    keep(field);
  }
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) keep(target);
});
restore();
