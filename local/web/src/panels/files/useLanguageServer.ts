// What the conversation's language server says of the file in the editor.

import { useEffect, useRef, useState } from "react";
import { act, call, messageOf, report } from "../../api/call";
import { exchange } from "../../api/socket";
import type { CodePlace, FileCheck, Position } from "../../api/types";
import { useView } from "../../conversation/store";
import { t } from "../../text/translate";
import { toast } from "../../ui/Toasts";
import type { Place } from "../store";

/** With the text that its positions are of. */
export type Check = FileCheck & { text: string };

export interface LanguageServer {
  /** The last one stays while the next is under way. */
  check?: Check;
  error?: string | null;
  /** With `start` or `retry`. */
  isBusy: boolean;
  start: () => void;
  retry: () => void;
  findDefinition: (position: Position) => Promise<CodePlace | undefined>;
}

/** `saved` is the file's text on disk, if it is text. */
export function useLanguageServer({ host }: Place, path: string, saved?: string): LanguageServer {
  const conversation = useView(({ id }) => id);
  // A turn may start the server, or change a file that this one depends on.
  const isRunning = useView(({ running }) => running);
  const file = JSON.stringify({ conversation, host, path });
  const [result, setResult] = useState<{ check?: Check; error?: string | null }>({});
  const [isBusy, setBusy] = useState(false);

  // The user has not asked for this check, so it opens no dialog.
  useEffect(() => {
    if (saved === undefined || isBusy) return;
    const abandon = new AbortController();
    const checkUntilIndexed = async () => {
      for (;;) {
        // The engine holds each answer back while the server is indexing, so this does not spin.
        const check = await exchange("check_file", JSON.parse(file), { signal: abandon.signal });
        setResult({ check: { ...check, text: saved } });
        if (!check.is_indexing) return;
      }
    };
    checkUntilIndexed().catch((error) => abandon.signal.aborted || setResult({ error: messageOf(error) }));
    return () => abandon.abort();
  }, [file, saved, isRunning, isBusy]);

  const checkOnClick = async (start: boolean) => {
    setBusy(true);
    const check = await act("check_file", { conversation, host, path, start });
    if (check && saved !== undefined) setResult({ check: { ...check, text: saved } });
    setBusy(false);
  };

  // A late answer must not take the user away from the file that they have opened since.
  const search = useRef<AbortController>(null);
  useEffect(() => () => search.current?.abort(), []);
  const findDefinition = async (position: Position) => {
    search.current?.abort();
    search.current = new AbortController();
    const { signal } = search.current;
    try {
      const found = await call("find_definition", { conversation, host, path, position }, { signal });
      if (!found) toast(t("No definition was found."));
      return found ?? undefined;
    } catch (error) {
      report(error);
    }
  };
  return { ...result, isBusy, start: () => checkOnClick(true), retry: () => checkOnClick(false), findDefinition };
}
