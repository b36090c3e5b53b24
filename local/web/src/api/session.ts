// The page's token, and whether the controller takes it.

import { create } from "zustand";

const TOKEN = "token";
const PROBE_MILLISECONDS = 1000;

/** `refused` lasts until `mework open` gives any tab a new token. */
export const useSession = create<{ state: "starting" | "online" | "offline" | "refused" }>(() => ({
  state: "starting",
}));

export const token = () => localStorage.getItem(TOKEN) ?? "";

/** Trades the single-use code of the page's URL. A spent one changes nothing. */
export async function trade(code: string) {
  const response = await fetch("/api/token", { method: "POST", body: code }).catch(() => null);
  if (response?.ok) localStorage.setItem(TOKEN, await response.text());
}

let probing: Promise<void> | null = null;

/** A WebSocket doesn't say why it failed, so this asks over HTTP. */
export function untilOnline(): Promise<void> {
  probing ??= (async () => {
    for (;;) {
      const response = await fetch("/api/command", {
        method: "POST",
        headers: { authorization: `Bearer ${token()}`, "content-type": "application/json" },
        body: JSON.stringify({ command: "projects" }),
      }).catch(() => null);
      const state = !response ? "offline" : [401, 403].includes(response.status) ? "refused" : "online";
      useSession.setState({ state });
      if (state === "online") break;
      await new Promise((resolve) => setTimeout(resolve, PROBE_MILLISECONDS));
    }
    probing = null;
  })();
  return probing;
}
