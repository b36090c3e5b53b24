// Cost and time, as bars.

import { useQuery } from "../api/hooks";
import type { Cost, Phase } from "../api/types";
import { compact, dollars, dollarsIfKnown, duration } from "../text/format";
import { t } from "../text/translate";
import { Pending } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { PHASES } from "./StateBadge";
import { useBoard } from "./store";

const DEAREST_SHOWN = 20;

export const openCosts = () => openDialog((close) => <CostsDialog close={close} />);

function CostsDialog({ close }: { close: () => void }) {
  const version = useBoard(({ tasks }) =>
    tasks.reduce((sum, { runs, ...task }) => sum + runs.length + Number(task.state !== "running"), 0),
  );
  return (
    <Dialog title={t("Cost and time")} size="large" onClose={close}>
      <CostReport id={null} version={version} />
    </Dialog>
  );
}

/** Of one task, or of all. */
export function CostReport({ id, version }: { id: string | null; version: unknown }) {
  const { data: costs, error, reload } = useQuery("costs", { id }, { version });
  const tasks = useBoard(({ tasks }) => tasks);
  if (!costs) return <Pending error={error} retry={reload} />;
  const { total, by_phase, by_worker, by_task, conversations_usd, hosts_left_out } = costs;
  const dearest = (rows: Cost[]) => rows.toSorted((a, b) => (b.usd ?? 0) - (a.usd ?? 0)).slice(0, DEAREST_SHOWN);
  const phaseName = (name: string) => t(PHASES[name as Phase] ?? "Review");
  const taskName = (name: string) => tasks.find((task) => task.id === name)?.task ?? name;
  return (
    <>
      <p>
        <b>{dollarsIfKnown(total.usd)}</b> · {duration(total.seconds)}
        {total.unpriced > 0 && (
          <small> · {t("Requests of unknown cost, left out: {count}", { count: total.unpriced })}</small>
        )}
        {conversations_usd !== null && (
          <small> · {t("Conversations outside any task: {cost}", { cost: dollars(conversations_usd) })}</small>
        )}
        {hosts_left_out.length > 0 && (
          <small> · {t("What is spent on {hosts} is left out", { hosts: hosts_left_out.join(", ") })}</small>
        )}
      </p>
      <Chart title={t("By phase")} rows={by_phase} nameOf={phaseName} />
      {!id && <Chart title={t("By worker")} rows={dearest(by_worker)} nameOf={String} />}
      {!id && <Chart title={t("By task")} rows={dearest(by_task)} nameOf={taskName} />}
    </>
  );
}

function Chart({ title, rows, nameOf }: { title: string; rows: Cost[]; nameOf: (name: string) => string }) {
  const most = (measure: (row: Cost) => number) => Math.max(...rows.map(measure)) || 1;
  const [mostUsd, mostSeconds] = [most(({ usd }) => usd ?? 0), most(({ seconds }) => seconds)];
  return (
    <table className="chart" aria-label={title}>
      <thead>
        <tr>
          {[title, t("Cost"), t("Time"), t("Tokens in / out")].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, usd, seconds, tokens }) => (
          <tr key={name}>
            <th scope="row" className="clip">
              {nameOf(name)}
            </th>
            <Bar share={(usd ?? 0) / mostUsd} label={dollarsIfKnown(usd)} />
            <Bar share={seconds / mostSeconds} label={duration(seconds)} />
            <td className="dim">
              {tokens
                ? `${compact(tokens.input + tokens.cache_read + tokens.cache_write)} / ${compact(tokens.output)}`
                : "–"}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Bar({ share, label }: { share: number; label: string }) {
  return (
    <td>
      <span className="bar" style={{ width: `calc((100% - 70px) * ${share})` }} /> {label}
    </td>
  );
}
