// The line under the editor: the file's language server, and how many problems it has found.

import { CircleX, Play, TriangleAlert } from "lucide-react";
import { visible } from "../../text/format";
import { t } from "../../text/translate";
import { Spinner } from "../../ui/controls";
import { shortcut } from "../../ui/keys";
import type { LanguageServer } from "./useLanguageServer";

interface Props {
  server: LanguageServer;
  isUnsaved: boolean;
  listProblems: () => void;
}

export function ServerStatus({ server: { check, error, isBusy, start, retry }, isUnsaved, listProblems }: Props) {
  if (error) {
    return (
      <footer role="status">
        <small className="grow verbatim">{t("This file was not checked: {cause}", { cause: visible(error) })}</small>
        <button type="button" className="quiet" disabled={isBusy} onClick={retry}>
          {t("Try again")}
        </button>
      </footer>
    );
  }
  if (!check?.server) return null;
  const name = visible(check.server);
  if (!check.is_running) {
    return (
      <footer role="status">
        <small className="grow">{t("A language server may run this project's build scripts.")}</small>
        <button type="button" disabled={isBusy} onClick={start}>
          {isBusy ? <Spinner /> : <Play />} {t("Start {name}", { name })}
        </button>
      </footer>
    );
  }
  const errors = check.problems.filter(({ is_error }) => is_error).length;
  const warnings = check.problems.length - errors;
  const hint = isUnsaved
    ? t("Save to check your changes")
    : t("F12 or {click} goes to a definition", { click: shortcut(t("Ctrl+click")) });
  return (
    <footer role="status">
      <small>{name}</small>
      <small className="clip grow">{check.is_indexing ? t("Still indexing") : hint}</small>
      <button type="button" className="quiet" title={t("Problems")} onClick={listProblems}>
        <CircleX role="img" aria-label={t("Errors")} /> {errors} <TriangleAlert role="img" aria-label={t("Warnings")} />{" "}
        {warnings}
      </button>
    </footer>
  );
}
