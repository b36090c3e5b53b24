import { AppWindow, Bot, ListChecks, type LucideIcon, SquareTerminal, Workflow } from "lucide-react";
import { act } from "../api/call";
import type { BackgroundKind, BackgroundView, StepView } from "../api/types";
import { openTask } from "../board/TaskDialog";
import { OtherMachine } from "../conversation/OtherMachine";
import { useView } from "../conversation/store";
import { show } from "../state/navigation";
import { dollars, visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { Fold } from "../timeline/Fold";
import { LiveOutput } from "../timeline/Output";
import { useSettling } from "../ui/clicks";
import { confirm } from "../ui/Dialog";

const STATUSES: Record<string, Text> = {
  running: "Running",
  completed: "Completed",
  failed: "Failed",
  stopped: "Stopped",
  lost: "Lost",
  pending_approval: "Needs approval",
  passed: "Passed",
  cancelled: "Cancelled",
  waiting: "Waiting for you",
  "let go": "No longer followed",
  "handed over": "Handed over",
};

const ICONS: Record<BackgroundKind, LucideIcon> = {
  shell: SquareTerminal,
  phased: ListChecks,
  agent: Bot,
  workflow: Workflow,
  preview: AppWindow,
};

function Status({ status }: { status: string }) {
  const tone = { running: " accent", waiting: " orange", failed: " bad" }[status] ?? "";
  return <span className={`badge${tone}`}>{t(STATUSES[status] ?? "Lost")}</span>;
}

export function TaskRow({ task }: { task: BackgroundView }) {
  const { number, kind, job, address, command, status, spent, conversation, url } = task;
  const owner = useView(({ id }) => id);
  const position = useView(({ tasks }) => tasks.length);
  const settling = useSettling(position);
  const isRunning = status === "running";
  const isOnAMachine = kind !== "agent" && kind !== "workflow";
  const head = (
    <>
      {kind === "agent" && <b className="clip">{visible(address)}</b>}
      <span className={isOnAMachine ? "clip grow mono" : "clip grow"}>{visible(command)}</span>
      {typeof spent?.usd === "number" && <small>{dollars(spent.usd)}</small>}
      <Status status={isRunning && task.waiting.length > 0 ? "waiting" : status} />
      {isOnAMachine && <OtherMachine machine={task.machine} />}
    </>
  );
  if (kind === "phased") {
    return (
      <li>
        <span className="fold-head">
          <ListChecks /> {head}
        </span>
        <button type="button" onClick={() => openTask(job)}>
          {t("Open the task")}
        </button>
      </li>
    );
  }
  const latest = isRunning ? (url ?? task.progress) : status === "failed" && task.progress;
  return (
    <li>
      <Fold
        of={task}
        icon={ICONS[kind]}
        head={head}
        glimpse={latest && <pre className="last-lines">{visible(latest)}</pre>}
      >
        <LiveOutput of={{ task: number }} />
        {conversation && (
          <button type="button" className="quiet" onClick={() => show(conversation)}>
            {t("Show its transcript")}
          </button>
        )}
        {task.steps.length > 0 && (
          <ol className="steps">
            {task.steps.map((step) => (
              <Step key={step.number} step={step} waits={task.waiting.some((id) => id === step.conversation)} />
            ))}
          </ol>
        )}
      </Fold>
      {isRunning && url && (
        <button type="button" onClick={() => openPreview(owner, number)}>
          {t("Open it")}
        </button>
      )}
      {isRunning && (
        <button type="button" {...settling} onClick={() => stop(owner, task)}>
          {task.started_by === "someone_else" ? t("Let it go") : t("Stop it")}
        </button>
      )}
    </li>
  );
}

async function stop(conversation: string, { number, started_by }: BackgroundView) {
  const isShared = started_by === "another_conversation";
  const warning = t("Another conversation started it, and it stops there too.");
  if (isShared && !(await confirm(t("Stop this dev server?"), warning, t("Stop it")))) return;
  await act("stop_task", { conversation, task: String(number), for_all: isShared });
}

function Step({ step: { number, title, status, conversation }, waits }: { step: StepView; waits: boolean }) {
  return (
    <li>
      <button type="button" className="fold-head" disabled={!conversation} onClick={() => show(conversation)}>
        <small>{number}</small> <span className="clip grow">{visible(title)}</span>{" "}
        <Status status={waits ? "waiting" : status} />
      </button>
    </li>
  );
}

/** The tab opens first: a browser lets only a click open one, and the forward may take a moment. */
async function openPreview(conversation: string, task: number) {
  const tab = window.open("", "_blank");
  if (tab) tab.opener = null;
  const url = await act("open_preview", { conversation, task: String(task) });
  if (url) tab?.location.replace(url);
  else tab?.close();
}
