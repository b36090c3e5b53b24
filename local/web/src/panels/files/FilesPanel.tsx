// A tree that follows the disk, and its open files in an editor.

import { FilePlus, FileSearch, FolderPlus, Search, Upload } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { act } from "../../api/call";
import { on } from "../../api/commands";
import { useQuery } from "../../api/hooks";
import { t } from "../../text/translate";
import { IconButton, Problem } from "../../ui/controls";
import { moveWithArrows, shortcut } from "../../ui/keys";
import { SetAside } from "../SetAside";
import type { Place } from "../store";
import { newFile, newFolder, upload } from "./actions";
import { Finder } from "./Finder";
import { type FinderKind, parentOf, showFinder, useErrands, useOpened } from "./store";
import { Tabs } from "./Tabs";
import { Tree, uploadsTo } from "./Tree";

const FileEditor = lazy(() => import("./FileEditor"));

export function FilesPanel({ place }: { place: Place }) {
  const { folders: expanded, file } = useOpened(place);
  const { finder } = useErrands();
  const [changes, setChanges] = useState<Partial<Record<string, number>>>({});
  const folders = [...new Set([place.path, ...expanded, ...(file ? [parentOf(file)] : [])])];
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
  const finding = (kind: FinderKind, label: string, keys: string) => ({
    label,
    title: `${label} (${shortcut(keys)})`,
    "aria-pressed": finder?.kind === kind,
    onClick: () => showFinder(finder?.kind === kind ? undefined : kind),
  });
  return (
    <>
      <div className="toolbar slim">
        <IconButton icon={FileSearch} {...finding("name", t("Go to file"), "Alt+P")} />
        <IconButton icon={Search} {...finding("text", t("Search in files"), "Ctrl+Shift+F")} />
        <span className="grow" />
        <IconButton icon={FilePlus} label={t("New file")} onClick={() => newFile(place, place.path)} />
        <IconButton icon={FolderPlus} label={t("New folder")} onClick={() => newFolder(place, place.path)} />
        <IconButton icon={Upload} label={t("Upload")} onClick={() => upload(place, place.path)} />
      </div>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus among its controls */}
      <div className="tree" data-beside-editor={!!file} onKeyDown={moveWithArrows} {...uploadsTo(place, place.path)}>
        <Problem error={watch.error} retry={() => act("connect", on(place)).then(watch.reload)} />
        {finder ? (
          <Finder key={finder.kind} place={place} finder={finder} />
        ) : (
          <Tree place={place} path={place.path} changes={changes} />
        )}
        {!finder && <SetAside place={place} />}
      </div>
      <Tabs place={place} />
      <Suspense>
        {file && <FileEditor key={file} place={place} path={file} version={changes[parentOf(file)]} />}
      </Suspense>
    </>
  );
}
