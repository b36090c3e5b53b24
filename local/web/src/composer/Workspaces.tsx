import { Plus, X } from "lucide-react";
import { act, call } from "../api/call";
import { pickFolder } from "../connect/FolderPicker";
import { useView } from "../conversation/store";
import { showFolder } from "../panels/store";
import { fileName } from "../text/format";
import { t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { IconButton } from "../ui/controls";
import { MachineBadge } from "../ui/Machine";

export function Workspaces() {
  const conversation = useView(({ id }) => id);
  const workspaces = useView(({ workspaces }) => workspaces);
  const settling = useSettling(workspaces.length);
  const add = () =>
    pickFolder(t("Add a workspace"), (address) => call("open", { conversation, workspaces: [address], tail: 0 }));
  return (
    <div className="chips grow">
      {workspaces.map((workspace, at) => (
        <span key={`${workspace.key} ${workspace.path}`} className="row">
          <button type="button" className="quiet" title={workspace.path} onClick={() => showFolder(workspace)}>
            {workspaces.length > 1 && at + 1}
            <MachineBadge machine={workspace.machine} link={workspace.key} />{" "}
            <span className="clip">{fileName(workspace.worktree_of ?? workspace.path)}</span>
          </button>
          {workspace.is_added && (
            <IconButton
              icon={X}
              {...settling}
              label={t("Remove {name}", { name: workspace.path })}
              onClick={() => act("remove_workspace", { conversation, number: at + 1 })}
            />
          )}
        </span>
      ))}
      <IconButton icon={Plus} label={t("Add a workspace")} onClick={add} />
    </div>
  );
}
