import type { Snippet } from "../api/types";
import { visible } from "../text/format";

const onOneLine = (text: string) => visible(text.replace(/\s+/g, " "));

export function Match({ snippet: { before, matched, after } }: { snippet: Snippet }) {
  return (
    <>
      {onOneLine(before)}
      <mark>{onOneLine(matched)}</mark>
      {onOneLine(after)}
    </>
  );
}
