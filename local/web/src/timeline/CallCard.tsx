import {
  AppWindow,
  Ban,
  Bot,
  Braces,
  CircleX,
  ClipboardList,
  FilePen,
  GitFork,
  Globe,
  Hand,
  ListTodo,
  type LucideIcon,
  Workflow,
  Wrench,
} from "lucide-react";
import type { CallEntry, CallResult } from "../api/types";
import { OtherMachine } from "../conversation/OtherMachine";
import { useView } from "../conversation/store";
import { visible } from "../text/format";
import { type Text, t, translatedIfKnown } from "../text/translate";
import { Preformatted, Spinner } from "../ui/controls";
import { Diff, DiffSize } from "../ui/Diff";
import { Markdown } from "../ui/Markdown";
import { Fold } from "./Fold";
import { Images } from "./Images";
import { LastLines, LiveOutput, Output } from "./Output";

type Call = CallEntry & { id: number };

/** By the first word of a tool's name. */
const ICONS = new Map<string | undefined, LucideIcon>([
  ["agent", Bot],
  ["workflow", Workflow],
  ["fork", GitFork],
  ["web", Globe],
  ["preview", AppWindow],
  ["lsp", Braces],
  ["todo", ListTodo],
  ["plan", ClipboardList],
]);

export function CallCard({ entry, isLive }: { entry: Call; isLive: boolean }) {
  const { call, summary, machine, result } = entry;
  const head = (
    <>
      <b>{call.name}</b> <span className="clip grow mono">{visible(summary)}</span>
      {result?.diff && <DiffSize diff={result.diff} />}
      {result && <Outcome result={result} />}
      {!result && isLive && <Progress id={entry.id} />}
      {machine && <OtherMachine machine={machine} />}
    </>
  );
  const glimpse = result && (entry.is_command || call.name === "ask_user" || result.is_error) && (
    <LastLines text={translatedIfKnown(result.for_user ?? result.text)} />
  );
  return (
    <>
      <Fold
        of={entry}
        icon={iconOf(entry)}
        head={head}
        glimpse={glimpse}
        startsOpen={!!result?.diff || !!result?.images?.length}
      >
        {result?.diff ? <Diff diff={result.diff} subject={summary} /> : <Details entry={entry} />}
      </Fold>
      {!result && isLive && <Running id={entry.id} />}
    </>
  );
}

function iconOf({ call, result }: Call) {
  if (result?.denied_by) return Ban;
  if (result?.is_error) return CircleX;
  return result?.diff ? FilePen : (ICONS.get(call.name.split("_")[0]) ?? Wrench);
}

function Outcome({ result: { text, is_error, denied_by, rules_made = [], rules_used = [] } }: { result: CallResult }) {
  const wasNotRun = is_error && !denied_by && text.startsWith("Not run");
  const rules = (label: Text, all: string[]) => {
    const said = t(label, { rules: visible(all.join(", ")) });
    return (
      all.length > 0 && (
        <span className="badge rule" title={said}>
          <span className="clip">{said}</span>
        </span>
      )
    );
  };
  return (
    <>
      {rules("New rule: {rules}", rules_made)}
      {rules("By rule: {rules}", rules_used)}
      {denied_by && <span className="badge orange">{t("Denied")}</span>}
      {wasNotRun && <span className="badge">{t("Not run")}</span>}
      {is_error && !denied_by && !wasNotRun && <span className="badge bad">{t("Failed")}</span>}
    </>
  );
}

/** The text that a call of `plan` has written. */
function planIn({ name, arguments: json }: Call["call"]): unknown {
  try {
    return name === "plan" && JSON.parse(json).content;
  } catch {
    return null;
  }
}

function Details({ entry: { call, rewritten, result } }: { entry: Call }) {
  const plan = planIn(call);
  if (typeof plan === "string" && !result?.is_error)
    return (
      <div className="plan">
        <Markdown text={plan} />
      </div>
    );
  return (
    <>
      <Preformatted className="arguments">{readable(rewritten ?? call.arguments)}</Preformatted>
      {result?.text && <Output text={result.for_user ?? result.text} />}
      <Images images={result?.images} />
    </>
  );
}

function readableValue(value: unknown) {
  if (typeof value === "string") return ` ${value}`;
  const isListOfObjects = Array.isArray(value) && value.some((item) => typeof item === "object");
  return isListOfObjects ? value.map((item) => `\n  ${JSON.stringify(item)}`).join("") : ` ${JSON.stringify(value)}`;
}

/** Each argument on a line of its own, with its text unescaped. So is each edit or step of a list. */
function readable(json: string) {
  try {
    const lines = Object.entries(JSON.parse(json)).map(([name, value]) => `${name}:${readableValue(value)}`);
    return visible(lines.join("\n")) || "{}";
  } catch {
    return visible(json);
  }
}

function Progress({ id }: { id: number }) {
  const waits = useView(({ cards }) => cards.some(({ entry }) => entry === id));
  const isBehindACard = useView(({ cards }) =>
    cards.some(({ entry, agent, is_offer }) => !agent && !is_offer && entry != null && entry < id),
  );
  const isRunning = useView(({ running }) => running) && !isBehindACard;
  if (waits) return <Hand className="waiting" role="img" aria-label={t("Waiting for you")} />;
  return isRunning ? <Spinner label={t("Working")} /> : null;
}

function Running({ id }: { id: number }) {
  return useView(({ running }) => running) ? <LiveOutput of={{ call: id }} /> : null;
}
