import { useState } from "react";
import type { Backend, Role, Row } from "../api/types";
import { readyModels } from "../providers/store";
import { itemsOf } from "../text/format";
import { t } from "../text/translate";
import { Field, Options } from "../ui/controls";
import { FormDialog, openDialog } from "../ui/Dialog";
import { TemplatePage } from "./TemplatePage";
import { searchBackends } from "./WebRows";

const MCP = "mcp__";
/** A subagent never has the others. */
const GROUPS = ["files", "shell", "preview"];

interface Props {
  role: Role;
  rows: Row[];
  save: (role: Role) => Promise<unknown>;
  close: () => void;
}

export const editRole = (role: Role, rows: Row[], save: Props["save"]) =>
  openDialog((close) => <RoleDialog role={role} rows={rows} save={save} close={close} />);

function RoleDialog({ role, rows, save, close }: Props) {
  const [saved] = useState(role.template ?? []);
  const [template, setTemplate] = useState(saved);
  const offered = rows.filter(({ group }) => GROUPS.includes(group)).map(({ key }) => key.slice("tool.".length));
  const tools = [...new Set(["shell", ...offered, ...role.tools.filter((name) => !name.startsWith(MCP))])];
  const models = [...new Set([...readyModels(), ...(role.model ? [role.model] : [])])];
  const submit = (value: (name: string) => string) =>
    save({
      name: value("name").trim(),
      description: value("description").trim(),
      model: value("model") || null,
      web_search: (value("web_search") || null) as Backend | null,
      tools: [...tools.filter((name) => value(`tool.${name}`)), ...itemsOf(value("mcp"))],
      template,
    });
  return (
    <FormDialog title={role.name || t("Add a role")} size="medium" action={t("Save")} onClose={close} onSubmit={submit}>
      <div className="columns" data-unsaved={template !== saved}>
        <Field label={t("Name")}>
          <input name="name" defaultValue={role.name} required />
        </Field>
        <Field label={t("Model")}>
          <select name="model" defaultValue={role.model ?? ""}>
            <option value="">{t("The conversation's")}</option>
            <Options of={models} />
          </select>
        </Field>
        <Field label={t("Web search")}>
          <select name="web_search" defaultValue={role.web_search ?? ""}>
            <option value="">{t("The conversation's")}</option>
            <Options of={searchBackends()} />
          </select>
        </Field>
      </div>
      <Field label={t("Description")} hint={t("The model chooses a role by this.")}>
        <input name="description" defaultValue={role.description} />
      </Field>
      <fieldset className="tool-choices">
        <legend>{t("Tools, as far as the conversation has them on")}</legend>
        {tools.map((name) => (
          <label key={name}>
            <input type="checkbox" name={`tool.${name}`} defaultChecked={role.tools.includes(name)} /> {name}
          </label>
        ))}
      </fieldset>
      <Field label={t("MCP tools")} hint={t("mcp__SERVER for all of a server's, or mcp__SERVER__TOOL for one.")}>
        <input name="mcp" defaultValue={role.tools.filter((name) => name.startsWith(MCP)).join(" ")} />
      </Field>
      <TemplatePage
        title={t("The messages that it opens with")}
        empty={t("Only its task. In a template, {input} stands for that.")}
        template={template}
        edit={async ({ at, remove, insert }) => setTemplate((before) => before.toSpliced(at, remove, ...insert))}
      />
    </FormDialog>
  );
}
