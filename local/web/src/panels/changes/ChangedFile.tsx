import { ChevronRight } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import type { FileChange } from "../../api/types";
import { t } from "../../text/translate";
import { Empty } from "../../ui/controls";
import { Diff, DiffSize } from "../../ui/Diff";

const OPEN_AT_FIRST = 20;

interface Props extends Pick<ComponentProps<typeof Diff>, "onComment" | "beneath"> {
  name: string;
  file: FileChange;
  /** Among the files that are listed. */
  position: number;
  badges?: ReactNode;
  actions?: ReactNode;
}

export function ChangedFile({
  name,
  file: { path, status, diff, is_undone },
  position,
  badges,
  actions,
  ...comments
}: Props) {
  const [isOpen, setOpen] = useState(position < OPEN_AT_FIRST);
  return (
    <section className="changed-file" aria-label={name}>
      <header>
        <button
          type="button"
          className="fold-head"
          aria-expanded={isOpen}
          title={path}
          onClick={() => setOpen(!isOpen)}
        >
          <ChevronRight className="chevron" /> <span className="clip grow mono">{name}</span>
          {status !== "changed" && <span className="badge">{status === "created" ? t("New") : t("Deleted")}</span>}
          {is_undone && <span className="badge">{t("Undone")}</span>}
          {badges}
          {diff && <DiffSize diff={diff} />}
        </button>
        {actions}
      </header>
      {isOpen && diff === null && <Empty>{t("The diff is too large to show.")}</Empty>}
      {isOpen && diff && <Diff diff={diff} {...comments} />}
    </section>
  );
}
