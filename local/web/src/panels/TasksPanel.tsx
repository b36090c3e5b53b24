// What goes on beside the turn: background commands, and the terminals of the conversation's workspaces.

import { ListChecks, SquareTerminal } from "lucide-react";
import { act } from "../api/call";
import { on } from "../api/commands";
import type { TaskView, Workspace } from "../api/types";
import { openTask } from "../board/TaskDialog";
import { useView } from "../conversation/store";
import { visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { Fold } from "../timeline/Fold";
import { LiveOutput } from "../timeline/Output";
import { Empty, Problem } from "../ui/controls";
import { MachineBadge } from "../ui/Machine";
import { nameOf } from "./store";
import { closeTerminal, useTerminals } from "./terminals";

const STATUSES: Record<string, Text> = {
  running: "Running",
  completed: "Completed",
  failed: "Failed",
  stopped: "Stopped",
  lost: "Lost",
  pending_approval: "Needs approval",
  passed: "Passed",
  cancelled: "Cancelled",
  "handed over": "Handed over",
};

export function TasksPanel() {
  const tasks = useView(({ tasks }) => tasks);
  const workspaces = useView(({ workspaces }) => workspaces);
  return (
    <div className="panel-body tasks">
      <h3>{t("Background commands")}</h3>
      {tasks.length === 0 && <Empty>{t("The model has started none.")}</Empty>}
      <ul>
        {tasks.toReversed().map((task) => (
          <Task key={task.number} task={task} workspace={workspaces[task.workspace] as Workspace} />
        ))}
      </ul>
      <h3>{t("Terminals")}</h3>
      {workspaces.map((workspace) => (
        <Terminals key={nameOf(workspace)} workspace={workspace} />
      ))}
    </div>
  );
}

function Task({ task, workspace }: { task: TaskView; workspace: Workspace }) {
  const { number, job, command, status } = task;
  const head = (
    <>
      <span className="clip grow mono">{visible(command)}</span>
      <span className={status === "running" ? "badge accent" : "badge"}>{t(STATUSES[status] ?? "Lost")}</span>
      <MachineBadge machine={task.machine} />
    </>
  );
  if (task.kind === "phased") {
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
  return (
    <li>
      <Fold of={task} icon={SquareTerminal} head={head}>
        <LiveOutput of={{ task: number }} />
      </Fold>
      {status === "running" && (
        <button type="button" onClick={() => act("signal", { ...on(workspace), job, signal: "Stop" })}>
          {t("Stop it")}
        </button>
      )}
    </li>
  );
}

function Terminals({ workspace }: { workspace: Workspace }) {
  const { terminals, error, reload } = useTerminals(workspace);
  if (error) return <Problem error={error} retry={reload} />;
  if (terminals?.length === 0) return <Empty>{t("None is open in {name}.", { name: nameOf(workspace) })}</Empty>;
  return (
    <ul>
      {terminals?.map(({ job, shell }) => (
        <li key={job}>
          <span className="fold-head">
            <SquareTerminal /> <span className="clip grow mono">{shell}</span>{" "}
            <MachineBadge machine={workspace.machine} />
          </span>
          <button type="button" onClick={() => closeTerminal(workspace, job)}>
            {t("Stop it")}
          </button>
        </li>
      ))}
    </ul>
  );
}
