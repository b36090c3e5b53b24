// Which changes the panel shows: a turn's number, `all`, `workspace` or `worktree`. Unless one is chosen, the latest.

import { create } from "zustand";
import { prefer } from "../../state/preferences";

/** By conversation. */
export const useChosenScope = create<Partial<Record<string, string>>>(() => ({}));

export const chooseScope = (conversation: string, scope?: string) => useChosenScope.setState({ [conversation]: scope });

export function showLatestChanges(conversation: string) {
  chooseScope(conversation, undefined);
  prefer({ panel: "changes" });
}
