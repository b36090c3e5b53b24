// One file. Unedited, it follows the disk. Edited, it is saved only over the version that it started from.

import { X } from "lucide-react";
import { useEffect, useRef } from "react";
import { create } from "zustand";
import { call } from "../api/call";
import { on } from "../api/commands";
import { useAttempt, useQuery } from "../api/hooks";
import type { CodePlace, FileVersion, Position } from "../api/types";
import { below, compact } from "../text/format";
import { t } from "../text/translate";
import { Empty, IconButton, Problem } from "../ui/controls";
import { confirmDiscard } from "../ui/Dialog";
import { shortcut } from "../ui/keys";
import { Picture } from "../ui/Picture";
import { CodeEditor, type EditorHandle } from "./CodeEditor";
import { ServerStatus } from "./ServerStatus";
import { nameOf, type Place } from "./store";
import { useLanguageServer } from "./useLanguageServer";

interface Edited {
  text: string;
  over: FileVersion;
  /** It stands in for the file until the disk is read again. */
  savedOver?: FileVersion;
}

/** Edits outlast the panel, and the browser asks before it drops them. */
const useEdited = create<Partial<Record<string, Edited>>>(() => ({}));

addEventListener("beforeunload", (event) => {
  if (Object.values(useEdited.getState()).some((edited) => edited && !edited.savedOver)) event.preventDefault();
});

const isSame = (one?: FileVersion, other?: FileVersion) => String(one?.digest) === String(other?.digest);

interface Props {
  place: Place;
  path: string;
  /** Changes when the file may have. */
  version: unknown;
  /** Where the cursor goes once the file is read. */
  destination?: Position;
  openAt: (place: CodePlace) => void;
  close: () => void;
}

export default function FileEditor({ place, path, version, destination, openAt, close }: Props) {
  const name = nameOf({ ...place, path });
  const { data: file, error, reload } = useQuery("read_file", { ...on(place), path }, { version });
  const kept = useEdited((all) => all[name]);
  const keep = (edited?: Edited) => useEdited.setState({ [name]: edited });
  const saving = useAttempt();

  const edited = kept?.savedOver && !isSame(kept.savedOver, file?.version) ? undefined : kept;
  useEffect(() => {
    if (kept && !edited) useEdited.setState({ [name]: undefined });
  }, [kept, edited, name]);
  const isUnsaved = !!edited && !edited.savedOver;
  const base = edited?.over ?? file?.version;
  const isOutdated = isUnsaved && !!file && !isSame(base, file.version) && !saving.isBusy;
  const lastRead = file?.kind === "text" ? file.text : undefined;
  const text = edited?.text ?? lastRead;
  const onDisk = edited?.savedOver ? edited.text : lastRead;

  const editor = useRef<EditorHandle>(null);
  const server = useLanguageServer(place, path, onDisk);
  const isRead = onDisk !== undefined;
  useEffect(() => {
    if (destination && isRead) editor.current?.goTo(destination);
  }, [destination, isRead]);
  const goToDefinition = async (position: Position) => {
    const found = await server.findDefinition(position);
    if (!found) return;
    // A server names a file by its real path, and this one may have been opened through a link.
    if (found.path === file?.version.path) editor.current?.goTo(found.position);
    else openAt(found);
  };

  const save = (over = base) =>
    saving.attempt(async () => {
      if (!edited) return;
      const saved = await call("save_file", { ...on(place), path, text: edited.text, over }).finally(reload);
      const { text } = useEdited.getState()[name] ?? edited;
      keep({ text, over: saved, savedOver: text === edited.text ? over : undefined });
    });
  const discard = () => saving.attempt(async () => keep());
  const closeUnlessUnsaved = async () => {
    if (isUnsaved && !(await confirmDiscard())) return;
    keep();
    close();
  };
  return (
    <section className="editor" aria-label={t("Editor")}>
      <header>
        <span className="clip grow mono" title={path}>
          {below(place.path, path)}
        </span>
        {isUnsaved && <small>{t("Not saved")}</small>}
        {text !== undefined && (
          <button
            type="button"
            title={shortcut("Ctrl+S")}
            disabled={!isUnsaved || saving.isBusy}
            onClick={() => save()}
          >
            {t("Save")}
          </button>
        )}
        <IconButton icon={X} label={t("Close the file")} onClick={closeUnlessUnsaved} />
      </header>
      {isOutdated ? (
        <div className="problem orange" role="alert">
          <span>{t("This file has changed on disk, so your version is not saved over it.")}</span>
          <button type="button" onClick={discard}>
            {t("Load the newer file")}
          </button>
          <button type="button" onClick={() => save(file.version)}>
            {t("Overwrite")}
          </button>
        </div>
      ) : (
        <Problem error={saving.error ?? error} />
      )}
      {text !== undefined && base && (
        <CodeEditor
          ref={editor}
          path={path}
          text={text}
          saved={onDisk ?? text}
          check={server.check}
          onEdit={(text) => keep({ text, over: base })}
          onSave={() => isUnsaved && save()}
          onFindDefinition={goToDefinition}
        />
      )}
      {isRead && (
        <ServerStatus server={server} isUnsaved={isUnsaved} listProblems={() => editor.current?.listProblems()} />
      )}
      {text === undefined && file?.kind === "image" && (
        <Picture className="whole" image={file.image} alt={below(place.path, path)} />
      )}
      {text === undefined && file?.kind === "binary" && (
        <Empty>{t("This is not UTF-8 text ({size} bytes).", { size: compact(file.bytes) })}</Empty>
      )}
    </section>
  );
}
