import type { LinkState } from "../api/types";
import { useDirectory } from "../state/directory";
import { type Text, t } from "../text/translate";

const STATES: Record<LinkState, Text> = {
  disconnected: "Not connected",
  connecting: "Connecting",
  connected: "Connected",
  reconnecting: "Reconnecting",
  needs_login: "Needs a login",
};

export function LinkDot({ state }: { state: LinkState }) {
  return <span className={`dot ${state}`} role="img" aria-label={t(STATES[state])} title={t(STATES[state])} />;
}

export function MachineBadge({ machine, link }: { machine: string; link?: string }) {
  const state = useDirectory(({ links }) => links[link ?? ""] ?? "disconnected");
  return (
    <span className="badge machine">
      {link && <LinkDot state={state} />}
      <span className="clip">{machine === "Local" ? t("Local") : machine}</span>
    </span>
  );
}
