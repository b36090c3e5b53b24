import { ChevronDown, ShieldAlert } from "lucide-react";
import type { Answer, Approval, Risk } from "../api/types";
import { useEntered } from "../state/useEntered";
import { visible } from "../text/format";
import { type Text, t, translatedIfKnown } from "../text/translate";
import { Form } from "../ui/controls";
import { Diff } from "../ui/Diff";
import { MachineBadge } from "../ui/Machine";
import { Menu } from "../ui/Menu";
import { AgentBadge, CardBody } from "./parts";

const RISKS: Record<Risk, Text> = { low: "Low risk", medium: "Medium risk", high: "High risk" };

export function ApprovalCard({
  approval,
  answer,
}: {
  approval: Approval & { id: string; agent?: string | null };
  answer: (answer: Answer) => void;
}) {
  const { agent, tool, machine, folder, subject, diff, risk, reason, always, offers = [] } = approval;
  const [whyNot, setWhyNot] = useEntered(approval.id, "");
  const rules = visible(always.join(", "));
  const role = tool === "agent_spawn" && (approval.arguments as { agent_type?: string }).agent_type;
  const hasRules = always.length > 0;
  const offersReading = offers.includes("always_allow_reading");
  const lasting = () => [
    hasRules && {
      label: t("{rules}, in this conversation", { rules }),
      run: () => answer({ decision: "always_in_conversation" }),
    },
    hasRules && {
      label: t("{rules}, in this project", { rules }),
      run: () => answer({ decision: "always_in_project" }),
    },
    offersReading && {
      label: t("Commands that only read, in this project"),
      run: () => answer({ decision: "always_allow_reading" }),
    },
  ];
  return (
    <section className="card" aria-label={t("Approval")}>
      <h2>
        <ShieldAlert /> <span className="clip">{t("Allow {tool}?", { tool })}</span>
        {agent && <AgentBadge agent={agent} />}
        {role && <span className="badge accent">{t("Role: {name}", { name: visible(role) })}</span>}
        <MachineBadge machine={machine} /> <small className="clip grow mono">{visible(folder)}</small>
        <span className={risk === "high" ? "badge bad" : "badge"}>{t(RISKS[risk])}</span>
      </h2>
      <CardBody>
        <pre>{visible(subject)}</pre>
        {diff && <Diff diff={diff} subject={subject} />}
        {tool.startsWith("mcp__") && <pre>{visible(JSON.stringify(approval.arguments, null, 2))}</pre>}
      </CardBody>
      <small>{visible(translatedIfKnown(reason))}</small>
      <Form className="row" onSubmit={() => answer({ decision: "deny", reason: whyNot.trim() || null })}>
        <button type="button" className="primary" onClick={() => answer({ decision: "once" })}>
          {t("Allow once")}
        </button>
        {(hasRules || offersReading) && (
          <Menu items={lasting}>
            <button type="button">
              {t("Always allow")} <ChevronDown />
            </button>
          </Menu>
        )}
        {offers.includes("switch_to_sandboxed") && (
          <button type="button" onClick={() => answer({ decision: "switch_to_sandboxed" })}>
            {t("Switch to sandboxed")}
          </button>
        )}
        <input
          value={whyNot}
          onChange={({ target }) => setWhyNot(target.value)}
          aria-label={t("Why not (optional)")}
          placeholder={t("Why not (optional)")}
        />
        <button type="submit">{t("Deny")}</button>
      </Form>
    </section>
  );
}
