// Shortcuts. An element names its own with `data-key`, and j and k move among those with `data-row`.

const isField = (element: Element) => element.matches("input, textarea, select");

function step(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.indexOf(document.activeElement as HTMLElement);
  const open = rows.findIndex((row) => row.closest(".open"));
  const next = rows[(at < 0 ? open : at) + by];
  next?.focus();
  if (open >= 0) next?.click();
}

export function onShortcut(event: KeyboardEvent): void {
  const { key } = event;
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (isField(target)) {
    if (key === "Escape") target.blur();
  } else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else {
    const named = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
    if (!named) return;
    event.preventDefault();
    if (isField(named)) named.focus();
    else named.click();
  }
}
