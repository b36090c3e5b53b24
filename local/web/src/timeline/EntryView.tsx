import { Brain, Ellipsis, Info, PackagePlus, ScrollText, Webhook } from "lucide-react";
import type { Entry, HookOutcome } from "../api/types";
import { OtherMachine } from "../conversation/OtherMachine";
import { type Text, t } from "../text/translate";
import { Boundary } from "../ui/Boundary";
import { IconButton, Preformatted } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { type Item, Menu, RightClickMenu } from "../ui/Menu";
import { CallCard } from "./CallCard";
import { Fold } from "./Fold";
import { Images } from "./Images";

const LONG_MESSAGE_CHARS = 2_000;

const HOOK_OUTCOMES: Record<HookOutcome, Text> = {
  passed: "Passed",
  rewrote: "Rewrote the call",
  blocked: "Blocked",
  halted: "Ended the turn",
  failed: "Failed",
};

const firstLine = (text: string) => text.trim().slice(0, 200).split("\n")[0];

interface Props {
  entry: Entry;
  menu: () => Item[];
  /** False in a template, where nothing runs. */
  isLive: boolean;
  /** A search has led here. */
  isSought?: boolean;
}

export function EntryView({ entry, menu, isLive, isSought }: Props) {
  return (
    <RightClickMenu items={menu}>
      <article className={`entry ${entry.kind}`} aria-current={isSought || undefined}>
        <Boundary>
          <Body entry={entry} isLive={isLive} />
        </Boundary>
        <Menu items={menu}>
          <IconButton icon={Ellipsis} label={t("More for this message")} className="icon entry-menu" />
        </Menu>
      </article>
    </RightClickMenu>
  );
}

function Body({ entry, isLive }: { entry: Entry; isLive: boolean }) {
  const head = (label: Text, text: string) => (
    <>
      <b>{t(label)}</b> <span className="clip grow">{firstLine(text)}</span>
    </>
  );
  switch (entry.kind) {
    case "user":
      return (
        <div className="bubble">
          {entry.text.length > LONG_MESSAGE_CHARS ? <Preformatted>{entry.text}</Preformatted> : entry.text}
          <Images images={entry.images} />
        </div>
      );
    case "reply":
      return <Markdown text={entry.text} />;
    case "tool_call":
      return <CallCard entry={entry} isLive={isLive} />;
    case "system":
      return (
        <Fold of={entry} icon={ScrollText} head={head("System prompt", entry.text)}>
          <Markdown text={entry.text} />
        </Fold>
      );
    case "reasoning":
      return (
        <Fold of={entry} icon={Brain} head={head("Reasoning", entry.text)}>
          <Markdown text={entry.text} />
        </Fold>
      );
    case "notice":
      return (
        <Fold
          of={entry}
          icon={Info}
          head={head("Told to the model", entry.passage?.title ?? entry.text.replace(/<[^>]*>/g, ""))}
        >
          <Preformatted>{entry.text}</Preformatted>
        </Fold>
      );
    case "tools_added":
      return (
        <Fold of={entry} icon={PackagePlus} head={head("Tools added", entry.tools.join(", "))}>
          <Preformatted>{entry.tools.join("\n")}</Preformatted>
        </Fold>
      );
    case "hook":
      return (
        <Fold
          of={entry}
          icon={Webhook}
          startsOpen={!!entry.text}
          head={
            <>
              <b>{t("Hook")}</b> <span className="clip grow">{entry.name}</span>
              <span className={["passed", "rewrote"].includes(entry.outcome) ? "badge" : "badge bad"}>
                {t(HOOK_OUTCOMES[entry.outcome])}
              </span>
              <OtherMachine machine={entry.machine} />
            </>
          }
        >
          <Preformatted>{`${entry.event}, ${entry.milliseconds} ms\n${entry.text}`.trim()}</Preformatted>
        </Fold>
      );
  }
}
