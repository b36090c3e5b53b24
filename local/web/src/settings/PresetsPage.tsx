import { ArrowRight, Pencil, TextCursorInput, Trash2 } from "lucide-react";
import { act, call } from "../api/call";
import { useQuery } from "../api/hooks";
import type { Preset } from "../api/types";
import { change } from "../conversation/store";
import { t } from "../text/translate";
import { Field, IconButton, Problem } from "../ui/controls";
import { askForName, confirm, FormDialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { openPreset } from "./PresetWindow";

interface Props {
  conversation: string;
  leave: () => void;
}

export function PresetsPage({ conversation, leave }: Props) {
  const { data: presets = [], error, reload } = useQuery("presets", {});
  return (
    <section aria-label={t("Conversation presets")}>
      <h3>
        <span className="grow">{t("Conversation presets")}</span>
        <button type="button" onClick={() => saveAsPreset(conversation).then(reload)}>
          {t("Save as preset")}
        </button>
      </h3>
      <Problem error={error} retry={reload} />
      <ul className="rows">
        {presets.map((preset) => (
          <PresetRow key={preset.name} conversation={conversation} preset={preset} reload={reload} leave={leave} />
        ))}
      </ul>
    </section>
  );
}

function PresetRow({ conversation, preset, reload, leave }: Props & { preset: Preset; reload: () => void }) {
  const { name, template = [] } = preset;
  // Its name doesn't tell, since the user's own may take the place of one that is built in.
  const isBuiltIn = useQuery("preset_view", { preset: name }, { version: preset }).data?.is_built_in;
  const apply = async () => (await change(conversation, { preset: name })) && toast(t("{name} is applied.", { name }));
  const rename = () =>
    askForName(t("Rename"), name, (to) => call("change_preset", { preset: name, name: to })).then(reload);
  const remove = async () => {
    if (await confirm(t("Delete {name}?", { name }), t("Its template is deleted with it."), t("Delete"))) {
      await act("remove_preset", { preset: name }).then(reload);
    }
  };
  return (
    <li>
      <span className="clip">{name}</span>
      {isBuiltIn && <span className="badge">{t("Built in")}</span>}
      <small className="grow">{template.length > 0 && t("Template: {count}", { count: template.length })}</small>
      <IconButton icon={Pencil} label={t("Open preset")} onClick={() => openPreset(name, leave).then(reload)} />
      <IconButton icon={TextCursorInput} label={t("Rename {name}", { name })} disabled={isBuiltIn} onClick={rename} />
      <IconButton icon={Trash2} label={t("Delete {name}", { name })} disabled={isBuiltIn} onClick={remove} />
      <IconButton icon={ArrowRight} label={t("Apply {name}", { name })} onClick={apply} />
    </li>
  );
}

function saveAsPreset(conversation: string) {
  const save = (value: (name: string) => string) =>
    call("add_preset", {
      name: value("name"),
      source: { from: "conversation", conversation, with_timeline: !!value("template") },
    });
  return openDialog((close) => (
    <FormDialog title={t("Save as preset")} action={t("Save")} onClose={close} onSubmit={save}>
      <Field label={t("Name")}>
        <input name="name" required />
      </Field>
      <label className="row">
        <input type="checkbox" name="template" /> {t("Use the current context as the template")}
      </label>
    </FormDialog>
  ));
}
