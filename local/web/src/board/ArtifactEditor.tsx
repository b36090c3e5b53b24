// A file in a worker's workspace, which need not exist yet. It is saved only over the version that the edit began from.

import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { ArtifactFile } from "../api/types";
import { useEntered } from "../state/useEntered";
import { t } from "../text/translate";
import { Form, Pending, Problem } from "../ui/controls";

interface Props {
  /** The task's. */
  id: string;
  name: string;
  /** Changes when the file may have. */
  version?: unknown;
  close?: () => void;
}

export function ArtifactEditor({ id, name, version, close }: Props) {
  const { data: file, error, reload } = useQuery("artifact_file", { id, name }, { version });
  const [edited, setEdited] = useEntered<ArtifactFile | null>(`${id} ${name}`, null);
  const saving = useAttempt();
  if (!file) return <Pending error={error} retry={reload} />;

  const leave = () => {
    setEdited(null);
    reload();
    close?.();
  };
  const save = () => edited && saving.attempt(() => call("artifact_file", { id, name, edited }).then(leave));
  return (
    <Form className="stack fills" onSubmit={save}>
      <textarea
        className="mono grow"
        aria-label={name}
        value={(edited ?? file).text}
        onChange={({ target }) => setEdited({ text: target.value, digest: (edited ?? file).digest })}
      />
      <Problem error={edited && saving.error} />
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
