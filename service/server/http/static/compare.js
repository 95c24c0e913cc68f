// @ts-check
// Each side of the Compare page has one source, which is whatever was given last.

document.addEventListener("input", ({ target }) => {
  const zone = target instanceof HTMLElement && target.closest(".drop");
  if (!zone) return;
  // The result is that of other inputs now.
  document.getElementById("comparison")?.remove();
  for (const input of zone.querySelectorAll("input")) {
    if (input === target) continue;
    if (input.type === "file") input.value = "";
    else input.checked = false;
  }
  const text = zone.querySelector("textarea");
  if (text && text !== target) text.value = "";
});

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    const zone = event.target instanceof Element && event.target.closest(".drop");
    if (!zone || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    const input = /** @type {HTMLInputElement} */ (zone.querySelector("[type=file]"));
    if (type !== "drop") return;
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
