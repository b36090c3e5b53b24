import { File } from "lucide-react";
import { Fragment, type ReactNode, useMemo, useState } from "react";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { type DiffHeading, type DiffLine, linesOf } from "./diffLines";

const LINES_AT_FIRST = 300;

export function DiffSize({ diff }: { diff: string }) {
  const lines = useMemo(() => linesOf(diff), [diff]);
  const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  return (
    <span className="diff-size">
      <span className="added">+{count("added")}</span> <span className="removed">−{count("removed")}</span>
    </span>
  );
}

interface Props {
  diff: string;
  /** What a call says that it changes. Without it, the diff is of one file whose name and fate are shown already. */
  subject?: string;
  /** Makes each line's number a button. */
  onComment?: (line: DiffLine) => void;
  beneath?: (line: DiffLine) => ReactNode;
}

/** A lone file's heading is left out if it would only repeat the subject. */
function shownLines(diff: string, subject?: string) {
  const lines = linesOf(diff);
  const [first, second] = lines.filter((line) => line.kind === "heading");
  if (!first || second) return lines;
  const isNamed = subject === undefined || (subject.endsWith(first.path) && first.status !== "deleted");
  return isNamed ? lines.filter((line) => line !== first) : lines;
}

export function Diff({ diff, subject, onComment, beneath }: Props) {
  const lines = useMemo(() => shownLines(diff, subject), [diff, subject]);
  const [limit, setLimit] = useState(LINES_AT_FIRST);
  return (
    <div className="diff">
      {lines.slice(0, limit).map((line, at) =>
        line.kind === "heading" ? (
          <Heading key={at} heading={line} />
        ) : (
          <Fragment key={at}>
            <Line line={line} onComment={onComment} />
            {beneath?.(line)}
          </Fragment>
        ),
      )}
      {lines.length > limit && (
        <button type="button" className="quiet" onClick={() => setLimit(lines.length)}>
          {t("Show all {count} lines", { count: lines.length })}
        </button>
      )}
    </div>
  );
}

function Heading({ heading: { path, status } }: { heading: DiffHeading }) {
  return (
    <div className="diff-heading">
      <File /> <span className="mono verbatim">{visible(path)}</span>
      {status !== "changed" && <span className="badge">{status === "created" ? t("New") : t("Deleted")}</span>}
    </div>
  );
}

function Line({ line, onComment }: { line: DiffLine; onComment: Props["onComment"] }) {
  const { kind, number, text } = line;
  const label = kind === "removed" ? "Comment on removed line {number}" : "Comment on line {number}";
  return (
    <div className={`line ${kind}`}>
      {onComment && number ? (
        <button type="button" aria-label={t(label, { number })} onClick={() => onComment(line)}>
          {number}
        </button>
      ) : (
        <span>{number}</span>
      )}
      <code>{visible(text)}</code>
    </div>
  );
}
