// The turns that changed files, and the changes of the scope that is shown.

import { useEffect, useMemo } from "react";
import { on } from "../../api/commands";
import { useQuery } from "../../api/hooks";
import type { FileChange, MachineFiles, Workspace } from "../../api/types";
import { useView } from "../../conversation/store";
import { noteFileAction, useFileActions } from "../SetAside";
import { chooseScope, useChosenScope } from "./scope";

/** For what Git lists and no diff shows: a repository inside, or a staged file that on disk is as it was committed. */
const unchanged = (path: string): FileChange => ({
  path,
  status: "changed",
  diff: "",
  changed_since: false,
  is_undone: false,
});

export function useChanges(workspace: Workspace) {
  const conversation = useView(({ id }) => id);
  const isRunning = useView(({ running }) => running);
  const lastDone = useView(
    ({ timeline }) =>
      timeline.findLast((entry) => entry.kind === "notice" || (entry.kind === "tool_call" && entry.result))?.id,
  );
  const version = `${isRunning} ${lastDone} ${useFileActions()}`;
  useEffect(() => {
    addEventListener("focus", noteFileAction);
    return () => removeEventListener("focus", noteFileAction);
  }, []);
  // A choice holds for as long as the panel is open.
  useEffect(() => () => chooseScope(conversation, undefined), [conversation]);

  const ofAll = useQuery("changes", { conversation }, { version });
  const allTurns = ofAll.data;
  const turns =
    allTurns?.filter(({ machines }) => machines.some(({ files, gaps }) => !!files || gaps.length > 0)) ?? [];
  const isStillChanging = allTurns?.at(-1)?.machines.some(({ files }) => files === null);
  const latest =
    turns.findLast(({ is_undone, is_passed_over }) => !is_undone && !is_passed_over)?.turn ??
    (workspace.in_git ? "workspace" : "all");
  const scope = useChosenScope((all) => all[conversation]) ?? (isStillChanging ? "all" : String(latest));
  const isOfTurns = scope !== "workspace" && scope !== "worktree";
  const which = scope === "all" ? { all: true } : { turn: Number(scope) };

  const folder = { ...on(workspace), folder: workspace.path };
  const git = useQuery("git_status", workspace.in_git ? folder : null, { version });
  const ofTurns = useQuery("diff", allTurns && isOfTurns ? { conversation, ...which } : null, { version });
  const ofWorkspace = useQuery("uncommitted", allTurns && scope === "workspace" ? folder : null, { version });
  const ofWorktree = useQuery("worktree", scope === "worktree" ? { conversation } : null, { version });
  const ofGit = ofWorkspace.data ?? ofWorktree.data?.changes;
  const machines: MachineFiles[] | undefined = useMemo(
    () => ofTurns.data?.machines ?? (ofGit && [{ machine: workspace.machine, ...ofGit }]),
    [ofTurns.data, ofGit, workspace.machine],
  );
  const files = useMemo(() => {
    const listed = machines?.flatMap(({ machine, files }) => files.map((file) => ({ machine, file })));
    const paths = new Set(listed?.map(({ file }) => file.path));
    const withoutDiff = scope === "workspace" ? git.data?.files.filter(({ path }) => !paths.has(path)) : [];
    return listed?.concat(
      (withoutDiff ?? []).map(({ path }) => ({ machine: workspace.machine, file: unchanged(path) })),
    );
  }, [machines, git.data, scope, workspace.machine]);
  return {
    turns,
    scope,
    which: isOfTurns ? which : undefined,
    files,
    gaps: machines?.flatMap(({ machine, gaps }) => gaps.map((gap) => `${machine}: ${gap}`)) ?? [],
    status: git.data,
    error: ofAll.error ?? ofTurns.error ?? ofWorkspace.error ?? ofWorktree.error ?? git.error,
  };
}
