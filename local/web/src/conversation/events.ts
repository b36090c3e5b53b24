// What each event does to what the page knows of a conversation.

import type { Entry, Numbered, TurnSummary, View } from "../api/types";
import { t } from "../text/translate";

const MAX_WARNINGS = 10;

export interface Live {
  view: View;
  /** The reasoning that is arriving. */
  reasoning: string;
  /** What the turn is waiting for, if that is not the model. */
  status?: string;
  warnings: string[];
  /** Of a turn that ended while the page was looking. */
  summary?: TurnSummary;
}

export const fresh = (view: View): Live => ({ view, reasoning: "", warnings: [] });

export function apply(live: Live, event: Numbered): Live {
  const { view } = live;
  const next = (change: Partial<View>, rest: Partial<Live> = {}) => ({
    ...live,
    ...rest,
    view: { ...view, ...change, event: event.number },
  });
  const afresh = { reasoning: "", status: undefined };
  switch (event.type) {
    case "snapshot":
      return fresh(event.conversation);
    case "updated":
      return next(event.overview);
    case "spliced":
      return next({
        timeline: [
          ...view.timeline.slice(0, event.at),
          ...event.inserted,
          ...view.timeline.slice(event.at + event.removed),
        ],
      });
    case "composer":
      return next({ composer: event.content });
    case "turn_started":
      return next({ running: true }, { ...afresh, warnings: [], summary: undefined });
    case "text":
      return next({ partial_text: view.partial_text + event.delta }, { status: undefined });
    case "reasoning":
      return next({}, { reasoning: live.reasoning + event.delta, status: undefined });
    case "waiting": {
      const minutes = Math.ceil(event.seconds / 60);
      return next({}, { status: t("Waiting for the model's first token, for up to {minutes} min.", { minutes }) });
    }
    case "retry": {
      const status = t("{cause}. Trying again in {seconds} s.", {
        cause: event.cause,
        seconds: Math.ceil(event.seconds),
      });
      return next({ partial_text: "" }, { reasoning: "", status });
    }
    case "entry": {
      // A reply's text is the next entry after its reasoning.
      const partial_text = event.entry.kind === "reasoning" ? view.partial_text : "";
      return next({ timeline: [...view.timeline, event.entry], partial_text }, afresh);
    }
    case "call_ended":
      return next({ timeline: replaced(view.timeline, event.entry) }, afresh);
    case "card":
      return next({
        cards: view.cards.some(({ id }) => id === event.card.id) ? view.cards : [...view.cards, event.card],
      });
    case "card_closed":
      return next({ cards: view.cards.filter(({ id }) => id !== event.card) });
    case "hook_started":
      return next({}, { status: `${event.name}: ${event.status}` });
    case "warning":
      return next({}, { warnings: [...live.warnings, event.text].slice(-MAX_WARNINGS) });
    case "turn_ended":
      return next({ running: false, partial_text: "" }, { ...afresh, summary: event });
    default:
      return next({});
  }
}

function replaced(timeline: Entry[], entry: Entry) {
  const at = timeline.findLastIndex(({ id }) => id === entry.id);
  return at < 0 ? timeline : timeline.with(at, entry);
}
