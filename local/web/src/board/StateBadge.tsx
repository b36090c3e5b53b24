import { Ban, Check, Clock, Hand, type LucideIcon, X } from "lucide-react";
import type { Phase, PhasedState, PhasedStatus, WaitsFor } from "../api/types";
import { type Text, t } from "../text/translate";
import { Spinner } from "../ui/controls";

export const PHASES: Record<Phase, Text> = { research: "Research", plan: "Plan", execute: "Execute", verify: "Verify" };

const STATES: Record<PhasedState, [Text, string, LucideIcon?]> = {
  queued: ["Queued", "", Clock],
  running: ["Running", "accent"],
  pending_approval: ["Needs approval", "orange", Hand],
  passed: ["Passed", "good", Check],
  failed: ["Failed", "bad", X],
  cancelled: ["Cancelled", "", Ban],
};

const WAITS: Record<WaitsFor, Text> = {
  workspace: "Workspace busy",
  host: "Host away",
  workers: "Waits for workers",
  review: "Under review",
  approval: "Needs approval",
  card: "A call waits",
  login: "Needs a login",
  key: "Needs a key",
};

export const hasEnded = (state: PhasedState) => ["passed", "failed", "cancelled"].includes(state);

export function StateBadge({ state, waiting, needs_person }: Pick<PhasedStatus, "state"> & Partial<PhasedStatus>) {
  const [label, tone, Icon] =
    waiting && !hasEnded(state)
      ? [WAITS[waiting.for], needs_person ? "orange" : "", needs_person ? Hand : Clock]
      : STATES[state];
  return (
    <span className={`badge ${tone}`}>
      {Icon ? <Icon /> : <Spinner label={t("Working")} />} {t(label)}
    </span>
  );
}
