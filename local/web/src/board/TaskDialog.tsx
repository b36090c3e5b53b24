// One phased task: where it stands, its artifacts and transcripts, its lessons and its cost.

import { useState } from "react";
import { act, call } from "../api/call";
import { on } from "../api/commands";
import { useQuery } from "../api/hooks";
import type { PhasedDetails, PhaseRun } from "../api/types";
import { show } from "../state/navigation";
import { dollars, dollarsIfKnown, duration, shortDate } from "../text/format";
import { LEVELS } from "../text/levels";
import { type Text, t } from "../text/translate";
import { Empty, Field, Pending, Problem, Spinner } from "../ui/controls";
import { confirm, Dialog, FormDialog, openDialog } from "../ui/Dialog";
import { MachineBadge } from "../ui/Machine";
import { Markdown } from "../ui/Markdown";
import { Pages } from "../ui/Pages";
import { ArtifactEditor } from "./ArtifactEditor";
import { CostReport } from "./Costs";
import { PlanReview } from "./PlanReview";
import { hasEnded, PHASES, StateBadge } from "./StateBadge";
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
  const version = String([live?.state, live?.phase, live?.runs.length, live?.warnings.length]);
  const { data, error, reload } = useQuery("phased_task", { id }, { version });
  const [chosen, choose] = useState<string>();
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
    return {
      id: name,
      label: t(label),
      content: isReviewed ? <PlanReview task={task} reload={reload} done={close} /> : written,
    };
  };
  const pages = [
    { id: "overview", label: t("Overview"), content: <Overview task={task} close={close} /> },
    ...ARTIFACTS.map(artifactPage),
    { id: "lessons", label: t("Lessons"), content: <Lessons id={id} version={version} /> },
    { id: "cost", label: t("Cost and time"), content: <CostReport id={id} version={version + task.usd} /> },
  ];
  return (
    <Dialog title={title} size="large" onClose={close}>
      <Pages pages={pages} selected={chosen ?? (isPending ? "_plan.md" : "overview")} onSelect={choose} />
      <Actions task={task} close={close} />
    </Dialog>
  );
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

function Overview({ task, close }: { task: PhasedDetails; close: () => void }) {
  const { workspace, waiting, budget, usd } = task;
  const cost =
    dollarsIfKnown(usd) + (budget === null ? "" : ` (${dollars(task.budget_spent ?? 0)} / ${dollars(budget)})`);
  const facts: [Text, string][] = [
    ["Worker", task.worker],
    ["Dispatched by", task.from],
    ["Model", task.model],
    ["Security level", t(LEVELS[task.security])],
    ["Priority", task.priority],
    ["Cost", cost],
  ];
  const open = (conversation: string) => {
    close();
    show(conversation);
  };
  return (
    <>
      <Problem error={task.state === "failed" ? task.reason : null} />
      {waiting && !hasEnded(task.state) && waiting.for !== "approval" && (
        <div className="problem orange">
          <span>{waiting.for === "card" ? t("A call waits for your approval.") : waiting.text}</span>
          {waiting.for === "card" && (
            <button type="button" onClick={() => open(task.conversation as string)}>
              {t("Answer it")}
            </button>
          )}
          {waiting.for === "login" && (
            <button type="button" onClick={() => act("connect", on(workspace))}>
              {t("Connect to {machine}", { machine: workspace.machine })}
            </button>
          )}
        </div>
      )}
      {task.warnings.map((warning) => (
        <p key={warning} className="problem orange prose">
          {warning}
        </p>
      ))}
      <p className="prose">{task.task}</p>
      <p className="row">
        <MachineBadge machine={workspace.machine} link={workspace.key} />{" "}
        <span className="mono clip">{workspace.path}</span>
      </p>
      <dl className="facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{t(name)}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <ul className="rows">
        {task.runs.map((run) => (
          <RunRow
            key={run.conversation}
            run={run}
            open={() => open((!run.ended && task.conversation) || run.conversation)}
          />
        ))}
      </ul>
    </>
  );
}

function RunRow({ run: { phase, attempt, started, ended }, open }: { run: PhaseRun; open: () => void }) {
  return (
    <li>
      <span className="grow">
        <b>{t(PHASES[phase])}</b> {attempt > 1 && <small>{t("Attempt {number}", { number: attempt })}</small>}
      </span>
      <small>{shortDate(started)}</small>
      {ended ? (
        <small className="took">{duration((Date.parse(ended) - Date.parse(started)) / 1000)}</small>
      ) : (
        <Spinner label={t("Working")} />
      )}
      <button type="button" className="quiet" onClick={open}>
        {t("Transcript")}
      </button>
    </li>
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
  return (
    <footer className="note">
      <StateBadge {...task} />
      <small className="grow mono">{id}</small>
      {(state === "failed" || state === "cancelled") && (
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
