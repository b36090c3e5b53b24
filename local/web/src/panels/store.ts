import { FileDiff, Files, ListChecks, type LucideIcon, SquareTerminal } from "lucide-react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import type { MachineRef } from "../api/types";
import { type PanelName, prefer, usePreferences } from "../state/preferences";
import type { Text } from "../text/translate";

export const PANELS: { name: PanelName; label: Text; icon: LucideIcon }[] = [
  { name: "files", label: "Files", icon: Files },
  { name: "changes", label: "Changes", icon: FileDiff },
  { name: "terminal", label: "Terminal", icon: SquareTerminal },
  { name: "tasks", label: "Tasks", icon: ListChecks },
];

/** A folder on a machine. */
export type Place = MachineRef & { machine: string; path: string };

export const nameOf = ({ machine, path }: Pick<Place, "machine" | "path">) => `${machine} ${path}`;

/** The place that the panels show. It counts only in the conversation where it was chosen. */
export const usePlace = create<{ chosen?: Place }>(() => ({}));

/** The focus goes with it: into a panel that opens, and back to the composer. */
export function togglePanel(name: PanelName | null) {
  const panel = usePreferences.getState().panel === name ? null : name;
  flushSync(() => prefer({ panel }));
  if (!panel) document.getElementById("message")?.focus();
  else if (panel !== "terminal") document.querySelector<HTMLElement>(".panel > header button")?.focus();
}

export function showFolder(chosen: Place) {
  usePlace.setState({ chosen });
  prefer({ panel: "files" });
}
