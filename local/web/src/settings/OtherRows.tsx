import type { Other, OtherKind, OtherState } from "../api/types";
import { visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { Notes } from "./SettingRow";

const KINDS: Record<OtherKind, Text> = {
  instructions: "Instructions",
  agent: "Role",
  rule: "Rule",
  entry: "Entry",
  key: "Setting",
  file: "File",
};

const STATES: Record<OtherState, [label: Text, tone: string]> = {
  used: ["In use", "good"],
  not_accepted: ["Not accepted", "orange"],
  left_out: ["Left out", ""],
};

/** What the levels' files hold that is not selected one by one. */
export function OtherRows({ others }: { others: Other[] }) {
  return (
    <ul className="rows">
      {others.map(({ kind, name, path, state, detail, notes }, at) => (
        <li key={at}>
          <span className="badge">{t(KINDS[kind])}</span>
          <span className="row grow">
            <span className="clip mono" title={path}>
              {visible(name)}
            </span>
          </span>
          <span className={`badge ${STATES[state][1]}`}>{t(STATES[state][0])}</span>
          <Notes of={[detail, ...notes].filter(Boolean)} />
        </li>
      ))}
    </ul>
  );
}
