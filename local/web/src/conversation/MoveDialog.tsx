// Hands a conversation or a task to the controller on a host, or brings it back.

import { Server, ServerOff } from "lucide-react";
import { call } from "../api/call";
import { useQuery } from "../api/hooks";
import type { Movable } from "../api/types";
import { useDirectory } from "../state/directory";
import { t } from "../text/translate";
import { Field, Options, Pending } from "../ui/controls";
import { Dialog, FormDialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";

const LOCAL = "local";

/** `on` is the host that has it now, and `near` the machine of its workspace. */
export const openMove = (subject: Movable, on: string | undefined, near?: string) =>
  openDialog((close) =>
    on ? <MoveBack subject={subject} on={on} close={close} /> : <MoveOut subject={subject} near={near} close={close} />,
  );

export const moveLabel = (on: string | undefined) => (on ? t("Move back to this machine") : t("Move to a host"));

export function RunsOn({ host, hasEnded }: { host?: string; hasEnded?: boolean }) {
  const outOfReach = useDirectory((directory) => directory.hosts_out_of_reach);
  if (!host) return null;
  if (outOfReach.includes(host)) {
    return (
      <span className="badge" title={t("That host can't be reached, so this may be out of date.")}>
        <ServerOff /> {t("Last seen on {host}", { host })}
      </span>
    );
  }
  return (
    <span className="badge accent" title={t("It goes on while this machine sleeps.")}>
      <Server /> {hasEnded ? t("Kept on {host}", { host }) : t("Runs on {host}", { host })}
    </span>
  );
}

async function move(subject: Movable, to: string) {
  const moved = await ("task" in subject
    ? call("move_task", { id: subject.task, to })
    : call("move_conversation", { conversation: subject.conversation, to }));
  for (const warning of moved.warnings) toast(warning);
}

function MoveBack({ subject, on, close }: { subject: Movable; on: string; close: () => void }) {
  return (
    <FormDialog title={moveLabel(on)} action={t("Move")} onClose={close} onSubmit={() => move(subject, LOCAL)}>
      <p>{t("It runs on {host} now. Here, it stops whenever this machine sleeps.", { host: on })}</p>
    </FormDialog>
  );
}

function MoveOut({ subject, near, close }: { subject: Movable; near?: string; close: () => void }) {
  const { data, error, reload } = useQuery("hosts", {});
  const title = moveLabel(undefined);
  if (!data?.length) {
    return (
      <Dialog title={title} onClose={close}>
        {data ? <p>{t("Connect to a host first.")}</p> : <Pending error={error} retry={reload} />}
      </Dialog>
    );
  }
  const trusted = data.filter((host) => host.is_trusted);
  const likely = (trusted.length > 0 ? trusted : data).toSorted(
    (a, b) => Number(b.name === near) - Number(a.name === near),
  );
  return (
    <FormDialog title={title} action={t("Move")} onClose={close} onSubmit={(value) => move(subject, value("host"))}>
      <p>{t("It goes on there while this machine sleeps, with its commands, its queue and its undo.")}</p>
      <Field label={t("Host")}>
        <select name="host" defaultValue={likely[0]?.name}>
          <Options of={data.map(({ name, machine }) => [name, machine])} />
        </select>
      </Field>
    </FormDialog>
  );
}
