import { Plus } from "lucide-react";
import { useState } from "react";
import { call } from "../api/call";
import { useQuery } from "../api/hooks";
import type { Level, Priority } from "../api/types";
import { readyModels, useProviders } from "../providers/store";
import { askToNotify } from "../state/attention";
import { useEntered } from "../state/useEntered";
import { itemsOf } from "../text/format";
import { levelChoices } from "../text/levels";
import { language, t } from "../text/translate";
import { Field, IconButton, Options } from "../ui/controls";
import { FormDialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { useBoard } from "./store";

export const openDispatch = () => openDialog((close) => <DispatchDialog close={close} />);

function DispatchDialog({ close }: { close: () => void }) {
  const workers = useBoard(({ workers }) => workers);
  const { data: folders = [] } = useQuery("known_addresses", {});
  const { data: presets = [] } = useQuery("presets", {});
  const [task, setTask] = useEntered("dispatch", "");
  const [name, setName] = useState("");
  const [count, setCount] = useState(1);
  const [hasWorktree, setHasWorktree] = useState(false);
  const known = workers.find((worker) => worker.name === name);
  const models = readyModels(useProviders().providers);

  const dispatch = async (value: (name: string) => string) => {
    askToNotify();
    const [first, ...others] = Array.from({ length: count }, (_, at) => value(`workspace-${at}`).trim());
    const { warnings } = await call("dispatch", {
      task,
      worker: name,
      from: value("from") || null,
      workspaces: first ? [first] : [],
      also_in: others.filter(Boolean),
      worktree: hasWorktree ? { name: null, copies: itemsOf(value("copies")) } : null,
      model: value("model") || null,
      preset: value("preset") || null,
      priority: value("priority") as Priority,
      security: value("security") as Level,
      budget: value("budget") ? Number(value("budget")) : null,
      max_retries: Number(value("retries")),
      language: language(),
    });
    setTask("");
    for (const warning of warnings) toast(warning);
  };
  return (
    <FormDialog title={t("Dispatch a task")} size="medium" action={t("Dispatch")} onClose={close} onSubmit={dispatch}>
      <Field
        label={t("Task")}
        hint={t("Say the goal, its limits, and how to tell that it is done. Nobody will be asked.")}
      >
        <textarea rows={6} value={task} onChange={({ target }) => setTask(target.value)} required />
      </Field>
      <div className="columns">
        <Field label={t("Worker")}>
          <input
            list="workers"
            value={name}
            onChange={({ target }) => setName(target.value)}
            placeholder={t("A new name makes one")}
            required
          />
        </Field>
        <Field label={t("Workspace")}>
          <input
            name="workspace-0"
            list="folders"
            placeholder={known ? `${known.workspace.machine} ${known.workspace.path}` : "devbox:~/project"}
            required={!known}
          />
        </Field>
        <IconButton
          icon={Plus}
          label={t("One more folder, with a worker of its own")}
          onClick={() => setCount(count + 1)}
        />
      </div>
      {known && <small>{t("Another workspace moves this worker there, also for its later tasks.")}</small>}
      {Array.from({ length: count - 1 }, (_, at) => (
        <Field key={at} label={t("Folder {number}", { number: at + 2 })}>
          <input name={`workspace-${at + 1}`} list="folders" />
        </Field>
      ))}
      <label className="row">
        <input type="checkbox" checked={hasWorktree} onChange={({ target }) => setHasWorktree(target.checked)} />
        {t("Worktree")} <small>{t("Work on a branch and in a checkout of its own")}</small>
      </label>
      {hasWorktree && (
        <Field label={t("Ignored files to copy in")}>
          <input name="copies" placeholder=".env" />
        </Field>
      )}
      <datalist id="workers">
        <Options of={workers.map(({ name }) => name)} />
      </datalist>
      <datalist id="folders">
        <Options of={folders} />
      </datalist>
      <div className="columns">
        <Field label={t("Model")}>
          <select name="model">
            <option value="">{known?.model ?? t("The default")}</option>
            <Options of={models} />
          </select>
        </Field>
        <Field label={t("Preset")}>
          <select name="preset">
            <option value="">{known?.preset ?? t("The default")}</option>
            <Options of={presets.map(({ name }) => name)} />
          </select>
        </Field>
        <Field label={t("Security level")}>
          <select name="security" defaultValue="full">
            <Options of={levelChoices()} />
          </select>
        </Field>
      </div>
      <div className="columns">
        <Field label={t("Priority")}>
          <select name="priority" defaultValue="P2">
            <option value="P0">{t("P0: I approve the plan")}</option>
            <Options of={["P1", "P2", "P3"]} />
          </select>
        </Field>
        <Field label={t("Budget (US dollars)")}>
          <input name="budget" type="number" min="0" step="any" placeholder={t("None")} />
        </Field>
        <Field label={t("Dispatched by")}>
          <select name="from">
            <option value="">{t("Me")}</option>
            <Options of={workers.map(({ name }) => name)} />
          </select>
        </Field>
        <Field label={t("Retries")}>
          <input name="retries" type="number" min="0" defaultValue={2} required />
        </Field>
      </div>
    </FormDialog>
  );
}
