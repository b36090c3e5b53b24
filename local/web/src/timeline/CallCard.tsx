import {
  AppWindow,
  Bot,
  Braces,
  CircleX,
  FilePen,
  GitFork,
  Globe,
  Hand,
  ListTodo,
  type LucideIcon,
  Workflow,
  Wrench,
} from "lucide-react";
import type { CallEntry } from "../api/types";
import { useView } from "../conversation/store";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { Preformatted, Spinner } from "../ui/controls";
import { Diff, DiffSize } from "../ui/Diff";
import { MachineBadge } from "../ui/Machine";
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
]);

export function CallCard({ entry, isLive }: { entry: Call; isLive: boolean }) {
  const { call, summary, machine, result } = entry;
  const head = (
    <>
      <b>{call.name}</b> <span className="clip grow mono">{visible(summary)}</span>
      {result?.diff && <DiffSize diff={result.diff} />}
      {result?.is_error && <span className="badge bad">{t("Failed")}</span>}
      {!result && isLive && <Progress id={entry.id} />}
      {machine && <MachineBadge machine={machine} />}
    </>
  );
  const glimpse = result && (entry.is_command || call.name === "ask_user" || result.is_error) && (
    <LastLines text={result.text} />
  );
  const icon = result?.is_error ? CircleX : result?.diff ? FilePen : (ICONS.get(call.name.split("_")[0]) ?? Wrench);
  return (
    <>
      <Fold
        of={entry}
        icon={icon}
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

function Details({ entry: { call, rewritten, result } }: { entry: Call }) {
  return (
    <>
      <Preformatted className="arguments">{readable(rewritten ?? call.arguments)}</Preformatted>
      {result?.text && <Output text={result.text} />}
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
  const isRunning = useView(({ running }) => running);
  if (waits) return <Hand className="waiting" role="img" aria-label={t("Waiting for you")} />;
  return isRunning ? <Spinner label={t("Working")} /> : null;
}

function Running({ id }: { id: number }) {
  return useView(({ running }) => running) ? <LiveOutput of={{ call: id }} /> : null;
}
