// A tree that follows the disk, and one of its files in an editor.

import { ChevronRight, File, FilePlus } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { create } from "zustand";
import { act, call } from "../api/call";
import { on } from "../api/commands";
import { useQuery } from "../api/hooks";
import type { CodePlace, Position } from "../api/types";
import { below, visible } from "../text/format";
import { t } from "../text/translate";
import { Empty, Pending, Problem } from "../ui/controls";
import { askForName } from "../ui/Dialog";
import { moveWithArrows } from "../ui/keys";
import { nameOf, type Place } from "./store";

const FileEditor = lazy(() => import("./FileEditor"));

const SHOWN_AT_A_TIME = 500;

interface Opened {
  folders: string[];
  file?: string;
}

/** By place, so that the panel is as it was left. */
const useOpened = create<Partial<Record<string, Opened>>>(() => ({}));

interface Tree extends Opened {
  place: Place;
  /** How often each folder has changed. */
  changes: Partial<Record<string, number>>;
  open: (change: Partial<Opened>) => void;
}

const parentOf = (path: string) => path.replace(/[/\\][^/\\]*$/, "") || "/";

/** Those that the tree must have open to show a file. */
function foldersAbove(path: string, root: string): string[] {
  const parent = parentOf(path);
  const isInside = parent !== path && below(root, parent) !== parent;
  return isInside ? [parent, ...foldersAbove(parent, root)] : [];
}

export function FilesPanel({ place }: { place: Place }) {
  const opened = useOpened((all) => all[nameOf(place)]) ?? { folders: [] };
  const [destination, setDestination] = useState<Position>();
  const open = (change: Partial<Opened>) => {
    useOpened.setState({ [nameOf(place)]: { ...opened, ...change } });
    setDestination(undefined);
  };
  const openAt = ({ path, position }: CodePlace) => {
    open({ file: path, folders: [...new Set([...opened.folders, ...foldersAbove(path, place.path)])] });
    setDestination(position);
  };
  const [changes, setChanges] = useState<Tree["changes"]>({});
  const { file } = opened;
  const folders = [...new Set([place.path, ...opened.folders, ...(file ? [parentOf(file)] : [])])];
  const watch = useQuery(
    "watch_folders",
    { ...on(place), folders },
    {
      onUpdate: (update) => {
        if (!("folder_changed" in update)) return;
        setChanges((before) => ({ ...before, [update.folder_changed]: (before[update.folder_changed] ?? 0) + 1 }));
      },
    },
  );
  const create = () =>
    askForName(t("New file"), "", async (name) => {
      const { path } = await call("save_file", { ...on(place), path: `${place.path}/${name.trim()}`, text: "" });
      open({ file: path });
    });
  return (
    <>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus among its controls */}
      <div className="tree" data-beside-editor={!!file} onKeyDown={moveWithArrows}>
        <Problem error={watch.error} retry={() => act("connect", on(place)).then(watch.reload)} />
        <Entries path={place.path} tree={{ ...opened, place, changes, open }} />
        <button data-stop type="button" className="quiet" onClick={create}>
          <FilePlus /> {t("New file")}
        </button>
      </div>
      <Suspense>
        {file && (
          <FileEditor
            key={file}
            place={place}
            path={file}
            version={changes[parentOf(file)]}
            destination={destination}
            openAt={openAt}
            close={() => open({ file: undefined })}
          />
        )}
      </Suspense>
    </>
  );
}

function Entries({ path, tree }: { path: string; tree: Tree }) {
  const {
    data: folder,
    error,
    reload,
  } = useQuery("list_folder", { ...on(tree.place), path }, { version: tree.changes[path] });
  const [limit, setLimit] = useState(SHOWN_AT_A_TIME);
  if (!folder) return <Pending error={error} retry={reload} />;
  if (folder.entries.length === 0) return <Empty>{t("This folder is empty.")}</Empty>;
  const expand = (path: string, isOpen: boolean) =>
    tree.open({ folders: [...tree.folders.filter((other) => other !== path), ...(isOpen ? [path] : [])] });
  return (
    <ul>
      {folder.entries.slice(0, limit).map(({ name, path, is_folder }) => {
        const isOpen = is_folder && tree.folders.includes(path);
        return (
          <li key={path}>
            <button
              data-stop
              type="button"
              aria-expanded={is_folder ? isOpen : undefined}
              aria-current={path === tree.file || undefined}
              onClick={() => (is_folder ? expand(path, !isOpen) : tree.open({ file: path }))}
              onKeyDown={({ key }) =>
                is_folder && ["ArrowLeft", "ArrowRight"].includes(key) && expand(path, key === "ArrowRight")
              }
            >
              {is_folder ? <ChevronRight className="chevron" /> : <File />}{" "}
              <span className="clip">{visible(name)}</span>
            </button>
            {isOpen && <Entries path={path} tree={tree} />}
          </li>
        );
      })}
      {folder.entries.length > limit ? (
        <li>
          <button data-stop type="button" className="quiet" onClick={() => setLimit(limit + SHOWN_AT_A_TIME)}>
            {t("Show more")}
          </button>
        </li>
      ) : (
        folder.left_out > 0 && <li className="dim">{t("{count} more are not listed.", { count: folder.left_out })}</li>
      )}
    </ul>
  );
}
