// The conversation that is shown, kept current.

import { create } from "zustand";
import { act, follow, problemOf, report } from "../api/call";
import type { Fields } from "../api/commands";
import { Failed } from "../api/socket";
import type { Numbered, View } from "../api/types";
import { endNotices, showNotice } from "../connect/notices";
import { moveComments } from "../panels/changes/comments";
import { carryUnsaved } from "../panels/files/store";
import { show } from "../state/navigation";
import { t } from "../text/translate";
import { toast } from "../ui/Toasts";
import { apply, fresh, type Live } from "./events";

/** Events are drawn in batches, however fast a model writes. */
const BATCH_MILLISECONDS = 30;

export const useConversation = create<Partial<Live>>(() => ({}));

/**
 * For the parts of the page that exist only while a conversation is shown. An action takes its id when it is offered,
 * since another conversation may be shown by the time that it is carried out.
 */
export const currentView = () => useConversation.getState().view as View;

export function useView<Part>(select: (view: View) => Part): Part {
  return useConversation(({ view }) => select(view as View));
}

/** By successor, for the handoffs that the page has followed. */
export const predecessors = new Map<string, string>();

/** Returns how to stop. */
export function followConversation(conversation: string) {
  const left = new AbortController();
  let live: Live | undefined;
  let batch: number | undefined;
  let cooling: number | undefined;

  const draw = () => {
    batch = undefined;
    if (live && !left.signal.aborted) useConversation.setState(live, true);
  };
  // No event marks the moment at which the cache goes cold.
  const refreshWhenCold = () => {
    clearTimeout(cooling);
    const until = live?.view.cache?.warm_until;
    if (!until) return;
    const refresh = async () => {
      const now = await act("conversation", { conversation, tail: 0 });
      if (!now || !live) return;
      live = { ...live, view: { ...live.view, lock: now.lock, cache: now.cache } };
      draw();
      refreshWhenCold();
    };
    cooling = setTimeout(refresh, Math.min(Math.max(Date.parse(until) - Date.now(), 1000), 2 ** 31 - 1));
  };
  const take = (event: Numbered) => {
    if (event.type === "link") showNotice(event, left);
    if (event.type === "turn_ended") endNotices(left);
    if (event.type === "turn_ended" && event.successor) {
      left.abort();
      predecessors.set(event.successor, conversation);
      moveComments(conversation, event.successor);
      return show(event.successor);
    }
    const before = live?.view.workspaces[0];
    live = event.type === "snapshot" ? fresh(event.conversation) : live && apply(live, event);
    const after = live?.view.workspaces[0];
    if (before?.worktree && after && !after.worktree) carryUnsaved(before, after);
    if (event.type === "snapshot" || event.type === "updated") refreshWhenCold();
    if (event.type === "snapshot") draw();
    else if (batch === undefined) batch = setTimeout(draw, BATCH_MILLISECONDS);
  };

  follow("watch", () => ({ conversation, after: live?.view.event }), {
    signal: left.signal,
    onUpdate: (update) => "event" in update && take(update.event),
  }).catch((error) => {
    if (problemOf(error)?.code !== "missing") report(error);
    if (error instanceof Failed) show(null, "replaceState");
  });
  return () => {
    left.abort();
    clearTimeout(cooling);
    endNotices(left);
  };
}

/** False if it was refused, or the user said no. */
export async function change(conversation: string, fields: Omit<Fields<"change">, "conversation">): Promise<boolean> {
  const changed = await act("change", { conversation, ...fields });
  if (!changed) return false;
  for (const warning of changed.warnings) toast(warning);
  if (changed.undone.length > 0)
    toast(t("Put back, as this model's lock has them: {keys}", { keys: changed.undone.join(", ") }));
  if (changed.kept.length > 0)
    toast(t("Left as they were, since they are fixed: {keys}", { keys: changed.kept.join(", ") }));
  return true;
}
