import { act } from "../api/call";
import { shortDate } from "../text/format";
import { t } from "../text/translate";
import { Empty } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { StateBadge } from "./StateBadge";
import { useBoard } from "./store";
import { openTask } from "./TaskDialog";

export const openInbox = () => openDialog((close) => <InboxDialog close={close} />);

function InboxDialog({ close }: { close: () => void }) {
  const inbox = useBoard(({ inbox }) => inbox);
  const open = (task: string) => {
    close();
    openTask(task);
  };
  return (
    <Dialog title={t("Inbox")} size="medium" onClose={close}>
      {inbox.length === 0 && <Empty>{t("Plans that wait for you, and how tasks have ended, come here.")}</Empty>}
      {inbox.toReversed().map(({ task, state, title, worker, time, text }) => (
        <button key={task} type="button" className="tile" onClick={() => open(task)}>
          <span className="row">
            <StateBadge state={state} /> <b className="clip grow">{title}</b>
            <small>
              {worker} · {shortDate(time)}
            </small>
          </span>
          <small className="title">{text}</small>
        </button>
      ))}
      <footer>
        <button
          type="button"
          disabled={inbox.every(({ state }) => state === "pending_approval")}
          onClick={() => act("clear_inbox", {})}
        >
          {t("Clear all but the plans")}
        </button>
      </footer>
    </Dialog>
  );
}
