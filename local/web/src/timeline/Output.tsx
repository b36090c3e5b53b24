import { useLayoutEffect, useRef, useState } from "react";
import stripAnsi from "strip-ansi";
import { useQuery } from "../api/hooks";
import type { OutputOf } from "../api/types";
import { useView } from "../conversation/store";
import { Preformatted } from "../ui/controls";

/** Of a line that a progress bar has rewritten, only its last state. */
const asPrinted = (text: string) =>
  stripAnsi(text)
    .split(/\r*\n/)
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();

export function Output({ text }: { text: string }) {
  return <Preformatted>{asPrinted(text)}</Preformatted>;
}

export function LastLines({ text }: { text: string }) {
  return (
    <pre className="last-lines">{asPrinted(text.slice(-2_000)).split("\n").filter(Boolean).slice(-3).join("\n")}</pre>
  );
}

export function LiveOutput({ of }: { of: OutputOf }) {
  const conversation = useView(({ id }) => id);
  const [text, setText] = useState("");
  const shown = useRef<HTMLPreElement>(null);
  useQuery(
    "watch_output",
    { conversation, of },
    { onUpdate: (update) => "output" in update && setText(update.output) },
  );
  useLayoutEffect(() => {
    if (text) shown.current?.scrollTo(0, shown.current.scrollHeight);
  }, [text]);
  return text ? (
    <Preformatted ref={shown} className="live-output">
      {asPrinted(text)}
    </Preformatted>
  ) : null;
}
