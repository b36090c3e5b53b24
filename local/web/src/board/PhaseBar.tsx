// Above a conversation that is a part of a phased task.

import { ListChecks } from "lucide-react";
import type { PhaseWork } from "../api/types";
import { t } from "../text/translate";
import { PHASES, StateBadge } from "./StateBadge";
import { useTask } from "./store";
import { openTask } from "./TaskDialog";

export function PhaseBar({ work: { task: id, worker, phase, attempt } }: { work: PhaseWork }) {
  const task = useTask(id);
  return (
    <div className="origin row">
      <ListChecks />
      <span className="clip grow">
        <b>{t(phase ? PHASES[phase] : "Review")}</b> · {worker} · {t("Attempt {number}", { number: attempt })}
      </span>
      {task && <StateBadge {...task} />}
      <button type="button" onClick={() => openTask(id)}>
        {t("Open the task")}
      </button>
    </div>
  );
}
