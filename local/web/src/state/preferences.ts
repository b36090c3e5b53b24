import { create } from "zustand";
import { persist } from "zustand/middleware";

export type PanelName = "files" | "changes" | "terminal" | "tasks";

interface Preferences {
  language: "en" | "zh-CN";
  theme: "system" | "light" | "dark";
  panel: PanelName | null;
  panelWidth: number;
  hidesSidebar: boolean;
  collapsedProjects: string[];
  lastConversation: string | null;
}

export const usePreferences = create<Preferences>()(
  persist(
    (): Preferences => ({
      language: navigator.language.startsWith("zh") ? "zh-CN" : "en",
      theme: "system",
      panel: null,
      panelWidth: 480,
      hidesSidebar: false,
      collapsedProjects: [],
      lastConversation: null,
    }),
    { name: "preferences" },
  ),
);

export const prefer = (change: Partial<Preferences>) => usePreferences.setState(change);

export function applyPreferences() {
  const { language, theme } = usePreferences.getState();
  document.documentElement.lang = language;
  document.documentElement.dataset.theme = theme;
}
