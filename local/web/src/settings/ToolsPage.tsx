import { Minus, Plus } from "lucide-react";
import type { Row } from "../api/types";
import { type Text, t } from "../text/translate";
import { IconButton } from "../ui/controls";
import { SwitchRow } from "./SettingRow";
import { onOrOff, type Subject, settingOf } from "./subject";

const GROUPS: Record<string, Text> = {
  files: "Files",
  shell: "Shell",
  agents: "Agents",
  preview: "Preview",
  workers: "Workers",
};

const HINTS: Record<string, Text> = {
  "tool.ls": "Lists folders",
  "tool.find": "Finds files by name",
  "tool.grep": "Searches inside files",
  "tool.read": "Reads a file, an image or a PDF",
  "tool.write": "Creates or replaces a file",
  "tool.edit": "Changes parts of files",
  "tool.lsp": "Asks a language server, and renames symbols",
  "tool.shell": "The usual shell of each machine",
  "tool.ask_user": "Asks you in a card",
  "tool.todo": "Keeps a list of steps that you can see",
  "tool.agent_spawn": "Starts a subagent",
  "tool.workflow": "Runs a script that starts many subagents",
  "tool.fork": "Offers you a separate conversation",
  "tool.preview_logs": "Reads a dev server's log",
  "tool.preview_snapshot": "Reads the page's outline",
  "tool.preview_inspect": "Reads an element's box and styles",
  "tool.preview_resize": "Sets the viewport and the colour scheme",
  "tool.preview_console_logs": "Reads the page's console",
  "tool.preview_network": "Reads the page's requests",
  "tool.preview_screenshot": "Takes a picture of the page",
  "tool.preview_click": "Clicks an element",
  "tool.preview_fill": "Fills a field",
  "tool.preview_eval": "Runs JavaScript in the page",
  "tool.preview_dialog": "Answers the page's dialog",
  "tool.preview_upload_image": "Puts an image in a file input",
  "tool.task_dispatch": "Gives a worker a phased task",
  "tool.task_review": "Decides on the plans of the tasks that it dispatched",
};

export function ToolsPage({ subject }: { subject: Subject }) {
  const tools = subject.rows.filter(({ key }) => key.startsWith("tool."));
  const toggle = (rows: Row[], isOn: boolean) => subject.set(rows.map(({ key }) => [key, onOrOff(isOn)]));
  return [...new Set(tools.map(({ group }) => group))].map((group) => {
    const rows = tools.filter((row) => row.group === group);
    const name = GROUPS[group] ? t(GROUPS[group]) : group;
    const isFixed = rows.every(({ key }) => subject.lock[key] === "gray");
    return (
      <section key={group} aria-label={name}>
        <h3>
          <span className="grow">{name}</span>
          <IconButton
            icon={Plus}
            label={t("Turn on all of {name}", { name })}
            disabled={isFixed}
            onClick={() => toggle(rows, true)}
          />
          <IconButton
            icon={Minus}
            label={t("Turn off all of {name}", { name })}
            disabled={isFixed}
            onClick={() => toggle(rows, false)}
          />
        </h3>
        <ul className="rows">
          {rows.map((row) => {
            const hint = HINTS[row.key];
            return (
              <SwitchRow
                key={row.key}
                label={row.key.slice("tool.".length)}
                hint={hint && t(hint)}
                mark={subject.lock[row.key]}
                badges={row.needs_review && <span className="badge">{t("Needs review")}</span>}
                isOn={settingOf(subject, row.key) === "on"}
                toggle={(isOn) => toggle([row], isOn)}
              />
            );
          })}
        </ul>
      </section>
    );
  });
}
