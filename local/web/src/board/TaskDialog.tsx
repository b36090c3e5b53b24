// One phased task: where it stands, its artifacts and transcripts, its lessons and its cost.

import { useState } from "react";
import { act, call } from "../api/call";
import { useQuery } from "../api/hooks";
import type { PhasedDetails } from "../api/types";
import { moveLabel, openMove, RunsOn } from "../conversation/MoveDialog";
import { FileDiffs } from "../panels/changes/FileDiffs";
import { type Text, t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Empty, Field, Pending, Preformatted, Problem } from "../ui/controls";
import { confirm, Dialog, FormDialog, openDialog } from "../ui/Dialog";
import { Markdown } from "../ui/Markdown";
import { Pages } from "../ui/Pages";
import { openFinish } from "../worktree/FinishDialog";
import { ArtifactEditor, useArtifactEdit } from "./ArtifactEditor";
import { CostReport } from "./Costs";
import { Overview } from "./Overview";
import { PlanReview, useFeedback } from "./PlanReview";
import { hasEnded, StateBadge } from "./StateBadge";
import { useTask } from "./store";

const ARTIFACTS: [string, Text][] = [
  ["_research.md", "Research"],
  ["_plan.md", "Plan"],
  ["_summary.md", "Summary"],
  ["report", "Verdict"],
];

export const openTask = (id: string) => openDialog((close) => <TaskDialog id={id} close={close} />);

function TaskDialog({ id, close }: { id: string; close: () => void }) {
  const live = useTask(id);
  const version = String([live?.state, live?.phase, live?.runs.length, live?.warnings.length, live?.worktree_finish]);
  const { data, error, reload } = useQuery("phased_task", { id }, { version });
  const [chosen, choose] = useState<string>();
  const [planEdit, setPlanEdit] = useArtifactEdit(id, "_plan.md");
  const [feedback, setFeedback] = useFeedback(id);
  const unsent = [planEdit?.text, feedback].filter(Boolean).join("\n\n");
  const discardUnsent = () => {
    setPlanEdit(null);
    setFeedback("");
  };
  const task = data && { ...data, ...live, task: data.task };
  const title = (task ?? live)?.task.split("\n")[0] ?? id;
  if (!task) {
    return (
      <Dialog title={title} size="large" onClose={close}>
        <Pending error={error} retry={reload} />
      </Dialog>
    );
  }
  const isPending = task.state === "pending_approval" && task.plan_digest !== null;
  const artifactPage = ([name, label]: [string, Text]) => {
    const text = task.artifacts[name];
    const written = text ? <Markdown text={text} /> : <Empty>{t("Its phase has not handed this in.")}</Empty>;
    const isReviewed = isPending && name === "_plan.md";
    if (unsent && !isPending && name === "_plan.md") {
      const offer = { label: t("Discard"), run: discardUnsent };
      const content = (
        <>
          <Problem error={t("The plan was decided on elsewhere, without this text of yours.")} offer={offer} />
          <Preformatted>{unsent}</Preformatted>
        </>
      );
      return { id: name, label: t(label), content };
    }
    return {
      id: name,
      label: t(label),
      content: isReviewed ? <PlanReview task={task} reload={reload} done={close} /> : written,
    };
  };
  const pages = [
    { id: "overview", label: t("Overview"), content: <Overview task={task} close={close} /> },
    ...ARTIFACTS.map(artifactPage),
    { id: "changes", label: t("Changes"), content: <Changes task={task} version={version} /> },
    { id: "lessons", label: t("Lessons"), content: <Lessons id={id} version={version} /> },
    { id: "cost", label: t("Cost and time"), content: <CostReport id={id} version={version + task.usd} /> },
  ];
  return (
    <Dialog title={title} size="large" onClose={close}>
      <Pages pages={pages} selected={chosen ?? (isPending || unsent ? "_plan.md" : "overview")} onSelect={choose} />
      <Actions task={task} close={close} />
    </Dialog>
  );
}

function Changes({ task, version }: { task: PhasedDetails; version: string }) {
  const { data, error, reload } = useQuery("task_diff", { id: task.id }, { version });
  const changes = data?.machines[0];
  const folder = task.worktree?.folder ?? task.workspace.path;
  return changes ? <FileDiffs folder={folder} changes={changes} /> : <Pending error={error} retry={reload} />;
}

function Lessons({ id, version }: { id: string; version: string }) {
  return (
    <>
      <p className="dim">
        {t("This opens the system prompt of every phase that begins in this workspace from now on.")}
      </p>
      <ArtifactEditor id={id} name="_lessons.md" version={version} />
    </>
  );
}

function Actions({ task, close }: { task: PhasedDetails; close: () => void }) {
  const { id, state } = task;
  const cancel = async () =>
    (await confirm(
      t("Cancel this task?"),
      t("Its processes are ended. What it has changed stays."),
      t("Cancel the task"),
    )) && act("cancel_task", { id });
  const remove = async () =>
    (await confirm(t("Delete this task?"), t("Its transcripts go with it. Its cost stays on record."), t("Delete"))) &&
    (await act("delete_task", { id })) !== undefined &&
    close();
  const retry = () => (task.is_over_budget ? askForBudget(id) : act("retry_task", { id }));
  const settling = useSettling(`${state} ${task.worktree_finish}`);
  return (
    <footer className="note" {...settling}>
      <StateBadge {...task} />
      <RunsOn host={task.on} hasEnded={hasEnded(state)} />
      <small className="grow mono">{id}</small>
      {(task.on || !hasEnded(state)) && (
        <button type="button" onClick={() => openMove({ task: id }, task.on, task.workspace.host)}>
          {moveLabel(task.on)}
        </button>
      )}
      {hasEnded(state) && task.worktree && !task.worktree_finish && (
        <button type="button" className={state === "passed" ? "primary" : undefined} onClick={() => openFinish({ id })}>
          {t("Finish")}
        </button>
      )}
      {(state === "failed" || state === "cancelled") && !task.worktree_finish && (
        <button type="button" className="primary" onClick={retry}>
          {t("Try again")}
        </button>
      )}
      <button type="button" onClick={hasEnded(state) ? remove : cancel}>
        {hasEnded(state) ? t("Delete") : t("Cancel the task")}
      </button>
    </footer>
  );
}

const askForBudget = (id: string) =>
  openDialog((close) => (
    <FormDialog
      title={t("Its budget is spent")}
      action={t("Try again")}
      onClose={close}
      onSubmit={(value) => call("retry_task", { id, budget: Number(value("budget")) })}
    >
      <Field label={t("Budget (US dollars)")} hint={t("For all of its attempts together.")}>
        <input name="budget" type="number" min="0" step="any" required />
      </Field>
    </FormDialog>
  ));
