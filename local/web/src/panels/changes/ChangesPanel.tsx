// What a turn changed, with undo and redo, or everything that is not committed, with Git.

import { Redo2, RefreshCw, Undo2 } from "lucide-react";
import { act } from "../../api/call";
import type { Workspace } from "../../api/types";
import { useView } from "../../conversation/store";
import { below } from "../../text/format";
import { t } from "../../text/translate";
import { useSettling } from "../../ui/clicks";
import { Empty, IconButton, Problem, Spinner } from "../../ui/controls";
import { confirm } from "../../ui/Dialog";
import { announceRestore } from "../restored";
import { noteFileAction, SetAside } from "../SetAside";
import { BranchBar, CommitForm, FileActions } from "./Git";
import { Review, type Reviewed } from "./Review";
import { chooseScope } from "./scope";
import { useChanges } from "./useChanges";

export function ChangesPanel({ workspace }: { workspace: Workspace }) {
  const conversation = useView(({ id }) => id);
  const isRunning = useView(({ running }) => running);
  const { turns, scope, which, files, gaps, status, error } = useChanges(workspace);
  const choose = (scope: string) => chooseScope(conversation, scope);
  const standing = files?.filter(({ file }) => !file.is_undone) ?? [];
  const canRestore = !!which && !isRunning;
  const canUndo = canRestore && standing.length > 0;
  const canRedo =
    canRestore &&
    turns.some(({ turn, machines }) => (which.turn ?? turn) === turn && machines.some(({ undone }) => undone > 0));
  const settling = useSettling(canRedo);

  const undo = async (paths: string[]) => {
    const what = (paths.length > 0 ? paths : standing.map(({ file }) => file.path))
      .map((path) => below(workspace.path, path))
      .join("\n");
    if (!(await confirm(t("Undo these changes?"), what, t("Undo")))) return;
    // The turn stays in view when it is undone, with its Redo button.
    choose(scope);
    announceRestore(await act("undo", { conversation, ...which, paths }), "undo");
    noteFileAction();
  };
  const redo = async (paths: string[]) => {
    announceRestore(await act("redo", { conversation, turn: which?.turn, paths }), "redo");
    noteFileAction();
  };
  const inGit = new Map(scope === "workspace" ? status?.files.map((file) => [file.path, file]) : []);
  const actions = ({ file: { path, is_undone } }: Reviewed, name: string) => {
    const file = inGit.get(path);
    if (file) return <FileActions workspace={workspace} file={file} name={name} />;
    if (is_undone)
      return canRedo && <IconButton icon={Redo2} label={t("Redo {name}", { name })} onClick={() => redo([path])} />;
    return canUndo && <IconButton icon={Undo2} label={t("Undo {name}", { name })} onClick={() => undo([path])} />;
  };
  const notes = (
    <>
      <Problem error={error} />
      {!files && !error && <Spinner />}
      {files?.length === 0 && <Empty>{t("Nothing has changed.")}</Empty>}
      {gaps.map((gap) => (
        <Problem key={gap} error={gap} />
      ))}
    </>
  );
  return (
    <>
      {status && (
        <BranchBar
          workspace={workspace}
          status={status}
          toCommit={scope === "workspace" ? undefined : () => choose("workspace")}
        />
      )}
      <div className="toolbar">
        <select
          className="grow"
          aria-label={t("Which changes")}
          value={scope}
          onChange={({ target }) => choose(target.value)}
        >
          {turns.toReversed().map(({ turn, message, is_undone, checkpoint }) => (
            <option key={checkpoint} value={turn}>
              {t(is_undone ? "Turn {turn} (undone): {message}" : "Turn {turn}: {message}", { turn, message })}
            </option>
          ))}
          <option value="all">{t("All turns")}</option>
          <option value="workspace">{t("The whole workspace, since its last commit")}</option>
          {workspace.worktree && <option value="worktree">{t("The whole worktree, with its commits")}</option>}
        </select>
        <IconButton icon={RefreshCw} label={t("Refresh")} onClick={noteFileAction} />
        {which && (
          <button type="button" disabled={!canUndo} onClick={() => undo([])}>
            <Undo2 /> {t("Undo")}
          </button>
        )}
        {canRedo && (
          <button type="button" {...settling} onClick={() => redo([])}>
            <Redo2 /> {t("Redo")}
          </button>
        )}
      </div>
      {/* What is being commented on stays in view when a turn ends. */}
      <Review
        files={files}
        actions={actions}
        onComment={() => choose(scope)}
        above={notes}
        under={scope === "workspace" && <SetAside place={workspace} />}
      />
      {status && scope === "workspace" && <CommitForm workspace={workspace} status={status} />}
    </>
  );
}
