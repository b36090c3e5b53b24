// Which conversation is shown, or the board. The URL's fragment holds it, so reload, back and forward work.

import { create } from "zustand";
import { act } from "../api/call";
import { trade } from "../api/session";
import type { DraftFrom, SearchMatch } from "../api/types";
import { useDirectory } from "./directory";
import { prefer, usePreferences } from "./preferences";

const fragment = () => new URLSearchParams(location.hash.slice(1));

interface Shown {
  conversation: string | null;
  /** What to bring into sight. */
  match?: SearchMatch;
  showsBoard: boolean;
  /** It counts, so that going to the same conversation again still puts the cursor in its composer. */
  visits: number;
}

export const useNavigation = create<Shown>(() => ({ conversation: null, showsBoard: false, visits: 0 }));

export function show(
  conversation: string | null,
  how: "pushState" | "replaceState" = "pushState",
  match?: SearchMatch,
) {
  if (fragment().get("conversation") !== conversation || fragment().has("board")) {
    history[how](null, "", conversation ? `#conversation=${conversation}` : "/");
  }
  prefer({ lastConversation: conversation });
  useNavigation.setState(({ visits }) => ({ conversation, match, showsBoard: false, visits: visits + 1 }));
}

export function showBoard() {
  if (!fragment().has("board")) history.pushState(null, "", "#board");
  useNavigation.setState({ conversation: null, showsBoard: true });
}

export async function showDraft(project: string, from: DraftFrom) {
  const draft = await act("draft", { project, from });
  if (draft) show(draft.id);
}

/** In the selected project, or else where the user last worked. False if there is no project yet. */
export function startNewTask(): boolean {
  const { conversations, projects } = useDirectory.getState();
  const own = conversations.filter(({ task }) => !task);
  const shown = conversations.find(({ id }) => id === useNavigation.getState().conversation);
  const current = shown ?? own.find(({ id }) => id === usePreferences.getState().lastConversation) ?? own[0];
  const project = current?.project ?? projects.find(({ is_only_a_workers }) => !is_only_a_workers)?.id;
  if (project) showDraft(project, "built_in");
  return !!project;
}

/** Takes the code out of the URL that `mework open` printed. Returns how to go on once the page is online. */
export async function arrive() {
  const given = fragment();
  const [code, project] = [given.get("code"), given.get("project")];
  if (code) {
    history.replaceState(null, "", "/");
    await trade(code);
  }
  if (given.has("board")) return async () => showBoard();
  const conversation = given.get("conversation") ?? usePreferences.getState().lastConversation;
  return async () => (project ? await showDraft(project, "project") : show(conversation, "replaceState"));
}
