// What comes after the last entry: what the turn waits for, or how it ended.

import { FileDiff, TriangleAlert } from "lucide-react";
import { act } from "../api/call";
import type { Live } from "../conversation/events";
import { useConversation } from "../conversation/store";
import { show } from "../state/navigation";
import { prefer } from "../state/preferences";
import { t } from "../text/translate";
import { Problem, Spinner } from "../ui/controls";
import { RightClickMenu } from "../ui/Menu";
import { insertAtTheEnd } from "./entryMenu";

export function TurnStatus() {
  const live = useConversation() as Live;
  const { view, status, warnings } = live;
  const isWriting = view.running && !view.partial_text && view.cards.length === 0;
  return (
    <RightClickMenu items={insertAtTheEnd}>
      <div className="entry turn-status">
        {warnings.map((warning, at) => (
          <p key={at} className="warning">
            <TriangleAlert /> <span>{warning}</span>
          </p>
        ))}
        <div role="status">
          {isWriting && (
            <p>
              <Spinner label={t("Working")} /> <span>{status ?? t("Working")}</span>
            </p>
          )}
          {!view.is_busy && <Ending live={live} />}
        </div>
      </div>
    </RightClickMenu>
  );
}

function Ending({ live: { view, summary } }: { live: Live }) {
  const goOn = () => act("send", { conversation: view.id, detach: true });
  const successor = view.successor;
  if (successor) {
    return (
      <button type="button" onClick={() => show(successor)}>
        {t("This was handed off. Open its successor")}
      </button>
    );
  }
  if (view.duty || view.parent) return null;
  if (view.ending === "failed") return <Problem error={view.failure ?? t("The last turn failed.")} retry={goOn} />;
  const wasInterrupted = view.ending === null && view.turns > 0 && view.timeline.at(-1)?.kind === "tool_call";
  const isCutShort = wasInterrupted || (view.ending !== null && view.ending !== "finished");
  return (
    <p>
      {isCutShort && (
        <>
          <span>{view.ending === "stopped" ? t("Stopped.") : t("The last turn was cut short.")}</span>
          <button type="button" onClick={goOn}>
            {t("Continue")}
          </button>
        </>
      )}
      {!!summary?.changed_files && (
        <button type="button" className="quiet" onClick={() => prefer({ panel: "changes" })}>
          <FileDiff /> {t("Review the changed files ({count})", { count: summary.changed_files })}
        </button>
      )}
    </p>
  );
}
