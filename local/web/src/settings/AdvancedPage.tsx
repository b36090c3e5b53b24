import { levelChoices } from "../text/levels";
import { type Text, t } from "../text/translate";
import { SelectRow, SwitchRow } from "./SettingRow";
import { type Catalog, onOrOff, type Subject, settingOf } from "./subject";
import { WebRows } from "./WebRows";

const SWITCHES: [key: string, label: Text, hint: Text][] = [
  ["memory.global", "Global memory", "Notes that the model keeps for every project"],
  ["memory.project", "Project memory", "Notes that it keeps in the workspace"],
  ["skills_on_demand", "Load skills on demand", "A skill's text is sent only when it is used"],
  ["tool_discovery", "Tool discovery", "MCP tools and rarely used ones are searched for, not all declared"],
];

const PERCENTAGES = ["50%", "60%", "70%", "80%", "90%"];

export function AdvancedPage({ subject, catalog }: { subject: Subject; catalog: Catalog }) {
  const files = (catalog.sections ?? [])
    .flatMap(({ entries }) => entries)
    .filter(({ kind }) => kind === "tool_descriptions");
  const select = (key: string, label: Text, hint: Text, options: [string, string][]) => (
    <SelectRow
      label={t(label)}
      hint={t(hint)}
      mark={subject.lock[key]}
      options={options}
      value={settingOf(subject, key) ?? ""}
      choose={(value) => subject.set([[key, value]])}
    />
  );
  return (
    <ul className="rows">
      <WebRows subject={subject} />
      {SWITCHES.map(([key, label, hint]) => (
        <SwitchRow
          key={key}
          label={t(label)}
          hint={t(hint)}
          mark={subject.lock[key]}
          isOn={settingOf(subject, key) === "on"}
          toggle={(isOn) => subject.set([[key, onOrOff(isOn)]])}
        />
      ))}
      {select("tool_descriptions", "Tool descriptions", "A file that rewords the tools", [
        ["off", t("Built in")],
        ...files.map(({ setting, label, status }): [string, string] => [
          setting[1],
          status === "dangling" ? `${label} (${t("Dangling")})` : label,
        ]),
      ])}
      {select("compaction", "Hand off at", "Of the context window", [
        ["off", t("Never")],
        ...PERCENTAGES.map((share): [string, string] => [share, share]),
      ])}
      {select("security", "Security level", "What runs without asking", levelChoices())}
    </ul>
  );
}
