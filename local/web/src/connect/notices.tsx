// What a link is doing while a command waits for it.

import { create } from "zustand";
import type { Notice } from "../api/types";
import { t } from "../text/translate";
import { Spinner } from "../ui/controls";
import { toast } from "../ui/Toasts";

const useNotices = create<{ all: { notice: Notice; owner: object }[] }>(() => ({ all: [] }));

/** It replaces the machine's last one, and goes when its `owner` ends. */
export function showNotice(notice: Notice, owner: object) {
  if (notice.notice === "message") return toast(`${notice.machine}: ${notice.text}`);
  const others = useNotices.getState().all.filter((shown) => shown.notice.machine !== notice.machine);
  const isOver = notice.notice === "reconnected" || (notice.notice === "upload" && notice.sent === notice.total);
  useNotices.setState({ all: isOver ? others : [...others, { notice, owner }] });
}

export function endNotices(owner: object) {
  const { all } = useNotices.getState();
  if (all.some((shown) => shown.owner === owner))
    useNotices.setState({ all: all.filter((shown) => shown.owner !== owner) });
}

export const useIsReconnecting = () => useNotices(({ all }) => all.some(({ notice }) => notice.notice !== "upload"));

export function Notices() {
  return useNotices(({ all }) => all).map(({ notice }) => (
    <div key={notice.machine} className="toast" role="status">
      <Spinner />
      {notice.notice === "upload" && (
        <label>
          {t("Installing Mework on {machine}", { machine: notice.machine })}
          <progress value={notice.sent} max={notice.total} />
        </label>
      )}
      {notice.notice === "reconnecting" && (
        <span title={notice.cause}>{t("Reconnecting to {machine}", { machine: notice.machine })}</span>
      )}
      {notice.notice === "needs_login" && (
        <span title={notice.cause}>
          {t("{machine} needs a login. Choose Connect in its project's menu.", { machine: notice.machine })}
        </span>
      )}
    </div>
  ));
}
