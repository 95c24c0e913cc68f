// @ts-check
// A key presses the control that names it.

document.documentElement.classList.add("scripted");

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector(":popover-open") && event.key !== "?") return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  // Holding a key down must not decide page after page.
  if (!(control instanceof HTMLElement) || (event.repeat && control instanceof HTMLButtonElement)) return;
  event.preventDefault();
  control.click();
});
