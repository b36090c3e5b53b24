import { useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_THE_END_PIXELS = 60;

/** Keeps the end in sight as things grow, until the user scrolls up or opens a card. */
export function useFollowing(atFirst: boolean) {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(atFirst);
  const [isFollowing, setFollowing] = useState(atFirst);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const left = new AbortController();
    let last = { top: 0, height: 0 };
    const measure = () => ({ top: element.scrollTop, height: element.scrollHeight - element.clientHeight });
    const note = (follows: boolean) => {
      following.current = follows;
      setFollowing(follows);
    };
    const scrolled = () => {
      const now = measure();
      if (now.height - now.top < NEAR_THE_END_PIXELS && now.top >= last.top) note(true);
      else if (now.top < last.top && now.height - now.top > last.height - last.top + 1) note(false);
      last = now;
    };
    const resized = new ResizeObserver(() => {
      if (following.current) element.scrollTop = element.scrollHeight;
      last = measure();
      if (last.top > 0 && last.height - last.top < 2) note(true);
      else if (last.height === 0) setFollowing(true);
    });
    resized.observe(element);
    resized.observe(content.current as HTMLElement);
    element.addEventListener("scroll", scrolled, left);
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && element.scrollTop > 0 && note(false), {
      passive: true,
      signal: left.signal,
    });
    element.addEventListener(
      "click",
      ({ target }) => (target as Element).closest(".fold-head[aria-expanded=false]") && note(false),
      left,
    );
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
  return { scroller, content, isFollowing, follow };
}
