// Goes to a file by its name, or to a line by its text.

import { File, X } from "lucide-react";
import { Fragment, useEffect, useRef, useState } from "react";
import { on } from "../../api/commands";
import { useQuery } from "../../api/hooks";
import { useEntered } from "../../state/useEntered";
import { below, visible } from "../../text/format";
import { t } from "../../text/translate";
import { Empty, Form, IconButton, Pending } from "../../ui/controls";
import { isComposing } from "../../ui/keys";
import { Match } from "../../ui/Match";
import { usePaused } from "../../ui/usePaused";
import { nameOf, type Place } from "../store";
import { type FinderKind, openFile, showFinder } from "./store";

export function Finder({ place, finder }: { place: Place; finder: { kind: FinderKind } }) {
  const [typed, setTyped] = useEntered(`find ${finder.kind} ${nameOf(place)}`, "");
  const paused = usePaused(typed);
  const [submitted, setSubmitted] = useState<{ text: string }>();
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    field.current?.focus();
    field.current?.select();
  }, [finder]);
  const label = finder.kind === "name" ? t("Go to file") : t("Search in files");
  return (
    <>
      <Form className="row finder" onSubmit={() => setSubmitted({ text: typed })}>
        <input
          data-stop
          ref={field}
          aria-label={label}
          placeholder={label}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={(event) => event.key === "Escape" && !isComposing(event) && showFinder(undefined)}
        />
        <IconButton icon={X} label={t("Back to the folders")} onClick={() => showFinder(undefined)} />
      </Form>
      {finder.kind === "name" ? (
        <Names place={place} typed={paused} opensTheFirst={submitted?.text === paused && paused === typed} />
      ) : (
        paused && <Lines place={place} text={paused} version={submitted} />
      )}
    </>
  );
}

/** `typed` may end in `:LINE`. Enter waits for the list of what was typed, and opens its first. */
function Names({ place, typed, opensTheFirst }: { place: Place; typed: string; opensTheFirst: boolean }) {
  const [, name = "", line = "1"] = /^(.*?)(?::(\d+))?$/.exec(typed.trim()) ?? [];
  const { data, error, reload } = useQuery("complete_path", { ...on(place), folder: place.path, typed: name });
  const files = data?.filter((path) => !path.endsWith("/"));
  const open = (path: string) => {
    showFinder(undefined);
    openFile(place, `${place.path}/${path}`, { line: Math.max(Number(line) - 1, 0), column: 0 });
  };
  useEffect(() => {
    if (opensTheFirst && files?.[0]) open(files[0]);
  });
  if (!files) return <Pending error={error} retry={reload} />;
  if (files.length === 0) return <Empty>{t("Nothing was found.")}</Empty>;
  return files.map((path) => (
    <button data-stop key={path} type="button" className="found" onClick={() => open(path)}>
      <File /> <span className="clip">{visible(path)}</span>
    </button>
  ));
}

function Lines({ place, text, version }: { place: Place; text: string; version: unknown }) {
  const { data, error, reload } = useQuery("find_in_files", { ...on(place), folder: place.path, text }, { version });
  if (!data) return <Pending error={error} retry={reload} />;
  return (
    <>
      {data.hits.map(({ path, line, column, snippet }, at) => (
        <Fragment key={at}>
          {path !== data.hits[at - 1]?.path && <p className="found-in clip mono">{visible(below(place.path, path))}</p>}
          <button data-stop type="button" className="found" onClick={() => openFile(place, path, { line, column })}>
            <small>{line + 1}</small>
            <span className="clip mono">
              <Match snippet={snippet} />
            </span>
          </button>
        </Fragment>
      ))}
      {data.hits.length === 0 && <Empty>{t("Nothing was found.")}</Empty>}
      {data.is_cut && <Empty>{t("Only the first {count} are listed.", { count: data.hits.length })}</Empty>}
      {data.unreadable > 0 && <Empty>{t("Files that could not be read: {count}", { count: data.unreadable })}</Empty>}
    </>
  );
}
