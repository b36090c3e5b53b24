// What can be done to the files of the tree.

import { act, call, problemOf, report } from "../../api/call";
import { on } from "../../api/commands";
import type { FolderEntry } from "../../api/types";
import { below, fileName } from "../../text/format";
import { t } from "../../text/translate";
import { askForName, confirm } from "../../ui/Dialog";
import { base64Of, chooseFiles, saveAs } from "../../ui/files";
import type { Item } from "../../ui/Menu";
import { toast } from "../../ui/Toasts";
import { announceSetAside, noteFileAction } from "../SetAside";
import type { Place } from "../store";
import { noteDeleted, noteMoved, openFile, parentOf, reveal } from "./store";

/** The controller has the same limit. A larger file would be read whole only to be refused. */
const MAX_UPLOADED_BYTES = 32 * 1024 * 1024;

const inside = (folder: string, name: string) => `${folder}${folder.startsWith("/") ? "/" : "\\"}${name.trim()}`;

/** For what the user has typed, where a shell's habits would lead elsewhere. */
function checked(name: string) {
  const parts = name.trim().split(/[/\\]/);
  if (parts.includes("..") || parts[0] === "~" || /^[/\\]/.test(name.trim()))
    throw new Error(t("Give a name inside the workspace, without .. or ~."));
  return name;
}

export const newFile = (place: Place, folder: string) =>
  askForName(t("New file"), "", async (name) => {
    const { path } = await call("save_file", { ...on(place), path: inside(folder, checked(name)), text: "" });
    openFile(place, path);
  });

export const newFolder = (place: Place, folder: string) =>
  askForName(t("New folder"), "", async (name) => {
    await call("make_folder", { ...on(place), path: inside(folder, checked(name)) });
    reveal(place, inside(folder, name));
  });

async function uploadOne(place: Place, path: string, file: File) {
  if (file.size > MAX_UPLOADED_BYTES)
    throw new Error(t("{name} is over the 32 MiB of an upload.", { name: file.name }));
  const fields = { ...on(place), path, base64: await base64Of(file) };
  try {
    await call("upload_file", fields);
  } catch (error) {
    if (problemOf(error)?.code !== "exists") throw error;
    const question = t("Replace {name}?", { name: below(place.path, path) });
    if (!(await confirm(question, t("The old one is set aside for 30 days."), t("Replace")))) return;
    await call("upload_file", { ...fields, replace_in: place.path }).finally(noteFileAction);
  }
  reveal(place, path);
  toast(t("{name} is uploaded.", { name: file.name }));
}

export async function upload(place: Place, folder: string, dropped?: File[]) {
  for (const file of dropped ?? (await chooseFiles()))
    await uploadOne(place, inside(folder, file.name), file).catch(report);
}

export function fileMenu(place: Place, { name, path, is_folder }: FolderEntry): Item[] {
  const moveTo = async (to: string) => {
    if (to === path) return;
    await call("move_file", { ...on(place), from: path, to });
    noteMoved(place, path, to);
  };
  const moveInto = (folder: string) =>
    moveTo(inside(["", "."].includes(folder) ? place.path : inside(place.path, folder), name));
  const here = parentOf(path) === place.path ? "." : below(place.path, parentOf(path));
  const download = async () => {
    const base64 = await act("download_file", { ...on(place), path });
    if (base64 !== undefined) saveAs(fileName(path), base64);
  };
  const remove = async () => {
    const id = await act("delete_file", { ...on(place), folder: place.path, path });
    if (id) noteDeleted(place, path);
    announceSetAside(place, id, t("{name} is deleted.", { name }));
  };
  return [
    is_folder && { label: t("New file"), run: () => newFile(place, path) },
    is_folder && { label: t("New folder"), run: () => newFolder(place, path) },
    is_folder ? { label: t("Upload"), run: () => upload(place, path) } : { label: t("Download"), run: download },
    "separator",
    {
      label: t("Rename"),
      run: () => askForName(t("Rename"), name, async (to) => moveTo(inside(parentOf(path), checked(to)))),
    },
    {
      label: t("Move"),
      run: () =>
        askForName(
          t("Move {name}", { name }),
          here,
          async (to) =>
            moveInto(
              checked(to)
                .trim()
                .replace(/^\.\/|\/+$/g, ""),
            ),
          {
            label: t("To this folder of the workspace"),
            action: t("Move"),
          },
        ),
    },
    { label: t("Delete"), isDangerous: true, run: remove },
  ];
}
