// The workspace's repository: its branch, staging, discarding, committing and pushing.

import { ArrowUpFromLine, GitBranch, Sparkles, Undo2 } from "lucide-react";
import { act, call } from "../../api/call";
import { on } from "../../api/commands";
import { useAttempt } from "../../api/hooks";
import type { GitFile, GitStatus, Workspace } from "../../api/types";
import { useView } from "../../conversation/store";
import { enteredIn, useEntered } from "../../state/useEntered";
import { visible } from "../../text/format";
import { t } from "../../text/translate";
import { useSettling } from "../../ui/clicks";
import { Form, IconButton, Problem, Spinner } from "../../ui/controls";
import { confirm } from "../../ui/Dialog";
import { submitOnControlEnter } from "../../ui/keys";
import { toast } from "../../ui/Toasts";
import { announceSetAside, noteFileAction } from "../SetAside";
import { nameOf } from "../store";

interface Props {
  workspace: Workspace;
  status: GitStatus;
}

const at = (workspace: Workspace) => ({ ...on(workspace), folder: workspace.path });

const stage = (workspace: Workspace, files: GitFile[], staged: boolean) =>
  act("git_stage", { ...at(workspace), paths: files.map(({ path }) => path), staged }).then(noteFileAction);

export function BranchBar({ workspace, status, toCommit }: Props & { toCommit?: () => void }) {
  const { branch, commit, upstream, ahead, behind, files } = status;
  const { attempt, isBusy, error } = useAttempt();
  const settling = useSettling(`${branch} ${!toCommit} ${files.length > 0}`);
  const push = (branch: string) =>
    attempt(async () => {
      const name = await call("git_push", { ...at(workspace), branch }).finally(noteFileAction);
      toast(t("Pushed to {name}.", { name }));
    });
  return (
    <>
      <section className="toolbar slim branch" aria-label="Git" {...settling}>
        <GitBranch />
        <span className="clip mono" title={upstream ?? undefined}>
          {visible(branch ?? commit?.slice(0, 8) ?? "")}
        </span>
        <small className="clip grow">
          {[ahead > 0 && t("{count} to push", { count: ahead }), behind > 0 && t("{count} behind", { count: behind })]
            .filter(Boolean)
            .join(" · ")}
        </small>
        {toCommit && files.length > 0 && (
          <button type="button" className="quiet" onClick={toCommit}>
            {t("Not committed: {count}", { count: files.length })}
          </button>
        )}
        {branch && commit && (
          <button type="button" className="quiet" disabled={isBusy} onClick={() => push(branch)}>
            {isBusy ? <Spinner /> : <ArrowUpFromLine />} {t("Push")}
          </button>
        )}
      </section>
      <Problem error={error} />
    </>
  );
}

function StageBox({ workspace, files, label }: { workspace: Workspace; files: GitFile[]; label: string }) {
  const isStaged = files.length > 0 && files.every(({ is_unstaged }) => !is_unstaged);
  const isPartly = !isStaged && files.some(({ is_staged }) => is_staged);
  return (
    <input
      type="checkbox"
      aria-label={label}
      title={label}
      checked={isStaged}
      disabled={files.length === 0}
      ref={(box) => void (box && Object.assign(box, { indeterminate: isPartly }))}
      onChange={() => stage(workspace, files, !isStaged)}
    />
  );
}

export function FileActions({ workspace, file, name }: { workspace: Workspace; file: GitFile; name: string }) {
  const discard = async () => {
    const id = await act("git_discard", { ...at(workspace), paths: [file.path] });
    announceSetAside(workspace, id, t("The changes to {name} are discarded.", { name }));
  };
  return (
    <>
      {file.has_conflict && <span className="badge bad">{t("Conflict")}</span>}
      <IconButton icon={Undo2} label={t("Discard {name}", { name })} onClick={discard} />
      <StageBox workspace={workspace} files={[file]} label={t("Stage {name}", { name })} />
    </>
  );
}

export function CommitForm({ workspace, status: { files, staged_elsewhere, digest } }: Props) {
  const conversation = useView(({ id }) => id);
  const number = useView(({ workspaces }) => workspaces.findIndex((other) => nameOf(other) === nameOf(workspace)) + 1);
  const key = `commit ${nameOf(workspace)}`;
  const [message, setMessage] = useEntered(key, "");
  const committing = useAttempt();
  const suggesting = useAttempt();
  const settling = useSettling(digest);
  const count = files.filter(({ is_staged }) => is_staged).length + staged_elsewhere.length;
  const suggest = async () => {
    const suggested = await call("suggest_commit_message", { conversation, workspace: number });
    const isFree = !enteredIn<string>(key)?.trim();
    if (isFree || (await confirm(t("Replace your message with this?"), suggested, t("Replace")))) setMessage(suggested);
  };
  const commit = async () => {
    const name = await call("git_commit", { ...at(workspace), message, digest }).finally(noteFileAction);
    if (enteredIn(key) === message) setMessage("");
    toast(t("Committed as {name}.", { name }));
  };
  if (files.length + count === 0 && !message) return null;
  return (
    <Form className="stack commit" onSubmit={() => count > 0 && committing.attempt(commit)}>
      <textarea
        rows={2}
        aria-label={t("Commit message")}
        placeholder={t("Commit message")}
        required
        value={message}
        onChange={({ target }) => setMessage(target.value)}
        onKeyDown={submitOnControlEnter}
      />
      {staged_elsewhere.length > 0 && (
        <small className="verbatim">
          {t("Also staged, outside this folder: {names}", { names: visible(staged_elsewhere.join(", ")) })}
        </small>
      )}
      <Problem error={committing.error ?? suggesting.error} />
      <div className="row">
        <StageBox
          workspace={workspace}
          files={files.filter(({ has_conflict }) => !has_conflict)}
          label={t("Stage all")}
        />
        <small className="clip grow">
          {t("{count} of {all} staged", { count, all: files.length + staged_elsewhere.length })}
        </small>
        <button
          type="button"
          className="quiet"
          disabled={count === 0 || suggesting.isBusy}
          onClick={() => suggesting.attempt(suggest)}
        >
          {suggesting.isBusy ? <Spinner /> : <Sparkles />} {t("Suggest a message")}
        </button>
        <button type="submit" className="primary" disabled={count === 0 || committing.isBusy} {...settling}>
          {t("Commit")}
        </button>
      </div>
    </Form>
  );
}
