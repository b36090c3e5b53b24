import type { KeyboardEvent } from "react";

export const isMac = navigator.platform.startsWith("Mac");

export const shortcut = (keys: string) =>
  isMac ? keys.replace("Ctrl+", "⌘").replace("Shift+", "⇧").replace("Alt+", "⌥") : keys;

/** Safari ends a composition before the Enter that confirms it, and marks that key only by its code. */
export const isComposing = ({ nativeEvent }: KeyboardEvent) => nativeEvent.isComposing || nativeEvent.keyCode === 229;

/** For a text area, where Enter alone is a new line. */
export function submitOnControlEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !isComposing(event)) {
    event.currentTarget.form?.requestSubmit();
  }
}

/** Up and Down move among the buttons and links of a list. */
export function moveWithArrows(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.defaultPrevented || event.altKey || isComposing(event)) return;
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-stop]")];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
  event.preventDefault();
}
