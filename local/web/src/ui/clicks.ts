// A click is for the control that the user saw, and not for one that has just taken its place.

import { useEffect, useState } from "react";

/** Longer than the gap in a double click, and shorter than it takes to read anything. */
const SETTLING_MILLISECONDS = 500;
const ACTS_ONCE = "button, [role^=menuitem]";

let lastTarget: EventTarget | null = null;

export function ignoreStrayClick(event: MouseEvent) {
  // A key goes where the user has put the focus, which no new control takes.
  if (event.detail === 0) return;
  const target = event.target as Element;
  const control = target.closest(`${ACTS_ONCE}, a, label, input[type=checkbox], input[type=radio]`);
  const isSecondHalf = event.detail > 1 && (!!target.closest(ACTS_ONCE) || control !== lastTarget);
  if (control && (isSecondHalf || control.closest("[data-settling]"))) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.detail === 1) {
    lastTarget = control;
  }
}

/** Attributes for an element whose controls ignore clicks for a moment, at first and whenever `contents` changes. */
export function useSettling(contents: unknown) {
  const [settled, setSettled] = useState<{ contents: unknown }>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled({ contents }), SETTLING_MILLISECONDS);
    return () => {
      clearTimeout(timer);
      setSettled(undefined);
    };
  }, [contents]);
  return settled && settled.contents === contents ? {} : { "data-settling": true, "aria-disabled": true };
}
