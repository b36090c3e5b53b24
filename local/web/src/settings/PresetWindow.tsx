// A preset's settings wait for Save preset. Its template is saved edit by edit, unless the preset is the built-in one.

import { useState } from "react";
import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { PresetView, Role, TemplateEdit, Written } from "../api/types";
import { t } from "../text/translate";
import { Problem } from "../ui/controls";
import { askForName, confirmDiscard, Dialog, openDialog } from "../ui/Dialog";
import { Pages } from "../ui/Pages";
import { settingsPages } from "./pages";
import { type Subject, useCatalog } from "./subject";
import { TemplatePage } from "./TemplatePage";

interface Props {
  close: () => void;
  /** Closes the window beneath this one. */
  leave: () => void;
}

export const openPreset = (name: string, leave: () => void) =>
  openDialog((close) => <Loaded name={name} close={close} leave={leave} />);

function Loaded({ name, ...props }: Props & { name: string }) {
  const { data, error } = useQuery("preset_view", { preset: name });
  if (data) return <PresetWindow view={data} {...props} />;
  return error ? (
    <Dialog title={name} onClose={props.close}>
      <Problem error={error} />
    </Dialog>
  ) : null;
}

function PresetWindow({ view: { preset: saved, rows, is_built_in }, close, leave }: Props & { view: PresetView }) {
  const preset = saved.name;
  const [page, setPage] = useState("tools");
  const [pending, setPending] = useState<Record<string, string>>({});
  const [edited, setEdited] = useState<Written[]>();
  const [roles, setRoles] = useState<Role[]>();
  const { attempt, isBusy, error } = useAttempt();
  const template = edited ?? saved.template ?? [];
  const settings = { set: Object.entries(pending), roles, in_every_project: true };
  const subject: Subject = {
    rows,
    lock: {},
    cache: null,
    among: { preset },
    pending,
    set: (set) => setPending({ ...pending, ...Object.fromEntries(set) }),
    roles: roles ?? saved.settings.roles,
    setRoles: async (roles) => setRoles(roles),
  };
  const catalog = useCatalog(subject.among, null);

  const editTemplate = async (edit: TemplateEdit) => {
    if (!is_built_in) await call("change_preset", { preset, template: edit });
    setEdited(template.toSpliced(edit.at, edit.remove, ...edit.insert));
  };
  const saveAsNew = () =>
    askForName(t("Save as new preset"), "", async (name) => {
      const whole = is_built_in ? { at: 0, remove: saved.template?.length ?? 0, insert: template } : null;
      await call("add_preset", { name, source: { from: "preset", preset }, template: whole, ...settings });
      close();
    });
  const isUnsaved = settings.set.length > 0 || !!roles || (is_built_in && !!edited);
  const closeUnlessUnsaved = async () => {
    const closes = !isUnsaved || (await confirmDiscard());
    if (closes) close();
    return closes;
  };
  const templatePage = {
    id: "template",
    label: t("Conversation template"),
    content: (
      <TemplatePage
        title={t("The messages that a conversation opens with")}
        empty={t("This preset has no template.")}
        template={template}
        edit={editTemplate}
      />
    ),
  };
  const pages = settingsPages(subject, catalog, async () => (await closeUnlessUnsaved()) && leave());
  return (
    <Dialog title={`${t("Preset")}: ${preset}`} size="large" onClose={close}>
      <Pages pages={[...pages, templatePage]} selected={page} onSelect={setPage} />
      <Problem error={error} />
      <footer className="note" data-unsaved={isUnsaved}>
        <p className="grow">
          {is_built_in
            ? t("The built-in preset can't be changed, but a copy of it can.")
            : t("Template edits are saved as you make them.")}
        </p>
        <button type="button" className={is_built_in ? "primary" : undefined} onClick={saveAsNew}>
          {t("Save as new preset")}
        </button>
        {!is_built_in && (
          <button
            type="button"
            className="primary"
            disabled={isBusy}
            onClick={() => attempt(() => call("change_preset", { preset, ...settings }).then(close))}
          >
            {t("Save preset")}
          </button>
        )}
      </footer>
    </Dialog>
  );
}
