// After `@`, the paths on the conversation's machines that are most like what is typed.

import { type KeyboardEvent, useEffect, useState } from "react";
import { on } from "../api/commands";
import { exchange } from "../api/socket";
import { currentView } from "../conversation/store";

const TYPING_PAUSE_MILLISECONDS = 60;

interface Completion {
  path: string;
  /** Only where the conversation has several workspaces. */
  machine?: string;
  /** What takes the place of what was typed. */
  text: string;
}

async function complete(typed: string, signal: AbortSignal): Promise<Completion[]> {
  const { workspaces } = currentView();
  const lists = workspaces.map(async (workspace, at) => {
    const paths = await exchange(
      "complete_path",
      { ...on(workspace), folder: workspace.path, typed },
      { signal },
    ).catch(() => []);
    const machine = workspaces.length > 1 ? `${at + 1} · ${workspace.machine}` : undefined;
    const ending = machine ? ` (workspace ${at + 1}) ` : " ";
    return paths.map((path, rank) => ({
      path,
      machine,
      rank,
      text: `@${/\s/.test(path) ? JSON.stringify(path) : path}${path.endsWith("/") ? "" : ending}`,
    }));
  });
  return (await Promise.all(lists)).flat().sort((a, b) => a.rank - b.rank);
}

/** `before` is the text up to the cursor. `replace` gets how many of its last characters to take away. */
export function usePathCompletion(before: string, replace: (length: number, text: string) => void) {
  const [dismissed, setDismissed] = useState<string>();
  const [found, setFound] = useState({ completions: [] as Completion[], active: 0 });
  const typed = before === dismissed ? undefined : /(?:^|\s)@(\S*)$/.exec(before.slice(-500))?.[1];

  useEffect(() => {
    if (typed === undefined)
      return setFound((last) => (last.completions.length > 0 ? { completions: [], active: 0 } : last));
    const outdated = new AbortController();
    const ask = async () => {
      const completions = await complete(typed, outdated.signal);
      if (!outdated.signal.aborted) setFound({ completions, active: 0 });
    };
    const pause = setTimeout(ask, TYPING_PAUSE_MILLISECONDS);
    return () => {
      clearTimeout(pause);
      outdated.abort();
    };
  }, [typed]);

  const { active } = found;
  const completions = typed === undefined ? [] : found.completions;
  const accept = ({ text }: Completion) => replace((typed?.length ?? 0) + 1, text);
  /** Whether it took the key. */
  const takes = ({ key }: KeyboardEvent) => {
    const current = completions[active];
    if (!current) return false;
    const step = { ArrowDown: 1, ArrowUp: completions.length - 1 }[key];
    if (step !== undefined) setFound({ completions, active: (active + step) % completions.length });
    else if (key === "Enter" || key === "Tab") accept(current);
    else if (key === "Escape") setDismissed(before);
    else return false;
    return true;
  };
  return { completions, active, accept, takes };
}
