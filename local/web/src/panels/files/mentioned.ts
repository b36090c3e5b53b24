// Opens the file that a reply mentions. It may be named from a workspace's root, or only by the end of its path.

import { act, call } from "../../api/call";
import { on } from "../../api/commands";
import type { Workspace } from "../../api/types";
import { currentView } from "../../conversation/store";
import { t } from "../../text/translate";
import type { Mention } from "../../ui/PlaceLink";
import { toast } from "../../ui/Toasts";
import { showFolder } from "../store";
import { openFile } from "./store";

async function filesMeant(workspace: Workspace, named: string): Promise<string[]> {
  const isWhole = /^([/~]|[A-Za-z]:)/.test(named);
  const path = isWhole ? named : `${workspace.path}/${named}`;
  const file = await call("read_file", { ...on(workspace), path }).catch(() => null);
  if (file || isWhole) return file ? [file.version.path] : [];
  const similar = await act("complete_path", { ...on(workspace), folder: workspace.path, typed: named });
  return (similar ?? []).filter((path) => path.endsWith(`/${named}`)).map((path) => `${workspace.path}/${path}`);
}

export async function openMentioned({ path: named, line, column }: Mention) {
  const { id, workspaces } = currentView();
  const lists = await Promise.all(
    workspaces.map(async (place) => (await filesMeant(place, named)).map((path) => ({ place, path }))),
  );
  const [first, ...others] = lists.flat();
  if (currentView().id !== id) return;
  if (!first) return toast(t("No file of the workspaces is called {name}.", { name: named }), "error");
  if (others.some(({ place, path }) => place.key !== first.place.key || path !== first.path))
    toast(
      t("Several files are called {name}. This is the one in {place}.", {
        name: named,
        place: `${first.place.machine} ${first.path}`,
      }),
    );
  showFolder(first.place);
  openFile(first.place, first.path, { line: Math.max(line - 1, 0), column: Math.max(column - 1, 0) });
}
