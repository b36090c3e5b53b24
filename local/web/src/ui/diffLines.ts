// Reads a unified diff, of one file or of many.

const NO_FILE = "/dev/null";

export interface DiffLine {
  kind: "added" | "removed" | "same" | "note";
  /** In the old file for a removed line, and else in the new one. */
  number?: number;
  text: string;
}

export interface DiffHeading {
  kind: "heading";
  path: string;
  status: "created" | "deleted" | "changed";
}

/** One side of a hunk: its next line's number, and the first number past its end. */
interface Side {
  next: number;
  end: number;
}

const sideOf = (start = "0", count = "1"): Side => ({ next: Number(start), end: Number(start) + Number(count) });

function headingOf(oldPath: string, newPath: string): DiffHeading {
  if (newPath === NO_FILE) return { kind: "heading", path: oldPath, status: "deleted" };
  return { kind: "heading", path: newPath, status: oldPath === NO_FILE ? "created" : "changed" };
}

/** A removed `-- x` looks like a file's heading. Only the counts of its hunk tell them apart. */
export function linesOf(diff: string): (DiffLine | DiffHeading)[] {
  const lines: (DiffLine | DiffHeading)[] = [];
  let before = sideOf("0", "0");
  let after = sideOf("0", "0");
  let oldPath = "";
  let hasHunk = false;
  for (const line of diff.split("\n")) {
    const isInHunk = before.next < before.end || after.next < after.end;
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      if (hasHunk) lines.push({ kind: "note", text: "⋯" });
      before = sideOf(hunk[1], hunk[2]);
      after = sideOf(hunk[3], hunk[4]);
      hasHunk = true;
    } else if (!isInHunk && line.startsWith("--- ")) {
      oldPath = line.slice("--- ".length);
    } else if (!isInHunk && line.startsWith("+++ ")) {
      lines.push(headingOf(oldPath, line.slice("+++ ".length)));
      hasHunk = false;
    } else if (line[0] === "+") {
      lines.push({ kind: "added", number: after.next++, text });
    } else if (line[0] === "-") {
      lines.push({ kind: "removed", number: before.next++, text });
    } else if (line[0] === " ") {
      lines.push({ kind: "same", number: after.next++, text });
      before.next++;
    } else if (line && !line.startsWith("diff ")) {
      lines.push({ kind: "note", text: line });
      // A long diff is cut in mid-hunk, with a note. Only git's note about a last line leaves the hunk open.
      if (line[0] !== "\\") {
        before.end = 0;
        after.end = 0;
      }
    }
  }
  return lines;
}
