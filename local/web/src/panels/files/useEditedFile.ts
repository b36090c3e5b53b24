// One file's text. Unedited, it follows the disk. Edited, it is saved only over the version that it started from.

import { useRef, useState } from "react";
import { call, messageOf } from "../../api/call";
import { on } from "../../api/commands";
import { useQuery } from "../../api/hooks";
import type { FileVersion, OpenedFile } from "../../api/types";
import { nameOf, type Place } from "../store";
import { type Edited, useEdited } from "./store";

const isSame = (one: FileVersion, other: FileVersion) => String(one.digest) === String(other.digest);

/** One at a time, so that each starts from the version that the last has made. */
let saves: Promise<unknown> = Promise.resolve();

/** `version` changes when the file may have. */
export function useEditedFile(place: Place, path: string, version: unknown) {
  const name = nameOf({ ...place, path });
  const { data: read, error, reload } = useQuery("read_file", { ...on(place), path }, { version });
  const edited = useEdited((all) => all[name]);
  const keep = (edited?: Edited) => useEdited.setState({ [name]: edited });
  const [pending, setPending] = useState(0);
  const [failure, setFailure] = useState<string | null>();

  // What was saved stands in for the file until the disk is read again.
  const lastRead = useRef(read);
  lastRead.current = read;
  const [saved, setSaved] = useState<{ file: OpenedFile; after?: OpenedFile }>();
  const file = saved && read && saved.after === read ? saved.file : read;

  const write = async (instead?: FileVersion | null) => {
    const before = useEdited.getState()[name];
    if (!before) return;
    const over = instead === undefined ? before.over : instead;
    const version = await call("save_file", { ...on(place), path, text: before.text, over }).finally(reload);
    setSaved({ file: { kind: "text", text: before.text, version }, after: lastRead.current });
    const now = useEdited.getState()[name];
    keep(now && now.text !== before.text ? { text: now.text, over: version } : undefined);
  };
  /** With `instead`, it is saved over that version, or with `null`, where there is no file. */
  const save = (instead?: FileVersion | null) => {
    setPending((count) => count + 1);
    saves = saves
      .then(() => write(instead))
      .then(() => null, messageOf)
      .then(setFailure)
      .then(() => setPending((count) => count - 1));
  };
  const onDisk = file?.kind === "text" ? file.text : undefined;
  const edit = (text: string) => {
    const over = useEdited.getState()[name]?.over ?? file?.version;
    const isAsOnDisk = !!file && !!over && text === onDisk && isSame(over, file.version) && pending === 0;
    keep(over && !isAsOnDisk ? { text, over } : undefined);
  };
  const discard = () => {
    keep();
    setFailure(null);
  };
  return {
    file,
    onDisk,
    text: edited?.text ?? onDisk,
    error: failure ?? error,
    isUnsaved: !!edited,
    isSaving: pending > 0,
    isOutdated: !!edited && !!file && !isSame(edited.over, file.version) && pending === 0,
    edit,
    save,
    discard,
  };
}
