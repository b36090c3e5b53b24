// A workspace's terminals. Its host has the list, so a reload or another browser finds them again.

import { useEffect } from "react";
import { create } from "zustand";
import { act } from "../api/call";
import { on } from "../api/commands";
import { useQuery, useRetry } from "../api/hooks";
import type { Epoch } from "../api/types";
import { t } from "../text/translate";
import { confirm } from "../ui/Dialog";
import { nameOf, type Place } from "./store";

export interface Terminal {
  job: string;
  shell: string;
  /** For one that this page is to start. */
  start?: { epoch: Epoch; shell: string | null };
}

/** What this page has done since the host last gave its list. */
const useChanges = create<{ opened: (Terminal & { place: string })[]; closed: string[] }>(() => ({
  opened: [],
  closed: [],
}));

export function useTerminals(place: Place) {
  const { data, error, reload } = useQuery("jobs", on(place));
  const { opened, closed } = useChanges();
  useRetry(!!data?.errors.length && data, reload);
  useEffect(() => {
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  });
  const listed = data?.jobs.filter(({ kind, folder }) => kind === "terminal" && folder === place.path);
  const all = listed && [
    ...listed.map(({ id, command }) => ({ job: id, shell: command })),
    ...opened.filter((own) => own.place === nameOf(place)),
  ];
  const terminals: Terminal[] | undefined =
    all && [...new Map(all.map((one) => [one.job, one])).values()].filter(({ job }) => !closed.includes(job));
  return { terminals, error: error ?? data?.errors[0], reload };
}

/** `null` is the login shell. Returns its job. */
export async function openTerminal(place: Place, shell: string | null) {
  const platform = await act("connect", on(place));
  const given = platform && (await act("ticket", on(place)));
  if (!platform || !given) return;
  const { id: job, epoch } = given.ticket;
  const name = shell ?? (platform.login_shell ?? platform.shells[0])?.name ?? "sh";
  useChanges.setState(({ opened }) => ({
    opened: [...opened, { place: nameOf(place), job, shell: name, start: { epoch, shell } }],
  }));
  return job;
}

export function closeTerminal(place: Place, job: string) {
  useChanges.setState(({ closed }) => ({ closed: [...closed, job] }));
  act("release", { ...on(place), job });
}

export async function askToCloseTerminal(place: Place, { job, shell }: Terminal) {
  const warning = t("This ends {shell}, and whatever is running in it.", { shell });
  if (await confirm(t("Close this terminal?"), warning, t("End it"))) closeTerminal(place, job);
}
