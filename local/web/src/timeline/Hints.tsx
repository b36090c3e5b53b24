// What an empty draft shows: where the work will happen, and the keys.

import { useView } from "../conversation/store";
import { nameOf } from "../panels/store";
import { type Text, t } from "../text/translate";
import { shortcut } from "../ui/keys";
import { MachineBadge } from "../ui/Machine";

const KEYS: [Text, string][] = [
  ["Conversation settings", "Ctrl+Shift+,"],
  ["Search conversations", "Ctrl+K"],
  ["Files", "Alt+1"],
  ["Changes", "Alt+2"],
  ["Terminal", "Alt+3"],
  ["Go to the card that waits", "Alt+A"],
];

export function Hints() {
  const workspaces = useView(({ workspaces }) => workspaces);
  return (
    <div className="hints stack">
      {workspaces.map((workspace) => (
        <p key={nameOf(workspace)} className="row">
          <b className="clip grow mono">{workspace.path}</b>{" "}
          <MachineBadge machine={workspace.machine} link={workspace.key} />
        </p>
      ))}
      <ul>
        {KEYS.map(([label, keys]) => (
          <li key={label} className="row">
            <span className="grow">{t(label)}</span> <kbd>{shortcut(keys)}</kbd>
          </li>
        ))}
      </ul>
    </div>
  );
}
