// Comments on the lines of a diff. The browser keeps them until they go to the model, together, as one message.

import { create } from "zustand";
import { persist } from "zustand/middleware";
import { call, report } from "../api/call";
import type { DiffLine } from "../ui/diffLines";

export interface Comment {
  machine: string;
  path: string;
  line: DiffLine;
  text: string;
}

/** By conversation. */
export const useComments = create<Partial<Record<string, Comment[]>>>()(persist(() => ({}), { name: "comments" }));

export function changeComments(conversation: string, change: (comments: Comment[]) => Comment[]) {
  const comments = change(useComments.getState()[conversation] ?? []);
  useComments.setState({ [conversation]: comments.length > 0 ? comments : undefined });
}

export async function sendComments(conversation: string) {
  const sent = useComments.getState()[conversation] ?? [];
  const worded = sent.map(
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
