// Above a conversation that works in a worktree.

import { ChevronDown, GitBranch } from "lucide-react";
import { act } from "../api/call";
import { useQuery } from "../api/hooks";
import { useView } from "../conversation/store";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { Menu } from "../ui/Menu";
import { toast } from "../ui/Toasts";
import { openFinish } from "./FinishDialog";

/** As a pattern of `.gitignore` that matches only this path. */
const exactly = (path: string) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`;

export function WorktreeBar() {
  const conversation = useView(({ id }) => id);
  const worktree = useView(({ workspaces }) => workspaces[0]?.worktree);
  const isBusy = useView(({ is_busy }) => is_busy);
  const { data: work, reload } = useQuery("worktree", worktree ? { conversation } : null, {
    version: worktree?.branch,
  });
  if (!worktree) return null;
  const leftBehind = work?.left_behind ?? [];
  const copy = async (path: string) => {
    const copied = await act("copy_into_worktree", { conversation, patterns: [exactly(path)] });
    if (copied) toast(t("Copied into the worktree: {names}", { names: copied.join(", ") || t("None") }));
    reload();
  };
  return (
    <div className="origin row">
      <GitBranch />
      <span className="clip grow" title={worktree.folder}>
        <b>{t("Worktree")}</b> · <span className="mono">{worktree.branch}</span>
      </span>
      {leftBehind.length > 0 && (
        <Menu items={() => leftBehind.map((path) => ({ label: visible(path), run: () => copy(path) }))}>
          <button type="button" className="quiet">
            {t("Copy in")} <ChevronDown />
          </button>
        </Menu>
      )}
      <button type="button" disabled={isBusy} onClick={() => openFinish({ conversation })}>
        {t("Finish")}
      </button>
    </div>
  );
}
