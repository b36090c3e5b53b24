// Merge, keep or discard a worktree.

import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { Finish } from "../api/types";
import { FileDiffs } from "../panels/changes/FileDiffs";
import { unsavedBelow, useEdited } from "../panels/files/store";
import { useEntered } from "../state/useEntered";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Empty, Field, Pending, Problem } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";

/** A conversation, or a task by its id. */
type Owner = { conversation: string } | { id: string };

export const openFinish = (owner: Owner) => openDialog((close) => <FinishDialog owner={owner} close={close} />);

function FinishDialog({ owner, close }: { owner: Owner; close: () => void }) {
  const { data: work, error, reload } = useQuery("id" in owner ? "task_worktree" : "worktree", owner);
  const [message, setMessage] = useEntered(`finish ${Object.values(owner)}`, "");
  const finishing = useAttempt();
  const settling = useSettling(work?.digest);
  const unsaved = unsavedBelow(useEdited(), work ? { machine: work.machine, path: work.folder } : undefined);
  const isBlocked = finishing.isBusy || unsaved.length > 0;
  const lookAgain = (error: unknown) => {
    reload();
    throw error;
  };
  const finish = (finish: Finish) =>
    finishing.attempt(async () => {
      const command = "id" in owner ? "finish_task_worktree" : "finish_worktree";
      const how = { finish, message: message.trim() || null, digest: work?.digest ?? null };
      const { branch, merged_into: target, warnings } = await call(command, { ...owner, ...how }).catch(lookAgain);
      toast(
        target ? t("{branch} is merged into {target}.", { branch, target }) : t("{branch} is discarded.", { branch }),
      );
      for (const warning of warnings) toast(warning, "error");
      setMessage("");
      close();
    });
  const target = work?.checked_out;
  return (
    <Dialog title={work ? t("Finish {branch}", { branch: work.branch }) : t("Finish")} size="large" onClose={close}>
      <div className="scrolls">
        {work === undefined && <Pending error={error} retry={reload} />}
        {work === null && <Empty>{t("Its worktree has been merged or discarded already.")}</Empty>}
        {work && <FileDiffs folder={work.folder} changes={work.changes} />}
      </div>
      {work && work.left_out.length > 0 && (
        <small className="verbatim">
          {t("Ignored files and inner repositories are not merged, and are set aside for 30 days: {names}", {
            names: visible(work.left_out.join(", ")),
          })}
        </small>
      )}
      <Field label={t("Commit message, for what is not committed yet")}>
        <input value={message} placeholder={t("The title")} onChange={({ target }) => setMessage(target.value)} />
      </Field>
      {unsaved.length > 0 && (
        <Problem error={t("Save or close these first: {names}", { names: visible(unsaved.join(", ")) })} />
      )}
      <Problem error={finishing.error} />
      <footer {...settling}>
        <button
          type="button"
          className="danger"
          disabled={isBlocked || work === null}
          onClick={() => finish("discard")}
        >
          {t("Discard")}
        </button>
        <small className="grow">
          {work &&
            t("Files: {files} · Commits: {commits}", { files: work.changes.files.length, commits: work.commits })}
        </small>
        <button type="button" onClick={() => close()}>
          {t("Keep")}
        </button>
        <button type="button" className="primary" disabled={isBlocked || !target} onClick={() => finish("merge")}>
          <span className="clip">{t("Merge into {target}", { target: target ?? "HEAD" })}</span>
        </button>
      </footer>
    </Dialog>
  );
}
