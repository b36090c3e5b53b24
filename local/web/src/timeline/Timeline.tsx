// Only the entries in sight are in the document, so a long conversation costs no more than a short one.

import { ArrowDown, Brain } from "lucide-react";
import { memo, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import { type CacheSnapshot, Virtualizer, type VirtualizerHandle } from "virtua";
import { useConversation, useView } from "../conversation/store";
import { openMentioned } from "../panels/files/mentioned";
import { useNavigation } from "../state/navigation";
import { t } from "../text/translate";
import { IconButton } from "../ui/controls";
import { GrowingMarkdown } from "../ui/Markdown";
import { OpenPlace } from "../ui/PlaceLink";
import { EntryView } from "./EntryView";
import { entryMenu } from "./entryMenu";
import { Fold } from "./Fold";
import { Hints } from "./Hints";
import { Reads, withRunsOfReads } from "./Reads";
import { whenSoughtIsDrawn } from "./sought";
import { TurnStatus } from "./TurnStatus";
import { useFollowing } from "./useFollowing";

/** What is arriving has the row that its entry will have, so that nothing moves when it is complete. */
type Item = ReturnType<typeof withRunsOfReads>[number] | "reasoning" | "reply";

/** Where the user was reading, in each conversation that was left before its end. */
const places = new Map<string, { sizes: CacheSnapshot; offset: number; length: number }>();

const ABOVE_A_MATCH_PIXELS = 60;

const Row = memo(({ item, isSought }: { item: Item; isSought: boolean }) => {
  if (item === "reasoning") return <ArrivingReasoning />;
  if (item === "reply") return <ArrivingReply />;
  if (Array.isArray(item)) return <Reads key={item[0]?.id} calls={item} />;
  return <EntryView key={item.id} entry={item} menu={() => entryMenu(item)} isLive isSought={isSought} />;
});

export function Timeline() {
  const id = useView(({ id }) => id);
  const timeline = useView(({ timeline }) => timeline);
  const isDraft = useView(({ is_draft }) => is_draft);
  const isReasoning = useConversation(({ reasoning }) => !!reasoning);
  const isReplying = useView(({ partial_text }) => !!partial_text);
  const rows = useMemo(() => withRunsOfReads(timeline), [timeline]);
  const items: Item[] = [...rows];
  if (isReasoning) items.push("reasoning");
  if (isReplying) items.push("reply");

  const list = useRef<VirtualizerHandle>(null);
  const [place] = useState(() => (places.get(id)?.length === items.length ? places.get(id) : undefined));
  const { conversation, match, visits } = useNavigation();
  const entry = match?.entry;
  const sought = conversation === id && entry ? rows.findIndex((row) => !Array.isArray(row) && row.id === entry) : -1;
  const { scroller, content, isFollowing, follow, stopFollowing } = useFollowing(!place && sought < 0);
  const remember = () => {
    if (isFollowing || !list.current) places.delete(id);
    else places.set(id, { sizes: list.current.cache, offset: list.current.scrollOffset, length: items.length });
  };
  const leave = useEffectEvent(remember);
  useLayoutEffect(() => {
    if (place) list.current?.scrollTo(place.offset);
    return () => leave();
  }, [place]);

  const goToSought = useEffectEvent(() => {
    if (sought < 0) return;
    stopFollowing();
    const scrollTo = (depth: number) =>
      list.current?.scrollToIndex(sought, { align: "start", offset: depth - ABOVE_A_MATCH_PIXELS });
    scrollTo(0);
    return whenSoughtIsDrawn(match?.snippet?.matched ?? "", scrollTo);
  });
  useLayoutEffect(() => goToSought(), [visits]);

  const lastMessage = timeline.findLast(({ kind }) => kind === "user")?.id;
  const [firstSeen] = useState(lastMessage);
  useLayoutEffect(() => {
    if (lastMessage !== firstSeen) follow();
  }, [follow, lastMessage, firstSeen]);
  return (
    <div className="timeline">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must be able to reach it */}
      <section ref={scroller} tabIndex={0} aria-label={t("Timeline")}>
        <div ref={content}>
          <OpenPlace value={openMentioned}>
            <Virtualizer ref={list} data={items} cache={place?.sizes} scrollRef={scroller} bufferSize={400}>
              {(item, at) => <Row key={at} item={item} isSought={at === sought} />}
            </Virtualizer>
          </OpenPlace>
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

function ArrivingReply() {
  return (
    <div className="entry reply">
      <GrowingMarkdown text={useView(({ partial_text }) => partial_text)} />
    </div>
  );
}

function ArrivingReasoning() {
  const text = useConversation(({ reasoning = "" }) => reasoning);
  const [itself] = useState({});
  const head = (
    <>
      <b>{t("Reasoning")}</b>{" "}
      <span className="clip grow">
        {text
          .slice(-300)
          .trim()
          .split(/\n|(?<=[.!?。]) /)
          .at(-1)}
      </span>
    </>
  );
  return (
    <div className="entry reasoning">
      <Fold of={itself} icon={Brain} head={head}>
        <GrowingMarkdown text={text} />
      </Fold>
    </div>
  );
}
