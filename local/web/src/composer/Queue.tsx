import { CornerDownRight, Pencil, Trash2 } from "lucide-react";
import { act, call } from "../api/call";
import { useView } from "../conversation/store";
import { t } from "../text/translate";
import { editMessage } from "../timeline/MessageEditor";
import { useSettling } from "../ui/clicks";
import { IconButton } from "../ui/controls";

async function edit(conversation: string, message: string) {
  const text = await act("queued_text", { conversation, message });
  if (text === undefined) return;
  editMessage(
    { kind: "user", text },
    async (edited) => "text" in edited && call("queued_text", { conversation, message, text: edited.text }),
  );
}

export function Queue() {
  const conversation = useView(({ id }) => id);
  const queue = useView(({ queue }) => queue);
  const isRunning = useView(({ is_busy }) => is_busy);
  const isAPhase = useView(({ duty }) => !!duty);
  const settling = useSettling(queue.map(({ id }) => id).join());
  if (queue.length === 0) return null;
  const pause = isAPhase ? t("This phase has not got these.") : t("The queue is paused until you send a message.");
  return (
    <section className="queue" aria-label={t("Queue")}>
      <small>{isRunning ? t("Queue") : pause}</small>
      <ul className="rows" {...settling}>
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
            <IconButton icon={Pencil} label={t("Edit")} onClick={() => edit(conversation, message)} />
            <IconButton icon={Trash2} label={t("Delete")} onClick={() => act("unqueue", { conversation, message })} />
          </li>
        ))}
      </ul>
    </section>
  );
}
