// Only the entries in sight are in the document, so a long conversation costs no more than a short one.

import { ArrowDown } from "lucide-react";
import { memo, useCallback, useLayoutEffect, useRef, useState } from "react";
import { Virtualizer } from "virtua";
import type { Entry } from "../api/types";
import { useView } from "../conversation/store";
import { t } from "../text/translate";
import { IconButton } from "../ui/controls";
import { EntryView } from "./EntryView";
import { entryMenu } from "./entryMenu";
import { Hints } from "./Hints";
import { TurnStatus } from "./TurnStatus";

const NEAR_THE_END_PIXELS = 60;

const Row = memo(({ entry }: { entry: Entry }) => <EntryView entry={entry} menu={() => entryMenu(entry)} isLive />);

export function Timeline() {
  const timeline = useView(({ timeline }) => timeline);
  const isDraft = useView(({ is_draft }) => is_draft);
  const { scroller, content, isFollowing, follow } = useFollowing();
  const lastMessage = timeline.findLast(({ kind }) => kind === "user")?.id;
  useLayoutEffect(follow, [follow, lastMessage]);
  return (
    <div className="timeline">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must be able to reach it */}
      <section ref={scroller} tabIndex={0} aria-label={t("Timeline")}>
        <div ref={content}>
          <Virtualizer data={timeline} scrollRef={scroller} bufferSize={400}>
            {(entry) => <Row key={entry.id} entry={entry} />}
          </Virtualizer>
          <TurnStatus />
          {isDraft && timeline.length < 2 && <Hints />}
        </div>
      </section>
      {!isFollowing && (
        <IconButton icon={ArrowDown} label={t("Go to the end")} className="icon to-end" onClick={follow} />
      )}
    </div>
  );
}

/** Keeps the end in sight as things grow, until the user scrolls up or opens a card. */
function useFollowing() {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const [isFollowing, setFollowing] = useState(true);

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
      if (last.height - last.top < 2) note(true);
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
