// What a turn changed, or everything that is not committed, with undo, redo and comments for the model.

import { Redo2, RefreshCw, Undo2 } from "lucide-react";
import { useState } from "react";
import { act } from "../api/call";
import { on } from "../api/commands";
import { useQuery } from "../api/hooks";
import type { MachineFiles, Workspace } from "../api/types";
import { useView } from "../conversation/store";
import { below } from "../text/format";
import { t } from "../text/translate";
import { Empty, IconButton, Problem, Spinner } from "../ui/controls";
import { confirm } from "../ui/Dialog";
import { ChangedFile } from "./ChangedFile";
import { sendComments, useComments } from "./comments";
import { announceRestore } from "./restored";

const OPEN_AT_FIRST = 20;

export function ChangesPanel({ workspace }: { workspace: Workspace }) {
  const conversation = useView(({ id }) => id);
  const isRunning = useView(({ running }) => running);
  const lastDone = useView(
    ({ timeline }) =>
      timeline.findLast((entry) => entry.kind === "notice" || (entry.kind === "tool_call" && entry.result))?.id,
  );
  const [reloads, setReloads] = useState(0);
  const version = `${isRunning} ${lastDone} ${reloads}`;
  const { data: allTurns } = useQuery("changes", { conversation }, { version });
  const turns =
    allTurns?.filter(({ machines }) => machines.some(({ files, gaps }) => !!files || gaps.length > 0)) ?? [];
  const isStillChanging = allTurns?.at(-1)?.machines.some(({ files }) => files === null);

  const [chosen, choose] = useState<string>();
  const latest = turns.findLast(({ is_undone }) => !is_undone)?.turn ?? (workspace.in_git ? "workspace" : "all");
  const scope = chosen ?? (isStillChanging ? "all" : String(latest));
  const which = scope === "all" ? { all: true } : { turn: Number(scope) };
  const ofTurns = useQuery("diff", allTurns && scope !== "workspace" ? { conversation, ...which } : null, { version });
  const ofWorkspace = useQuery(
    "uncommitted",
    allTurns && scope === "workspace" ? { ...on(workspace), folder: workspace.path } : null,
    { version },
  );
  const machines: MachineFiles[] | undefined =
    ofTurns.data?.machines ?? (ofWorkspace.data && [{ machine: workspace.machine, ...ofWorkspace.data }]);
  const error = ofTurns.error ?? ofWorkspace.error;
  const files = machines?.flatMap(({ machine, files }) => files.map((file) => ({ machine, file }))) ?? [];
  const standing = files.filter(({ file }) => !file.is_undone);
  const canRestore = scope !== "workspace" && !isRunning;
  const canUndo = canRestore && standing.length > 0;
  const canRedo =
    canRestore &&
    turns.some(({ turn, machines }) => (which.turn ?? turn) === turn && machines.some(({ undone }) => undone > 0));

  const undo = async (paths: string[]) => {
    const what = (paths.length > 0 ? paths : standing.map(({ file }) => file.path))
      .map((path) => below(workspace.path, path))
      .join("\n");
    if (!(await confirm(t("Undo these changes?"), what, t("Undo")))) return;
    // The turn stays in view when it is undone, with its Redo button.
    choose(scope);
    announceRestore(await act("undo", { conversation, ...which, paths }), "undo");
    setReloads((count) => count + 1);
  };
  const redo = async (paths: string[]) => {
    announceRestore(await act("redo", { conversation, turn: which.turn, paths }), "redo");
    setReloads((count) => count + 1);
  };
  const comments = useComments((all) => all[conversation]) ?? [];
  return (
    <>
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
        </select>
        <IconButton icon={RefreshCw} label={t("Refresh")} onClick={() => setReloads(reloads + 1)} />
        {scope !== "workspace" && (
          <button type="button" disabled={!canUndo} onClick={() => undo([])}>
            <Undo2 /> {t("Undo")}
          </button>
        )}
        {canRedo && (
          <button type="button" onClick={() => redo([])}>
            <Redo2 /> {t("Redo")}
          </button>
        )}
      </div>
      <div className="panel-body">
        <Problem error={error} />
        {!machines && !error && <Spinner />}
        {machines && files.length === 0 && <Empty>{t("Nothing has changed.")}</Empty>}
        {machines?.flatMap(({ machine, gaps }) =>
          gaps.map((gap) => <Problem key={gap} error={`${machine}: ${gap}`} />),
        )}
        {files.map(({ machine, file }, at) => (
          <ChangedFile
            key={`${machine} ${file.path}`}
            machine={machine}
            file={file}
            startsOpen={at < OPEN_AT_FIRST}
            undo={canUndo ? () => undo([file.path]) : undefined}
            redo={canRedo ? () => redo([file.path]) : undefined}
          />
        ))}
      </div>
      {comments.length > 0 && (
        <div className="toolbar">
          <small className="grow">{t("Comments: {count}", { count: comments.length })}</small>
          <button type="button" className="primary" onClick={() => sendComments(conversation)}>
            {t("Send to the model")}
          </button>
        </div>
      )}
    </>
  );
}
