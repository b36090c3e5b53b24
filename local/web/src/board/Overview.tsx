// Where a task stands, and each phase that it has been through.

import { act } from "../api/call";
import { on } from "../api/commands";
import { remedyFor } from "../api/remedies";
import type { PhasedDetails, PhaseRun, Waiting } from "../api/types";
import { show } from "../state/navigation";
import { dollars, dollarsIfKnown, duration, shortDate } from "../text/format";
import { LEVELS } from "../text/levels";
import { wordingOf } from "../text/problems";
import { type Text, t } from "../text/translate";
import { Problem, Spinner } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { MachineBadge } from "../ui/Machine";
import { Markdown } from "../ui/Markdown";
import { hasEnded, PHASES } from "./StateBadge";

const showText = (title: string, text: string) =>
  openDialog((close) => (
    <Dialog title={title} size="medium" onClose={close}>
      <Markdown text={text} />
    </Dialog>
  ));

export function Overview({ task, close }: { task: PhasedDetails; close: () => void }) {
  const { workspace, waiting, budget, usd, worktree, worktree_finish, problem } = task;
  const cost =
    dollarsIfKnown(usd) + (budget === null ? "" : ` (${dollars(task.budget_spent ?? 0)} / ${dollars(budget)})`);
  const facts: [Text, string][] = [
    ["Worker", task.worker],
    ["Dispatched by", task.from === "user" ? t("Me") : task.from],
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
      {task.state === "failed" && (
        <Problem error={problem ? wordingOf(problem) : task.reason} offer={remedyFor(problem)} />
      )}
      {waiting && !hasEnded(task.state) && waiting.for !== "approval" && (
        <WaitingFor task={task} waiting={waiting} open={open} />
      )}
      {task.warnings.map((warning) => {
        const kept = Object.entries(task.artifacts).find(
          ([name]) => name.startsWith("found") && warning.endsWith(name),
        );
        return (
          <div key={warning} className="problem orange">
            <span>{warning}</span>
            {kept && (
              <button type="button" onClick={() => showText(...kept)}>
                {t("Show it")}
              </button>
            )}
          </div>
        );
      })}
      <p className="prose">{task.task}</p>
      <p className="row">
        <MachineBadge machine={workspace.machine} link={workspace.key} />
        <span className="mono clip">{worktree?.original ?? workspace.path}</span>
        {worktree && (
          <span className="badge accent" title={worktree.folder}>
            {worktree.branch}
          </span>
        )}
        {worktree_finish && <span className="badge">{worktree_finish === "merge" ? t("Merged") : t("Discarded")}</span>}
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
            review={task.artifacts[run.review ?? ""]}
            open={() => open((!run.ended && task.conversation) || run.conversation)}
          />
        ))}
      </ul>
    </>
  );
}

function WaitingFor({
  task,
  waiting,
  open,
}: {
  task: PhasedDetails;
  waiting: Waiting;
  open: (conversation: string) => void;
}) {
  const { workspace, conversation } = task;
  const offers = {
    card: { label: t("Answer it"), run: () => open(conversation as string) },
    login: {
      label: t("Connect to {machine}", { machine: workspace.machine }),
      run: () => act("connect", on(workspace)),
    },
  };
  const offer = waiting.for === "card" || waiting.for === "login" ? offers[waiting.for] : remedyFor(waiting.problem);
  return (
    <div className="problem orange">
      <span>{waiting.problem ? wordingOf(waiting.problem) : waiting.text}</span>
      {offer && (
        <button type="button" onClick={offer.run}>
          {offer.label}
        </button>
      )}
    </div>
  );
}

function RunRow({
  run: { phase, attempt, started, ended, passed },
  review,
  open,
}: {
  run: PhaseRun;
  review?: string;
  open: () => void;
}) {
  const reviewName = phase === "verify" ? t("Report") : t("Feedback");
  return (
    <li>
      <span className="grow row">
        <b>{t(PHASES[phase])}</b> {attempt > 1 && <small>{t("Attempt {number}", { number: attempt })}</small>}
        {typeof passed === "boolean" && (
          <span className={passed ? "badge good" : "badge bad"}>{passed ? t("Passed") : t("Failed")}</span>
        )}
        {review && phase === "plan" && <span className="badge orange">{t("Sent back")}</span>}
      </span>
      {review && (
        <button type="button" className="quiet" onClick={() => showText(reviewName, review)}>
          {reviewName}
        </button>
      )}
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
