// Every phased task, in the column of its phase.

import { ChartBar, Inbox, Plus } from "lucide-react";
import type { PhasedStatus } from "../api/types";
import { RunsOn } from "../conversation/MoveDialog";
import { SidebarToggle } from "../sidebar/Sidebar";
import { dollars } from "../text/format";
import { type Text, t } from "../text/translate";
import { moveWithArrows } from "../ui/keys";
import { MachineBadge } from "../ui/Machine";
import { openCosts } from "./Costs";
import { openDispatch } from "./DispatchDialog";
import { openInbox } from "./InboxDialog";
import { hasEnded, PHASES, StateBadge } from "./StateBadge";
import { useBoard } from "./store";
import { openTask } from "./TaskDialog";

const COLUMNS: Record<string, Text> = { queued: "Queued", ...PHASES, ended: "Ended" };

const columnOf = ({ state, phase }: PhasedStatus) => (hasEnded(state) ? "ended" : state === "queued" ? state : phase);

export function BoardPane() {
  const { tasks, inbox, isLoaded } = useBoard();
  const inOrder = (column: string) => {
    const own = tasks.filter((task) => columnOf(task) === column);
    return column === "ended" ? own : own.toReversed().toSorted((a, b) => a.priority.localeCompare(b.priority));
  };
  return (
    <main className="conversation board" onKeyDown={moveWithArrows}>
      <header>
        <SidebarToggle />
        <h1 className="clip grow">{t("Task board")}</h1>
        <button type="button" className="quiet" onClick={openInbox}>
          <Inbox /> {t("Inbox")} {inbox.length > 0 && <span className="badge">{inbox.length}</span>}
        </button>
        <button type="button" className="quiet" onClick={openCosts}>
          <ChartBar /> {t("Cost and time")}
        </button>
        <button type="button" className="primary" onClick={openDispatch}>
          <Plus /> {t("Dispatch a task")}
        </button>
      </header>
      {isLoaded && tasks.length === 0 ? (
        <div className="welcome">
          <h2>{t("No task has been dispatched yet.")}</h2>
          <p>
            {t("A worker takes a task through research, plan, execute and verify on its own, each in a fresh context.")}
          </p>
        </div>
      ) : (
        <div className="lanes">
          {Object.entries(COLUMNS).map(([column, label]) => (
            <section key={column} aria-label={t(label)}>
              <h2>
                {t(label)} <small>{inOrder(column).length || ""}</small>
              </h2>
              <ul>
                {inOrder(column).map((task) => (
                  <TaskTile key={task.id} task={task} />
                ))}
              </ul>
            </section>
          ))}
        </div>
      )}
    </main>
  );
}

function TaskTile({ task }: { task: PhasedStatus }) {
  const facts = [
    task.priority,
    task.worker,
    task.attempt > 1 && `#${task.attempt}`,
    task.usd !== null && dollars(task.usd),
  ];
  return (
    <li>
      <button
        data-stop
        type="button"
        className="tile"
        data-needs-person={task.needs_person}
        onClick={() => openTask(task.id)}
      >
        <span className="title">{task.task}</span>
        <small>{facts.filter(Boolean).join(" · ")}</small>
        <span className="chips">
          <StateBadge {...task} />
          <MachineBadge machine={task.workspace.machine} />
          <RunsOn host={task.on} hasEnded={hasEnded(task.state)} />
        </span>
      </button>
    </li>
  );
}
