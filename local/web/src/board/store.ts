// Phased tasks, their workers and the inbox, kept current.

import { create } from "zustand";
import { follow, report } from "../api/call";
import type { Board } from "../api/types";

export const useBoard = create<Board & { isLoaded: boolean }>(() => ({
  tasks: [],
  workers: [],
  inbox: [],
  isLoaded: false,
}));

export const useTask = (id: string) => useBoard(({ tasks }) => tasks.find((task) => task.id === id));

export function followBoard() {
  follow("watch_board", () => ({}), {
    onUpdate: (update) => "board" in update && useBoard.setState({ ...update.board, isLoaded: true }),
  }).catch(report);
}
