// The engine's questions, in the user's language.

import type { FileDoubt, Unconfirmed } from "../api/types";
import { dollars, visible } from "../text/format";
import { t } from "../text/translate";
import { confirm } from "../ui/Dialog";

const MAX_DOUBTS_SHOWN = 20;

function describeDoubts(doubts: FileDoubt[]): string[] {
  const lines = doubts
    .slice(0, MAX_DOUBTS_SHOWN)
    .map(({ machine, path, reason }) => `${machine} ${visible(path)} ${reason}.`);
  if (doubts.length > lines.length)
    lines.push(t("And more like these: {count}", { count: doubts.length - lines.length }));
  return lines;
}

export function askToConfirm(asked: Unconfirmed): Promise<boolean> {
  switch (asked.concern) {
    case "cache":
      return confirm(
        t("This change invalidates the cache"),
        <>
          <p>
            {t("The next request sends all {tokens} tokens afresh.", { tokens: asked.tokens.toLocaleString() })}{" "}
            {asked.usd !== null && t("That costs about {cost}.", { cost: dollars(asked.usd) })}
          </p>
          <p>{t("Change it back before then, and the cache holds.")}</p>
        </>,
        t("Change anyway"),
      );
    case "found":
      return confirm(
        t("Delete this task?"),
        t("It holds what may be the only copy of files that were in its way: {names}.", {
          names: asked.artifacts.join(", "),
        }),
        t("Delete"),
      );
    case "timeline":
      return confirm(
        t("Replace the timeline?"),
        t("The preset's template takes the place of this conversation's messages ({count}).", { count: asked.entries }),
        t("Replace"),
      );
    case "deletion":
      return confirm(
        t("Delete from disk?"),
        t("The entry is deleted from disk: {path} on {machine}.", { path: asked.path, machine: asked.machine }),
        t("Delete"),
      );
    case "files":
      return confirm(
        t("Go on with these files?"),
        [
          ...describeDoubts(asked.doubts),
          asked.is_final
            ? t("Some of what is replaced can't be brought back.")
            : t("What is replaced is kept, and can be brought back."),
        ].join("\n"),
        t("Go on"),
      );
    case "only_copies":
      return confirm(
        t("Delete what may be the only copy?"),
        [
          t("An undo or a redo replaced these, and only this conversation can bring them back:"),
          ...asked.files.map(visible),
        ].join("\n"),
        t("Delete"),
      );
    case "discard_worktree":
      return confirm(
        t("Discard {branch}?", asked),
        t(
          "Changed files: {files}. Commits: {commits}. The branch is deleted, and its checkout is set aside for 30 days.",
          asked,
        ),
        t("Discard"),
      );
    case "merge_target":
      return confirm(
        t("Merge into {target}?", asked),
        t("That is checked out now, and {branch} was not made from it.", asked),
        t("Merge"),
      );
    case "worktree_stays":
      return confirm(
        t("Leave its worktree behind?"),
        t("It is neither merged nor discarded, and stays in {folder}, on the branch {branch}.", asked),
        t("Delete"),
      );
    case "controller":
      return confirm(
        t("Trust {machine} with your conversations and API keys?", asked),
        <>
          <p>{t("Mework will run there, and go on working while this machine sleeps.")}</p>
          <p>
            {t(
              "Conversations are stored on its disk, with a copy of your global instructions, memory and skills. Keys stay in its memory, where its administrator could read them.",
            )}
          </p>
        </>,
        t("Trust"),
      );
    case "uninstall":
      return confirm(t("Remove the agent?"), asked.question, t("Continue"));
    case "servers":
      return confirm(t("A server has changed"), asked.question, t("Continue"));
  }
}
