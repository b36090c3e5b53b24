import { useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_THE_END_PIXELS = 60;
/** For this long after a row is measured, the list itself may move the view. */
const SETTLING_MILLISECONDS = 1_000;

/** Keeps the end in sight as things grow, until the user scrolls up or opens a card. */
export function useFollowing(atFirst: boolean) {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(atFirst);
  const [isFollowing, setFollowing] = useState(atFirst);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const left = new AbortController();
    const listening = { passive: true, signal: left.signal };
    let [lastTop, lastHeight, resizedAt, isHeld] = [0, 0, performance.now(), false];
    const distance = () => element.scrollHeight - element.clientHeight - element.scrollTop;
    const note = (follows: boolean) => {
      following.current = follows;
      setFollowing(follows);
    };
    const leave = () => element.scrollTop > 0 && note(false);
    const keepUp = () => {
      if (following.current) element.scrollTop = element.scrollHeight;
      lastTop = element.scrollTop;
    };

    const scrolled = () => {
      const isResizing = element.scrollHeight !== lastHeight || performance.now() - resizedAt < SETTLING_MILLISECONDS;
      const isTheUsers = isHeld || !isResizing;
      if (element.scrollTop > lastTop && distance() < NEAR_THE_END_PIXELS) note(true);
      else if (element.scrollTop < lastTop && distance() > 1 && isTheUsers) note(false);
      keepUp();
    };
    const resized = new ResizeObserver(() => {
      [lastHeight, resizedAt] = [element.scrollHeight, performance.now()];
      keepUp();
    });
    resized.observe(element);
    resized.observe(content.current as HTMLElement);
    element.addEventListener("scroll", scrolled, listening);
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && leave(), listening);
    element.addEventListener("touchmove", leave, listening);
    element.addEventListener(
      "keydown",
      ({ key }) => ["ArrowUp", "PageUp", "Home", "Tab"].includes(key) && leave(),
      listening,
    );
    element.addEventListener("click", ({ target }) => (target as Element).closest(".fold-head") && leave(), listening);
    for (const type of ["mousedown", "mouseup"]) {
      addEventListener(type, () => (isHeld = type === "mousedown"), listening);
    }
    return () => {
      resized.disconnect();
      left.abort();
    };
  }, []);

  const follow = useCallback(() => {
    following.current = true;
    setFollowing(true);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, []);
  const stopFollowing = () => {
    following.current = false;
    setFollowing(false);
  };
  return { scroller, content, isFollowing, follow, stopFollowing };
}
