import { useEffect, useRef } from "react";
import type { Position } from "../../api/types";
import { below, compact } from "../../text/format";
import { t } from "../../text/translate";
import { Empty, Problem } from "../../ui/controls";
import { shortcut } from "../../ui/keys";
import { Picture } from "../../ui/Picture";
import type { Place } from "../store";
import { CodeEditor, type EditorHandle } from "./CodeEditor";
import { ServerStatus } from "./ServerStatus";
import { openFile, useErrands } from "./store";
import { useEditedFile } from "./useEditedFile";
import { useLanguageServer } from "./useLanguageServer";

interface Props {
  place: Place;
  path: string;
  /** Changes when the file may have. */
  version: unknown;
}

export default function FileEditor({ place, path, version }: Props) {
  const { file, onDisk, text, error, isUnsaved, isSaving, isOutdated, edit, save, discard } = useEditedFile(
    place,
    path,
    version,
  );
  const { destination } = useErrands();
  const editor = useRef<EditorHandle>(null);
  const server = useLanguageServer(place, path, onDisk);
  const isRead = onDisk !== undefined;
  useEffect(() => {
    if (!destination || !isRead) return;
    editor.current?.goTo(destination);
    useErrands.setState({ destination: undefined });
  }, [destination, isRead]);
  const goToDefinition = async (position: Position) => {
    const found = await server.findDefinition(position);
    if (!found) return;
    // A server names a file by its real path, and this one may have been opened through a link.
    if (found.path === file?.version.path) editor.current?.goTo(found.position);
    else openFile(place, found.path, found.position);
  };

  return (
    <section className="editor" aria-label={t("Editor")}>
      <header>
        <span className="clip grow mono" title={path}>
          {below(place.path, path)}
        </span>
        {isUnsaved && <small>{t("Not saved")}</small>}
        {text !== undefined && (
          <button type="button" title={shortcut("Ctrl+S")} disabled={!isUnsaved || isSaving} onClick={() => save()}>
            {t("Save")}
          </button>
        )}
      </header>
      {isOutdated ? (
        <div className="problem orange" role="alert">
          <span>{t("This file has changed on disk, so your version is not saved over it.")}</span>
          <button type="button" onClick={discard}>
            {t("Load the newer file")}
          </button>
          <button type="button" onClick={() => save(file?.version)}>
            {t("Overwrite")}
          </button>
        </div>
      ) : (
        <Problem
          error={error}
          offer={isUnsaved && !file ? { label: t("Save as a new file"), run: () => save(null) } : undefined}
        />
      )}
      {text !== undefined && (
        <CodeEditor
          ref={editor}
          path={path}
          text={text}
          saved={onDisk ?? text}
          check={server.check}
          onEdit={edit}
          onSave={() => save()}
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
