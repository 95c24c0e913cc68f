// @ts-check
// Narrows the export's list of files to those whose paths have the words that are typed.

const filter = /** @type {HTMLInputElement | null} */ (document.getElementById("file-filter"));

function applyFilter() {
  const words = filter?.value.toLowerCase().split(/\s+/) ?? [];
  for (const entry of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-path]"))) {
    entry.hidden = !words.every((word) => entry.dataset.path?.toLowerCase().includes(word));
  }
}

filter?.closest("label")?.removeAttribute("hidden");
filter?.addEventListener("input", applyFilter);
// A link to a file leads there even if the filter hides it.
addEventListener("hashchange", () => {
  const target = document.getElementById(location.hash.slice(1));
  if (!filter || !target?.closest("[data-path][hidden]")) return;
  filter.value = "";
  applyFilter();
  target.scrollIntoView();
});
