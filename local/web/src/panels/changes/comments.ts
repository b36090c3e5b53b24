// Comments on the lines of a diff. The browser keeps them until they go to the model, together, as one message.

import { create } from "zustand";
import { persist } from "zustand/middleware";
import { call, report } from "../../api/call";
import { type DiffLine, linesOf } from "../../ui/diffLines";

const MAX_COMPARED_LINES = 50;

export interface Comment {
  machine: string;
  path: string;
  line: DiffLine;
  /** The text of the lines above and below it, which tells it from lines that are like it. */
  between?: [string?, string?];
  text: string;
  isBeingTyped?: boolean;
}

/** By conversation. */
export const useComments = create<Partial<Record<string, Comment[]>>>()(persist(() => ({}), { name: "comments" }));

export function changeComments(conversation: string, change: (comments: Comment[]) => Comment[]) {
  const comments = change(useComments.getState()[conversation] ?? []);
  useComments.setState({ [conversation]: comments.length > 0 ? comments : undefined });
}

export const moveComments = (from: string, to: string) =>
  useComments.setState((all) => ({ [from]: undefined, [to]: all[from] }));

/** With `undefined`, it is removed. */
export function replaceComment(conversation: string, old: Comment, comment?: Comment) {
  changeComments(conversation, (all) => all.flatMap((other) => (other === old ? (comment ?? []) : other)));
}

export const codeLinesOf = (diff: string) => linesOf(diff).filter((line): line is DiffLine => "number" in line);

export function neighboursOf(lines: DiffLine[], { kind, number }: DiffLine): Comment["between"] {
  const side = lines.filter((line) => line.kind !== (kind === "removed" ? "added" : "removed"));
  const at = side.findIndex((line) => line.kind === kind && line.number === number);
  return [side[at - 1]?.text, side[at + 1]?.text];
}

/** The line that a comment is about, wherever later changes have moved it. None if that is not in this diff. */
export function lineOf({ line, between }: Comment, lines: DiffLine[]): DiffLine | undefined {
  const alike = lines.filter(
    ({ kind, text }) => text === line.text && (kind === "removed") === (line.kind === "removed"),
  );
  const distance = (other: DiffLine) => Math.abs((other.number ?? 0) - (line.number ?? 0));
  const nearest = alike.toSorted((a, b) => distance(a) - distance(b)).slice(0, MAX_COMPARED_LINES);
  const compared = nearest.map((other) => {
    const pairs = (neighboursOf(lines, other) ?? []).map((now, at) => ({ now, before: between?.[at] ?? undefined }));
    const known = pairs.filter(({ now, before }) => now !== undefined && before !== undefined);
    const same = known.filter(({ now, before }) => now === before);
    // A brace or an empty line says little by itself.
    const isVouchedFor = same.some(({ now }) => /\p{L}/u.test(now ?? ""));
    const isUncontested = same.length === known.length && (same.length > 0 || distance(other) === 0);
    return { other, likeness: same.length, fits: isVouchedFor || isUncontested };
  });
  return compared.filter(({ fits }) => fits).toSorted((a, b) => b.likeness - a.likeness)[0]?.other;
}

/** `placed` has where each comment's line is now, as far as that is known. */
export async function sendComments(conversation: string, placed: Map<Comment, DiffLine | undefined>) {
  const sent = useComments.getState()[conversation] ?? [];
  const written = sent
    .filter(({ text }) => text.trim())
    .map((comment) => ({ ...comment, line: placed.get(comment) ?? comment.line }));
  if (written.length === 0) return;
  const worded = written.map(
    ({ machine, path, line, text }) =>
      `${path}:${line.number} on ${machine}${line.kind === "removed" ? " (a removed line)" : ""}\n> ${line.text}\n${text}`,
  );
  const message = ["Please address these review comments.", ...worded].join("\n\n");
  changeComments(conversation, () => []);
  await call("send", { conversation, message, detach: true, keeps_composer: true }).catch((error) => {
    changeComments(conversation, (since) => [...sent, ...since]);
    report(error);
  });
}
