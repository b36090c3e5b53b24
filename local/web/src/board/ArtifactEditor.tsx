// A file in a worker's workspace, which need not exist yet. It is saved only over the version that the edit began from.

import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { ArtifactFile } from "../api/types";
import { useEntered } from "../state/useEntered";
import { t } from "../text/translate";
import { Form, Pending, Preformatted, Problem } from "../ui/controls";

interface Props {
  /** The task's. */
  id: string;
  name: string;
  /** Changes when the file may have. */
  version?: unknown;
  close?: () => void;
}

export const useArtifactEdit = (id: string, name: string) => useEntered<ArtifactFile | null>(`${id} ${name}`, null);

export function ArtifactEditor({ id, name, version, close }: Props) {
  const { data: file, error, reload } = useQuery("artifact_file", { id, name }, { version });
  const [edited, setEdited] = useArtifactEdit(id, name);
  const saving = useAttempt();
  if (!file) return <Pending error={error} retry={reload} />;

  const leave = () => {
    setEdited(null);
    close?.();
  };
  const save = (edited: ArtifactFile) =>
    saving.attempt(() => call("artifact_file", { id, name, edited }).then(leave).finally(reload));
  const isOutdated = !!edited && !!saving.error && edited.digest !== file.digest;
  return (
    <Form className="stack fills" onSubmit={() => edited && save(edited)}>
      <textarea
        className="mono grow"
        aria-label={name}
        value={(edited ?? file).text}
        onChange={({ target }) =>
          setEdited({ ...(edited ?? { digest: file.digest, base: file.text }), text: target.value })
        }
      />
      <Problem
        error={edited && saving.error}
        offer={
          isOutdated
            ? { label: t("Overwrite"), run: () => save({ text: edited.text, digest: file.digest }) }
            : undefined
        }
      />
      {isOutdated && (
        <Preformatted className="newer" aria-label={t("The newer text")}>
          {file.text}
        </Preformatted>
      )}
      <footer>
        <button type="button" disabled={!edited && !close} onClick={leave}>
          {t("Discard")}
        </button>
        <button type="submit" className="primary" disabled={!edited || saving.isBusy}>
          {t("Save")}
        </button>
      </footer>
    </Form>
  );
}
