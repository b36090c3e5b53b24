import { Bot, ChevronsUpDown, type LucideIcon, X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { IconButton } from "../ui/controls";
import { confirm } from "../ui/Dialog";

/** For a card that can be closed unanswered. */
export function ClosableCard({
  icon: Icon,
  title,
  close,
  children,
}: {
  icon: LucideIcon;
  title: string;
  close: () => void;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={title}>
      <h2>
        <Icon /> <span className="grow">{title}</span>
        <IconButton icon={X} label={t("Close, and end the turn")} onClick={close} />
      </h2>
      {children}
    </section>
  );
}

export const mayApproveDespite = async (feedback: string) =>
  !feedback.trim() ||
  (await confirm(
    t("Approve without your feedback?"),
    t("What you have typed is not sent with an approval."),
    t("Approve the plan"),
  ));

/** The subagent that asks. */
export function AgentBadge({ agent }: { agent: string }) {
  return (
    <span className="badge accent">
      <Bot /> {visible(agent)}
    </span>
  );
}

/** It says so when it holds more than it shows, since that may be the part of a command that matters. */
export function CardBody({ children }: { children: ReactNode }) {
  const body = useRef<HTMLDivElement>(null);
  const [isTall, setTall] = useState(false);
  const [hidesMore, setHidesMore] = useState(false);
  const measure = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = body.current ?? {};
    setHidesMore(scrollHeight - scrollTop - clientHeight > 4);
  };
  useLayoutEffect(measure);
  const showMore = () => (isTall ? body.current?.scrollBy(0, body.current.clientHeight * 0.9) : setTall(true));
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must be able to reach it */}
      <div ref={body} className="card-body" data-tall={isTall} tabIndex={0} onScroll={measure}>
        {children}
      </div>
      {(hidesMore || isTall) && (
        <button
          type="button"
          className="quiet orange"
          style={{ visibility: hidesMore ? "visible" : "hidden" }}
          onClick={showMore}
        >
          <ChevronsUpDown /> {t("There is more below")}
        </button>
      )}
    </>
  );
}
