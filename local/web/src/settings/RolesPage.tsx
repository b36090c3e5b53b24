import { Pencil, Plus, Trash2 } from "lucide-react";
import { report } from "../api/call";
import type { Role } from "../api/types";
import { t } from "../text/translate";
import { Empty, IconButton } from "../ui/controls";
import { confirm } from "../ui/Dialog";
import { OtherRows } from "./OtherRows";
import { editRole } from "./RoleDialog";
import { SwitchRow } from "./SettingRow";
import { type Catalog, onOrOff, type Subject, settingOf } from "./subject";

const BLANK: Role = {
  name: "",
  description: "",
  model: null,
  tools: ["ls", "find", "grep", "read"],
  web_search: null,
  template: [],
};

export function RolesPage({ subject, catalog }: { subject: Subject; catalog: Catalog }) {
  const { roles, setRoles } = subject;
  const fromFiles = catalog.sections?.flatMap(({ others }) => others).filter(({ kind }) => kind === "agent") ?? [];
  const edit = (at: number) =>
    editRole(roles[at] ?? BLANK, subject.rows, (role) => setRoles(roles.toSpliced(at, 1, role)));
  const remove = async (at: number, name: string) => {
    const warning = t("Subagents that are running are not affected.");
    if (await confirm(t("Delete {name}?", { name }), warning, t("Delete")))
      await setRoles(roles.toSpliced(at, 1)).catch(report);
  };
  return (
    <>
      <section aria-label={t("Agent roles")}>
        <h3>
          <span className="grow">{t("What a subagent can be started as")}</span>
          <button type="button" onClick={() => edit(roles.length)}>
            <Plus /> {t("Add a role")}
          </button>
        </h3>
        {roles.length === 0 && <Empty>{t("Without a role, a subagent has the conversation's tools.")}</Empty>}
        <ul className="rows">
          {roles.map(({ name, description, model }, at) => (
            <li key={at} className="setting">
              <b className="clip">{name}</b>
              <small className="clip grow" title={description}>
                {description}
              </small>
              {model && <span className="badge">{model}</span>}
              <IconButton icon={Pencil} label={t("Edit {name}", { name })} onClick={() => edit(at)} />
              <IconButton icon={Trash2} label={t("Delete {name}", { name })} onClick={() => remove(at, name)} />
            </li>
          ))}
        </ul>
      </section>
      {fromFiles.length > 0 && (
        <section aria-label={t("From files")}>
          <h3>{t("From files")}</h3>
          <OtherRows others={fromFiles} />
        </section>
      )}
      <ul className="rows">
        <SwitchRow
          label={t("Allow role-less subagents")}
          hint={t("They get the conversation's tools, and can be given its history")}
          isOn={settingOf(subject, "roleless_subagents") === "on"}
          toggle={(isOn) => subject.set([["roleless_subagents", onOrOff(isOn)]])}
        />
      </ul>
    </>
  );
}
