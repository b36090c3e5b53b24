// What is open in the Files panel, by place, so that it is as it was left.

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import type { FileVersion, Position } from "../../api/types";
import { prefer } from "../../state/preferences";
import { below } from "../../text/format";
import { nameOf, type Place } from "../store";

export interface Opened {
  folders: string[];
  tabs: string[];
  file?: string;
}

export interface Edited {
  text: string;
  /** The version that it started from. */
  over: FileVersion;
}

export type FinderKind = "name" | "text";

const NOTHING: Opened = { folders: [], tabs: [] };

const useAll = create<Partial<Record<string, Opened>>>()(
  persist(() => ({}), { name: "opened", storage: createJSONStorage(() => sessionStorage) }),
);

/** By a file's place. Edits outlast the panel, and the browser asks before it drops them. */
export const useEdited = create<Partial<Record<string, Edited>>>(() => ({}));

/** The paths, from that folder, of the files that have unsaved text. */
export function unsavedBelow(edited: Partial<Record<string, Edited>>, folder?: Pick<Place, "machine" | "path">) {
  if (!folder) return [];
  const start = `${nameOf(folder)}/`;
  const names = Object.keys(edited).filter((name) => edited[name] && name.startsWith(start));
  return names.map((name) => name.slice(start.length));
}

addEventListener(
  "beforeunload",
  (event) => Object.values(useEdited.getState()).some(Boolean) && event.preventDefault(),
);

/** `destination` is where the cursor goes once the current file is read. Each `finder` is a new one, and takes the focus. */
export const useErrands = create<{ destination?: Position; finder?: { kind: FinderKind } }>(() => ({}));

export const useOpened = (place: Place) => useAll((all) => all[nameOf(place)]) ?? NOTHING;

function changeOpened(place: Place, change: (opened: Opened) => Partial<Opened>) {
  const opened = useAll.getState()[nameOf(place)] ?? NOTHING;
  useAll.setState({ [nameOf(place)]: { ...opened, ...change(opened) } });
}

export const parentOf = (path: string) => path.replace(/[/\\][^/\\]*$/, "") || "/";

/** Those that the tree must have open to show a path. */
function foldersAbove(path: string, root: string): string[] {
  const parent = parentOf(path);
  const isInside = parent !== path && below(root, parent) !== parent;
  return isInside ? [parent, ...foldersAbove(parent, root)] : [];
}

export function expand(place: Place, path: string, isOpen: boolean) {
  changeOpened(place, ({ folders }) => ({
    folders: [...folders.filter((other) => other !== path), ...(isOpen ? [path] : [])],
  }));
}

export function reveal(place: Place, path: string) {
  changeOpened(place, ({ folders }) => ({ folders: [...new Set([...folders, ...foldersAbove(path, place.path)])] }));
}

export function openFile(place: Place, file: string, destination?: Position) {
  reveal(place, file);
  changeOpened(place, ({ tabs }) => ({ file, tabs: tabs.includes(file) ? tabs : [...tabs, file] }));
  useErrands.setState({ destination });
}

export function closeFile(place: Place, path: string) {
  useEdited.setState({ [nameOf({ ...place, path })]: undefined });
  useErrands.setState({ destination: undefined });
  changeOpened(place, ({ tabs, file }) => {
    const others = tabs.filter((tab) => tab !== path);
    return { tabs: others, file: file === path ? (others[tabs.indexOf(path)] ?? others.at(-1)) : file };
  });
}

const isAtOrBelow = (top: string, path: string) => path === top || below(top, path) !== path;

/** A tab with unsaved text stays. */
export function noteDeleted(place: Place, gone: string) {
  for (const path of useAll.getState()[nameOf(place)]?.tabs ?? []) {
    if (isAtOrBelow(gone, path) && !useEdited.getState()[nameOf({ ...place, path })]) closeFile(place, path);
  }
}

/** Tabs and their unsaved text follow their files. */
export function noteMoved(place: Place, from: string, to: string) {
  const moved = (path: string) => (isAtOrBelow(from, path) ? to + path.slice(from.length) : path);
  changeOpened(place, ({ folders, tabs, file }) => {
    for (const path of tabs.filter((tab) => isAtOrBelow(from, tab))) {
      const edited = useEdited.getState()[nameOf({ ...place, path })];
      useEdited.setState({
        [nameOf({ ...place, path })]: undefined,
        [nameOf({ ...place, path: moved(path) })]: edited && {
          ...edited,
          over: { ...edited.over, path: moved(edited.over.path) },
        },
      });
    }
    return { folders: folders.map(moved), tabs: tabs.map(moved), file: file && moved(file) };
  });
  reveal(place, to);
}

export function showFinder(kind: FinderKind | undefined) {
  prefer({ panel: "files" });
  useErrands.setState({ finder: kind && { kind } });
}

/** When a worktree is finished, its unsaved text goes to the same files of the project's folder. */
export function carryUnsaved(from: Place, to: Place) {
  for (const name of unsavedBelow(useEdited.getState(), from)) {
    const [old, path] = [nameOf({ ...from, path: `${from.path}/${name}` }), `${to.path}/${name}`];
    const { [old]: edited, [nameOf({ ...to, path })]: other } = useEdited.getState();
    if (!edited || other) continue;
    useEdited.setState({ [old]: undefined, [nameOf({ ...to, path })]: { ...edited, over: { ...edited.over, path } } });
    openFile(to, path);
  }
}
