// After `@`, the paths on the conversation's machines that are most like what is typed. After `/`, the commands.

import { type KeyboardEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import { on } from "../api/commands";
import { exchange } from "../api/socket";
import { currentView } from "../conversation/store";

const TYPING_PAUSE_MILLISECONDS = 60;

interface Completion {
  label: string;
  detail?: string;
  /** What takes the place of what was typed. */
  text: string;
}

const NOTHING: { typed?: string; completions: Completion[]; active: number } = { completions: [], active: 0 };

async function completePath(typed: string, signal: AbortSignal): Promise<Completion[]> {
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
      label: path,
      detail: machine,
      rank,
      text: `@${/\s/.test(path) ? JSON.stringify(path) : path}${path.endsWith("/") ? "" : ending}`,
    }));
  });
  return (await Promise.all(lists)).flat().sort((a, b) => a.rank - b.rank);
}

async function completeCommand(typed: string, signal: AbortSignal): Promise<Completion[]> {
  const commands = await exchange("slash_commands", { conversation: currentView().id }, { signal }).catch(() => []);
  // Enter sends one that is typed in full.
  if (commands.some(({ name }) => name === typed)) return [];
  return commands
    .filter(({ name }) => name.startsWith(typed))
    .map(({ name, about, hint }) => ({ label: `/${name} ${hint ?? ""}`, detail: about, text: `/${name} ` }));
}

/** With its `/` or `@`. Chinese puts no space before an `@`. After a letter of the alphabet, it is a part of an address. */
const wordToComplete = (before: string) =>
  (/^\/[^\s/]*$/.exec(before) ?? /(?<![\w.+@/-])@\S*$/.exec(before.slice(-500)))?.[0];

/** `before` is the text up to the cursor. `replace` gets how many of its last characters to take away. */
export function useCompletion(before: string, replace: (length: number, text: string) => void) {
  const [dismissed, setDismissed] = useState<string>();
  const [found, setFound] = useState(NOTHING);
  const typed = before === dismissed ? undefined : wordToComplete(before);
  const accept = ({ text }: Completion) => replace(typed?.length ?? 0, text);

  const acceptsTheNext = useRef(false);
  const take = useEffectEvent((completions: Completion[]) => {
    setFound({ typed, completions, active: 0 });
    if (acceptsTheNext.current && completions[0]) accept(completions[0]);
  });
  useEffect(() => {
    acceptsTheNext.current = false;
    if (typed === undefined) return setFound(NOTHING);
    const outdated = new AbortController();
    const ask = async () => {
      const complete = typed.startsWith("/") ? completeCommand : completePath;
      const completions = await complete(typed.slice(1), outdated.signal);
      if (!outdated.signal.aborted) take(completions);
    };
    const pause = setTimeout(ask, TYPING_PAUSE_MILLISECONDS);
    return () => {
      clearTimeout(pause);
      outdated.abort();
    };
  }, [typed]);

  const { active } = found;
  const completions = typed === undefined ? [] : found.completions;
  /** Whether it took the key. */
  const takes = ({ key }: KeyboardEvent) => {
    const current = completions[active];
    if (!current) return false;
    const accepts = key === "Enter" || key === "Tab";
    const step = { ArrowDown: 1, ArrowUp: completions.length - 1 }[key];
    if (step !== undefined) setFound({ ...found, active: (active + step) % completions.length });
    // The list is for what was typed before, so the key waits for the one that is on its way.
    else if (accepts && found.typed !== typed) acceptsTheNext.current = true;
    else if (accepts) accept(current);
    else if (key === "Escape") setDismissed(before);
    else return false;
    return true;
  };
  return { completions, active, accept, takes };
}
