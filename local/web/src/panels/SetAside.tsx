// What was deleted, discarded or replaced in a workspace, which its host keeps for 30 days.

import { Archive, Redo2 } from "lucide-react";
import { create } from "zustand";
import { act } from "../api/call";
import { on } from "../api/commands";
import { useQuery } from "../api/hooks";
import type { WhySetAside } from "../api/types";
import { below, fileName, shortDate, visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { Fold } from "../timeline/Fold";
import { useSettling } from "../ui/clicks";
import { toast } from "../ui/Toasts";
import type { Place } from "./store";

const REASONS: Record<WhySetAside, Text> = {
  deleted: "Deleted",
  discarded: "Discarded",
  replaced: "Replaced",
  worktree: "Worktree",
};

/** Counts what this page has done to files, for the views that no watch keeps current. */
export const useFileActions = create(() => 0);

export const noteFileAction = () => useFileActions.setState((count) => count + 1);

async function bringBack(place: Place, id: string, name?: string) {
  const answer = await act("bring_back", { ...on(place), folder: place.path, id });
  noteFileAction();
  if (answer !== undefined && name) toast(t("It is back: {name}", { name }));
}

export function announceSetAside(place: Place, id: string | undefined, text: string) {
  noteFileAction();
  if (id) toast(text, "info", { label: t("Bring back"), run: () => bringBack(place, id) });
}

export function SetAside({ place }: { place: Place }) {
  const { data: all = [] } = useQuery("set_aside", { ...on(place), folder: place.path }, { version: useFileActions() });
  const settling = useSettling(all.map(({ id }) => id).join());
  if (all.length === 0) return null;
  return (
    <section className="set-aside" aria-label={t("Set aside")}>
      <Fold
        of={SetAside}
        icon={Archive}
        head={<span className="clip grow">{t("Set aside for 30 days ({count})", { count: all.length })}</span>}
      >
        <ul {...settling}>
          {all.map(({ id, why, paths, seconds }) => {
            // A worktree's second path is Git's own record of it.
            const shown = why === "worktree" ? paths.slice(0, 1).map(fileName) : paths;
            const names = visible(shown.map((path) => below(place.path, path)).join(", "));
            return (
              <li key={id} className="row">
                <span className="badge">{t(REASONS[why])}</span>
                <span className="clip grow mono" title={names}>
                  {names}
                </span>
                <small>{shortDate(new Date(seconds * 1000).toISOString())}</small>
                <button
                  type="button"
                  className="quiet"
                  aria-label={t("Bring back {name}", { name: names })}
                  onClick={() => bringBack(place, id, names)}
                >
                  <Redo2 /> {t("Bring back")}
                </button>
              </li>
            );
          })}
        </ul>
      </Fold>
    </section>
  );
}
