// A language server knows a file as it is on disk, and the editor may hold unsaved changes. This translates between them.

import type { Diagnostic } from "@codemirror/lint";
import { presentableDiff } from "@codemirror/merge";
import { type EditorState, Text } from "@codemirror/state";
import type { CodeProblem, Position } from "../../api/types";

/** Past these a diff is coarser, and more of the text counts as changed. */
const DIFF_LIMITS = { scanLimit: 5_000, timeout: 200 };

interface Range {
  from: number;
  to: number;
}

const linesOf = (text: string) => Text.of(text.split("\n"));

/** A column is in UTF-16 units, as JavaScript's offsets are. One past its line's end stands for that end. */
function offsetOf(text: Text, { line, column }: Position) {
  if (line >= text.lines) return text.length;
  const { from, to } = text.line(line + 1);
  return Math.min(from + column, to);
}

/** Makes a function that finds a range of `one` in `other`, unless it was changed. */
function tracker(one: string, other: string) {
  const changes = presentableDiff(one, other, DIFF_LIMITS);
  return ({ from, to }: Range): Range | undefined => {
    if (changes.some(({ fromA, toA }) => fromA < to && toA > from)) return undefined;
    const last = changes.findLast(({ toA }) => toA <= from);
    const shift = last ? last.toB - last.toA : 0;
    return { from: from + shift, to: to + shift };
  };
}

/** A problem in text that was changed since the check is left out. */
export function diagnosticsIn(state: EditorState, checked: string, problems: CodeProblem[]): Diagnostic[] {
  if (problems.length === 0) return [];
  const lines = linesOf(checked);
  const track = tracker(checked, state.doc.toString());
  return problems.flatMap(({ start, end, is_error, message }) => {
    const from = offsetOf(lines, start);
    const range = track({ from, to: Math.max(from, offsetOf(lines, end)) });
    return range ? [{ ...range, message, severity: is_error ? "error" : "warning" }] : [];
  });
}

/** Where the word at `offset` is in the saved text. Nowhere, if it was typed or changed since. */
export function savedPosition(state: EditorState, saved: string, offset: number): Position | undefined {
  const { from, to } = state.wordAt(offset) ?? { from: offset, to: offset };
  // With its neighbours, or `count` would pass for the start of a saved `counter`.
  const around = { from: Math.max(from - 1, 0), to: Math.min(to + 1, state.doc.length) };
  const range = tracker(state.doc.toString(), saved)(around);
  if (!range) return undefined;
  const at = range.from + (from - around.from);
  const line = linesOf(saved).lineAt(at);
  return { line: line.number - 1, column: at - line.from };
}

/** Where a position of the saved text is now. If it was changed, this is the start of the change. */
export function currentOffset(state: EditorState, saved: string, position: Position): number {
  const offset = offsetOf(linesOf(saved), position);
  const last = presentableDiff(saved, state.doc.toString(), DIFF_LIMITS).findLast(({ fromA }) => fromA <= offset);
  if (!last) return offset;
  return offset < last.toA ? last.fromB : last.toB + (offset - last.toA);
}
