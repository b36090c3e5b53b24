// What comes after the last entry: what the turn waits for, or how it ended.

import { FileDiff, TriangleAlert } from "lucide-react";
import { act } from "../api/call";
import { remedyFor } from "../api/remedies";
import type { Live } from "../conversation/events";
import { useConversation } from "../conversation/store";
import { showLatestChanges } from "../panels/changes/scope";
import { show } from "../state/navigation";
import { wordingOf } from "../text/problems";
import { t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Problem, Spinner } from "../ui/controls";
import { RightClickMenu } from "../ui/Menu";
import { insertAtTheEnd } from "./entryMenu";

export function TurnStatus() {
  const live = useConversation() as Live;
  const { view, status, warnings } = live;
  const settling = useSettling(view.is_busy);
  const isWriting = view.running && !view.partial_text && view.cards.length === 0;
  return (
    <RightClickMenu items={insertAtTheEnd}>
      <div className="entry turn-status">
        {warnings.map((warning, at) => (
          <p key={at} className="warning">
            <TriangleAlert /> <span>{warning}</span>
          </p>
        ))}
        <div role="status" {...settling}>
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
  if (view.ending === "failed") {
    const error = view.problem ? wordingOf(view.problem) : (view.failure ?? t("The last turn failed."));
    return <Problem error={error} offer={remedyFor(view.problem)} retry={goOn} />;
  }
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
        <button type="button" className="quiet" onClick={() => showLatestChanges(view.id)}>
          <FileDiff /> {t("Review the changed files ({count})", { count: summary.changed_files })}
        </button>
      )}
    </p>
  );
}
