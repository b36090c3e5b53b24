import { Fragment, type ReactNode, useMemo, useState } from "react";
import { visible } from "../text/format";
import { t } from "../text/translate";

const LINES_AT_FIRST = 300;

export interface DiffLine {
  kind: "added" | "removed" | "same" | "note";
  /** In the old file for a removed line, and else in the new one. */
  number?: number;
  text: string;
}

function linesOf(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, isInHunk] = [0, 0, false];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const [hunk, text] = [/^@@ -(\d+)\S* \+(\d+)/.exec(line), line.slice(1)];
    if (hunk) {
      if (isInHunk) lines.push({ kind: "note", text: "⋯" });
      [before, after, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
    } else if (!isInHunk) {
      if (!/^(--- |\+\+\+ |diff )/.test(line)) lines.push({ kind: "note", text: line });
    } else if (line[0] === "+") lines.push({ kind: "added", number: after++, text });
    else if (line[0] === "-") lines.push({ kind: "removed", number: before++, text });
    else if (line[0] === " ") {
      lines.push({ kind: "same", number: after++, text });
      before++;
    } else lines.push({ kind: "note", text: line });
  }
  return lines;
}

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
  /** Makes each line's number a button. */
  onComment?: (line: DiffLine) => void;
  beneath?: (line: DiffLine) => ReactNode;
}

export function Diff({ diff, onComment, beneath }: Props) {
  const lines = useMemo(() => linesOf(diff), [diff]);
  const [limit, setLimit] = useState(LINES_AT_FIRST);
  return (
    <div className="diff">
      {lines.slice(0, limit).map((line, at) => (
        <Fragment key={at}>
          <div className={`line ${line.kind}`}>
            {onComment && line.number ? (
              <button
                type="button"
                aria-label={t(
                  line.kind === "removed" ? "Comment on removed line {number}" : "Comment on line {number}",
                  {
                    number: line.number,
                  },
                )}
                onClick={() => onComment(line)}
              >
                {line.number}
              </button>
            ) : (
              <span>{line.number}</span>
            )}
            <code>{visible(line.text)}</code>
          </div>
          {beneath?.(line)}
        </Fragment>
      ))}
      {lines.length > limit && (
        <button type="button" className="quiet" onClick={() => setLimit(lines.length)}>
          {t("Show all {count} lines", { count: lines.length })}
        </button>
      )}
    </div>
  );
}
