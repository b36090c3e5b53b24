// What a turn waits for the user to answer. No card takes the focus away: a key meant for the composer must not approve.

import { ClipboardList } from "lucide-react";
import { useRef } from "react";
import { call, report } from "../api/call";
import type { Answer, Card } from "../api/types";
import { useView } from "../conversation/store";
import { useEntered } from "../state/useEntered";
import { t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Form } from "../ui/controls";
import { Markdown } from "../ui/Markdown";
import { toast } from "../ui/Toasts";
import { ApprovalCard } from "./ApprovalCard";
import { whileSending } from "./entered";
import { InputCard } from "./InputCard";
import { CardBody, ClosableCard, mayApproveDespite } from "./parts";
import { QuestionsCard } from "./QuestionsCard";

export function Cards() {
  const cards = useView(({ cards }) => cards);
  // An offer of a fork holds nothing up, so it must not hide a card that does.
  const rank = (card: Card) => (card.is_offer ? 1 : 0);
  const [card, ...later] = cards.toSorted((one, other) => rank(one) - rank(other));
  const settling = useSettling(card?.id);
  if (!card) return null;
  return (
    <div className="cards" aria-live="polite" {...settling}>
      <OneCard key={card.id} card={card} />
      {later.length > 0 && <small>{t("More cards wait: {count}", { count: later.length })}</small>}
    </div>
  );
}

function OneCard({ card }: { card: Card }) {
  const conversation = useView(({ id }) => id);
  const isAnswering = useRef(false);
  const answer = async (answer: Answer) => {
    if (isAnswering.current) return;
    isAnswering.current = true;
    const takesEntries = answer.decision === "answers" || (answer.decision === "deny" && !!answer.reason);
    const send = () => call("answer", { conversation, card: card.id, answer });
    const fork = await whileSending(takesEntries ? card.id : undefined, send).catch((error) => {
      isAnswering.current = false;
      report(error);
    });
    if (fork) toast(t("The fork has started. It is in the sidebar."));
    // The command may ask again, and a password typed into the composer would be kept as a draft.
    if (card.kind === "input" && card.is_secret && answer.decision === "typed") return;
    document.getElementById("message")?.focus();
  };
  switch (card.kind) {
    case "approval":
      return <ApprovalCard approval={card} answer={answer} />;
    case "questions":
      return <QuestionsCard id={card.id} questions={card.questions} answer={answer} />;
    case "plan":
      return <PlanCard id={card.id} plan={card.plan} answer={answer} />;
    case "input":
      return <InputCard input={card} answer={answer} />;
  }
}

function PlanCard({ id, plan, answer }: { id: string; plan: string; answer: (answer: Answer) => void }) {
  const [feedback, setFeedback] = useEntered(id, "");
  return (
    <ClosableCard icon={ClipboardList} title={t("Plan")} close={() => answer({ decision: "deny", reason: null })}>
      <CardBody>
        <Markdown text={plan} />
      </CardBody>
      <Form className="row" onSubmit={() => answer({ decision: "deny", reason: feedback })}>
        <button
          type="button"
          className="primary"
          onClick={async () => (await mayApproveDespite(feedback)) && answer({ decision: "once" })}
        >
          {t("Approve the plan")}
        </button>
        <input
          value={feedback}
          onChange={({ target }) => setFeedback(target.value)}
          aria-label={t("What should change?")}
          placeholder={t("What should change?")}
          required
        />
        <button type="submit">{t("Send feedback")}</button>
      </Form>
    </ClosableCard>
  );
}
