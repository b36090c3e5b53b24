import { CornerDownRight, Trash2 } from "lucide-react";
import { act } from "../api/call";
import { useView } from "../conversation/store";
import { t } from "../text/translate";
import { IconButton } from "../ui/controls";

export function Queue() {
  const conversation = useView(({ id }) => id);
  const queue = useView(({ queue }) => queue);
  const isRunning = useView(({ is_busy }) => is_busy);
  if (queue.length === 0) return null;
  return (
    <section className="queue" aria-label={t("Queue")}>
      <small>{isRunning ? t("Queue") : t("The queue is paused until you send a message.")}</small>
      <ul className="rows">
        {queue.map(({ id: message, text, is_steered }) => (
          <li key={message}>
            <span className="clip grow" title={text}>
              {text}
            </span>
            {isRunning && is_steered && <small>{t("Goes in after these calls")}</small>}
            {isRunning && !is_steered && (
              <button type="button" className="quiet" onClick={() => act("steer", { conversation, message })}>
                <CornerDownRight /> {t("Steer")}
              </button>
            )}
            <IconButton icon={Trash2} label={t("Delete")} onClick={() => act("unqueue", { conversation, message })} />
          </li>
        ))}
      </ul>
    </section>
  );
}
