// @ts-check
// What is typed on a page stays with it for as long as the tab lives, until it has been sent.

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** The draft of a comment on a line is called like `line n12`, or `line n12 raw` in the raw diff. */
const OF_LINE = /^line ([on]\d+)( raw)?$/;

function fields() {
  return /** @type {Field[]} */ ([...main.querySelectorAll("[data-draft]")]);
}

/**
 * A line of a pattern's example, or of a shader's other output, belongs to the page of its file.
 * @param {Field} field
 */
function pageOf(field) {
  return field.dataset.page ?? location.pathname;
}

/** @param {Field} field */
function keyOf(field) {
  return `${pageOf(field)} ${field.dataset.draft}`;
}

/** @param {Field} field */
export function keep(field) {
  if (!field.dataset.draft) return;
  if (!field.value) return sessionStorage.removeItem(keyOf(field));
  sessionStorage.setItem(keyOf(field), field.value);
  const title = field.dataset.page ? field.closest("#shown, .sheet")?.querySelector(".path") : main.querySelector(".subject h1");
  sessionStorage.setItem(`title ${pageOf(field)}`, title?.textContent ?? "the summary");
}

/**
 * Whether the field is about something else than the page at `path`. A reason that is not begun yet may be about either.
 * @param {Field | undefined} field
 * @param {string} path
 */
export function wouldBeLeft(field, path) {
  const draft = field?.dataset.draft;
  return field !== undefined && draft !== undefined && (draft !== "reason" || field.value !== "") && pageOf(field) !== path;
}

/**
 * Gives a comment on a line a box of its own: under `row`, or else above the page's comment box.
 * @param {string} draft
 * @param {HTMLTableRowElement | null | undefined} row
 */
function addBox(draft, row) {
  const [, line = "", raw] = OF_LINE.exec(draft) ?? [];
  const place = `${line.startsWith("o") ? "old " : ""}line ${line.slice(1)}${raw ? " of the raw diff" : ""}`;
  const label = Object.assign(document.createElement("label"), { className: "unsent" });
  const box = Object.assign(document.createElement("textarea"), { rows: 1, maxLength: 10000 });
  box.dataset.draft = draft;
  label.append(`On ${place}, to be sent with your next comment or decision on this file`, box);
  if (row) {
    const below = document.createElement("tr");
    Object.assign(below.insertCell(), { className: "talk", colSpan: row.cells.length }).append(label);
    row.after(below);
    // A hunk is folded once it is decided.
    row.closest("details")?.setAttribute("open", "");
  } else {
    main.querySelector("#comments ~ .compose")?.before(label);
  }
  return box;
}

function isRawDiff() {
  return main.querySelector("#decide [name=raw][value=true]") !== null;
}

/**
 * @param {string} page
 * @param {string} draft
 */
function shownField(page, draft) {
  return fields().find((field) => pageOf(field) === page && field.dataset.draft === draft);
}

/**
 * This page's field for a draft. A line gets one if it has none.
 * @param {string} draft
 */
export function fieldFor(draft) {
  const [known, [, line, raw]] = [shownField(location.pathname, draft), OF_LINE.exec(draft) ?? []];
  if (known || !line || !main.querySelector("#decide [name=change]")) return known;
  return addBox(draft, Boolean(raw) === isRawDiff() ? document.getElementById(line)?.closest("tr") : null);
}

/**
 * The box for a comment on the line that `link` leads to.
 * @param {HTMLAnchorElement} link
 */
export function boxAt(link) {
  const query = new URL(link.href).searchParams;
  const draft = `line ${query.get("line")}${query.get("raw") === "true" ? " raw" : ""}`;
  const box = shownField(link.pathname, draft) ?? addBox(draft, link.closest("tr"));
  if (link.pathname !== location.pathname) box.dataset.page = link.pathname;
  box.value ||= sessionStorage.getItem(keyOf(box)) ?? "";
  return box;
}

/** Each stored draft's page and name. */
function stored() {
  const parts = Object.keys(sessionStorage).map((key) => /^(\/\S*) (.+)$/.exec(key));
  return parts.flatMap((found) => (found ? [{ page: found[1] ?? "", draft: found[2] ?? "" }] : []));
}

/** What was written on another page of the run goes nowhere until it is sent from there. */
function remindOfOthers() {
  const run = /^\/runs\/\d+/.exec(location.pathname)?.[0];
  const isElsewhere = (/** @type {string} */ page) => page !== location.pathname && `${page}/`.startsWith(`${run}/`);
  const pages = new Set(stored().map(({ page }) => page).filter(isElsewhere));
  if (pages.size === 0) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice warning", id: "unsent" });
  const link = (/** @type {string} */ href) =>
    Object.assign(document.createElement("a"), { href, textContent: sessionStorage.getItem(`title ${href}`) });
  notice.append("You have not sent what you wrote on ", ...[...pages].flatMap((page) => [link(page), ", "]).slice(0, -1), ".");
  main.querySelector(".tabs")?.after(notice);
}

export function restore() {
  const selected = /** @type {Field | null} */ (main.querySelector("[name=line_text]"));
  if (selected && isRawDiff()) selected.dataset.draft += " raw";
  stored().filter(({ page }) => page === location.pathname).forEach(({ draft }) => fieldFor(draft));
  for (const field of fields()) {
    field.value ||= sessionStorage.getItem(keyOf(field)) ?? "";
    keep(field);
  }
  remindOfOthers();
}

/**
 * Adds the comments on other lines to what a form sends, and returns the text of each draft that goes with it.
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} body
 */
export function send(form, body) {
  const others = form.id === "decide" ? fields().filter((field) => field.closest(".unsent") && !field.dataset.page) : [];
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
