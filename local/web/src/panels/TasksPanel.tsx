// What goes on beside the turn: what the model has started, and the terminals of the conversation's workspaces.

import { SquareTerminal } from "lucide-react";
import type { Workspace } from "../api/types";
import { useView } from "../conversation/store";
import { t } from "../text/translate";
import { Empty, Problem } from "../ui/controls";
import { MachineBadge } from "../ui/Machine";
import { nameOf } from "./store";
import { TaskRow } from "./TaskRow";
import { askToCloseTerminal, useTerminals } from "./terminals";

export function TasksPanel() {
  const tasks = useView(({ tasks }) => tasks);
  const workspaces = useView(({ workspaces }) => workspaces);
  return (
    <div className="panel-body tasks">
      <h3>{t("Started by the model")}</h3>
      {tasks.length === 0 && <Empty>{t("No subagent, workflow, dev server or background command yet.")}</Empty>}
      <ul>
        {tasks.toReversed().map((task) => (
          <TaskRow key={task.number} task={task} />
        ))}
      </ul>
      <h3>{t("Terminals")}</h3>
      {workspaces.map((workspace) => (
        <Terminals key={nameOf(workspace)} workspace={workspace} />
      ))}
    </div>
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
          <button type="button" onClick={() => askToCloseTerminal(workspace, { job, shell })}>
            {t("Stop it")}
          </button>
        </li>
      ))}
    </ul>
  );
}
