// Every project and conversation, kept current.

import { create } from "zustand";
import { follow, report } from "../api/call";
import { useSession } from "../api/session";
import type { Directory } from "../api/types";

export const useDirectory = create<Directory & { isLoaded: boolean }>(() => ({
  projects: [],
  conversations: [],
  links: {},
  hosts_out_of_reach: [],
  isLoaded: false,
}));

export function followDirectory() {
  useSession.subscribe(({ state }) => state !== "online" && useDirectory.setState({ links: {} }));
  follow("watch_directory", () => ({}), {
    onUpdate: (update) => "directory" in update && useDirectory.setState({ ...update.directory, isLoaded: true }),
  }).catch(report);
}
