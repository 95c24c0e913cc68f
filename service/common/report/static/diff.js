// @ts-check
// Pointing at an ID lights its uses on both sides and shows its definition. A click goes there.

const tip = Object.assign(document.createElement("div"), { className: "definition", hidden: true });
document.body.append(tip);

/** @param {Event} event */
function idAt(event) {
  return event.target instanceof Element ? event.target.closest(".diff .i") : null;
}

/**
 * The elements of the ID's own module, since each module has its own IDs.
 * @param {Element} id
 * @param {string} selector where `&` stands for anything of that module
 */
function inModule(id, selector) {
  const section = id.closest("[data-section]")?.getAttribute("data-section");
  return [...(id.closest(".diff")?.querySelectorAll(selector.replace("&", `[data-section="${section}"]`)) ?? [])];
}

/**
 * The lines on the page that define the ID, or else links to the hidden ones that do.
 * @param {Element} id
 */
function definitionsOf(id) {
  const start = `${id.textContent} = `;
  const shown = inModule(id, "& .code").filter((cell) => cell.textContent?.slice(1).trimStart().startsWith(start));
  return shown.length > 0 ? shown : inModule(id, ".definitions &").filter((link) => link.textContent?.startsWith(start));
}

function clear() {
  document.querySelectorAll(".lit").forEach((use) => use.classList.remove("lit"));
  tip.hidden = true;
}

document.addEventListener("mouseover", (event) => {
  clear();
  const id = idAt(event);
  if (!id) return;
  inModule(id, "& .i").forEach((use) => use.classList.toggle("lit", use.textContent === id.textContent));
  const elsewhere = definitionsOf(id).filter((definition) => !definition.contains(id));
  const lines = new Set(elsewhere.map((definition) => definition.textContent?.trim().replace(/^([+−])\s*/, "$1 ")));
  if (lines.size === 0) return;
  tip.textContent = [...lines].join("\n");
  tip.hidden = false;
  const box = id.getBoundingClientRect();
  tip.style.left = `${Math.max(0, Math.min(box.left, innerWidth - tip.offsetWidth - 24)) + scrollX}px`;
  tip.style.top = `${box.bottom + scrollY + 4}px`;
});

document.addEventListener("click", (event) => {
  const id = idAt(event);
  if (!id || getSelection()?.isCollapsed === false) return;
  const definitions = definitionsOf(id);
  const definition = (id.closest(".del") && definitions.find((cell) => cell.matches(".del"))) || definitions.at(-1);
  clear();
  if (definition instanceof HTMLAnchorElement) return definition.click();
  definition?.closest("details")?.setAttribute("open", "");
  const number = definition?.previousElementSibling?.querySelector("a") ?? definition?.parentElement?.querySelector("a");
  if (number) location.hash = number.id;
});

/** A link leads to what it names, even if that is folded away. */
function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  const folded = [];
  for (let fold = target.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
    if (!fold.open) folded.push(fold);
  }
  folded.forEach((fold) => (fold.open = true));
  if (target instanceof HTMLDetailsElement) target.scrollIntoView();
  else if (folded.length > 0) target.scrollIntoView({ block: "center" });
}

addEventListener("hashchange", unfoldTarget);
unfoldTarget();
