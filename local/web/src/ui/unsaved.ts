// Whether a part of the page holds work that closing it would drop.

function isEdited(field: Element) {
  if (field instanceof HTMLSelectElement) {
    const initial = [...field.options].findIndex(({ defaultSelected }) => defaultSelected);
    return field.selectedIndex !== Math.max(initial, 0);
  }
  const input = field as HTMLInputElement;
  return input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value !== input.defaultValue;
}

/** A named field counts, unless it is below `data-throwaway`. State that no field shows is marked `data-unsaved`. */
export function holdsUnsaved(part: Element | null) {
  const fields = [...(part?.querySelectorAll("form [name]") ?? [])].filter(
    (field) => !field.closest("[data-throwaway]"),
  );
  return !!part?.querySelector("[data-unsaved=true]") || fields.some(isEdited);
}

export function askBeforeLeaving(event: BeforeUnloadEvent) {
  if ([...document.querySelectorAll(".dialog")].some(holdsUnsaved)) event.preventDefault();
}
