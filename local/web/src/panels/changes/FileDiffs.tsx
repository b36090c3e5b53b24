import type { ChangeSet } from "../../api/types";
import { below, visible } from "../../text/format";
import { t } from "../../text/translate";
import { Empty, Problem } from "../../ui/controls";
import { ChangedFile } from "./ChangedFile";

/** Changes that are only read. */
export function FileDiffs({ folder, changes: { files, gaps } }: { folder: string; changes: ChangeSet }) {
  return (
    <div>
      {gaps.map((gap) => (
        <Problem key={gap} error={gap} />
      ))}
      {files.length === 0 && <Empty>{t("Nothing has changed.")}</Empty>}
      {files.map((file, at) => (
        <ChangedFile key={file.path} name={visible(below(folder, file.path))} file={file} position={at} />
      ))}
    </div>
  );
}
