// Skills, MCP servers, language servers or hooks: the global ones, then each workspace's.

import { FolderOpen, PlugZap, Trash2 } from "lucide-react";
import { act } from "../api/call";
import { useQuery } from "../api/hooks";
import type { Among, CatalogEntry, Kind, Section, Status } from "../api/types";
import { showFolder } from "../panels/store";
import { type Text, t } from "../text/translate";
import { Empty, IconButton, Preformatted, Problem, Spinner } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { MachineBadge } from "../ui/Machine";
import { SwitchRow } from "./SettingRow";
import { type Catalog, onOrOff, type Subject } from "./subject";

const FAULTS: Record<Exclude<Status, "available">, Text> = {
  unavailable: "Unavailable",
  unsupported: "Unsupported",
  dangling: "Dangling",
  unreachable: "Unreachable",
  disabled: "Disabled in its file",
};

interface Props {
  kind: Kind;
  subject: Subject;
  catalog: Catalog;
  /** Makes way for the file panel. */
  leave: () => void;
}

const isSelected = ({ pending }: Subject, { setting: [key], selected }: CatalogEntry) =>
  (pending[key] ?? onOrOff(selected)) === "on";

export function CatalogPage({ kind, subject, catalog: { sections, error, reload }, leave }: Props) {
  if (error) return <Problem error={error} retry={reload} />;
  if (!sections) return <Spinner />;
  const ofKind = sections.map((section) => ({
    ...section,
    entries: section.entries.filter((entry) => entry.kind === kind),
  }));
  const shown = ofKind.filter(
    ({ workspace, entries }) => !subject.among.preset || workspace === null || entries.length > 0,
  );
  const count = ofKind.flatMap(({ entries }) => entries).filter((entry) => isSelected(subject, entry)).length;
  const openFolder = async ({ workspace }: Section) => {
    const folder = await act("make_level_folder", { ...subject.among, workspace, show: true });
    if (!folder || folder.is_shown) return;
    showFolder(folder);
    leave();
  };
  return (
    <>
      <small role="status">{t("{count} selected", { count })}</small>
      {kind === "lsp" && (
        <small>
          {t("The usual servers are found on each machine's PATH. Add others in lsp.json, and select them here.")}
        </small>
      )}
      {shown.map((section, at) => {
        const { workspace, machine, path, entries } = section;
        return (
          <section key={workspace} aria-label={workspace === null ? t("Global") : `${machine} ${path}`}>
            <h3>
              {workspace !== null && shown.length > 2 && <span className="badge">{at}</span>}
              {workspace === null ? t("Global") : <span className="clip mono">{path}</span>}
              {workspace !== null && <MachineBadge machine={machine} />}
              <span className="grow" />
              <IconButton
                icon={FolderOpen}
                label={
                  workspace === null
                    ? t("Open the global config folder")
                    : t("Open the config folder of {path}", { path })
                }
                onClick={() => openFolder(section)}
              />
            </h3>
            <Problem error={section.error} retry={reload} />
            {entries.length === 0 && !section.error && (
              <Empty>{t("None here yet. The folder button opens the place for them.")}</Empty>
            )}
            {entries.length > 0 && (
              <ul className="rows">
                {entries.map((entry) => (
                  <EntryRow key={entry.id} entry={entry} subject={subject} />
                ))}
              </ul>
            )}
          </section>
        );
      })}
    </>
  );
}

function EntryRow({ entry, subject }: { entry: CatalogEntry; subject: Subject }) {
  const { id, kind, label, detail, cause, status, lock, path, setting, notes } = entry;
  const isOn = isSelected(subject, entry);
  const test = () => openDialog((close) => <ServerTest among={subject.among} entry={entry} close={close} />);
  return (
    <SwitchRow
      label={label}
      hint={cause ?? detail}
      notes={notes}
      mark={lock}
      isOn={isOn}
      isDisabled={!isOn && status !== "available"}
      toggle={(isOn) => subject.set([[setting[0], onOrOff(isOn)]])}
      badges={status !== "available" && <span className="badge bad">{t(FAULTS[status])}</span>}
      actions={
        <>
          {kind === "mcp" && status === "available" && (
            <IconButton icon={PlugZap} label={t("Test {name}", { name: label })} onClick={test} />
          )}
          {path && (
            <IconButton
              icon={Trash2}
              label={t("Delete {name}", { name: label })}
              onClick={() => act("delete_entry", { ...subject.among, entry: id })}
            />
          )}
        </>
      }
    />
  );
}

function ServerTest({ among, entry, close }: { among: Partial<Among>; entry: CatalogEntry; close: () => void }) {
  const { data: report, error, reload } = useQuery("test_server", { ...among, entry: entry.id, signs_in: true });
  return (
    <Dialog title={entry.label} size="medium" onClose={close}>
      {!report && !error && <Spinner />}
      <Problem error={error} retry={reload} />
      {report && (
        <>
          <p>
            {t("{name} answers. Its tools: {count}", {
              name: `${report.name} ${report.version}`,
              count: report.tools.length,
            })}
          </p>
          <Preformatted>{[...report.tools, report.stderr].join("\n").trim()}</Preformatted>
        </>
      )}
    </Dialog>
  );
}
