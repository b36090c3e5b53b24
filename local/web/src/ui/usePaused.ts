import { useEffect, useState } from "react";

const TYPING_PAUSE_MILLISECONDS = 150;

/** The text as it was when the user last paused. */
export function usePaused(text: string) {
  const [paused, setPaused] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setPaused(text), TYPING_PAUSE_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [text]);
  return paused;
}
