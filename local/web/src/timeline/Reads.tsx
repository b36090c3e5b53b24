// Calls that only looked at files, one after another, take one row.

import { BookOpen } from "lucide-react";
import type { Entry } from "../api/types";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { EntryView } from "./EntryView";
import { entryMenu } from "./entryMenu";
import { Fold } from "./Fold";

const READS = ["ls", "find", "grep", "read"];
/** An open run is in the document whole. */
const LONGEST_RUN = 50;

type Read = Extract<Entry, { kind: "tool_call" }>;

/** Stands for a run, by its first call, which has a fold of its own. */
const runs = new WeakMap<Entry, object>();

function isAPlainRead(entry: Entry): entry is Read {
  if (entry.kind !== "tool_call" || !entry.result || !READS.includes(entry.call.name)) return false;
  const { is_error, images, rules_made, rules_used } = entry.result;
  return !is_error && !images?.length && !rules_made && !rules_used;
}

export function withRunsOfReads(timeline: Entry[]): (Entry | Read[])[] {
  const rows: (Entry | Read[])[] = [];
  let run: Read[] = [];
  const endRun = () => {
    if (run[0]) rows.push(run.length > 1 ? run : run[0]);
    run = [];
  };
  for (const entry of timeline) {
    if (!isAPlainRead(entry) || run.length === LONGEST_RUN) endRun();
    if (isAPlainRead(entry)) run.push(entry);
    else rows.push(entry);
  }
  endRun();
  return rows;
}

export function Reads({ calls }: { calls: Read[] }) {
  const first = calls[0] as Read;
  const run = runs.get(first) ?? {};
  runs.set(first, run);
  const head = (
    <>
      <b>{t("{count} reads and searches", { count: calls.length })}</b>
      <span className="clip grow mono">{visible(calls.map(({ summary }) => summary).join(", "))}</span>
    </>
  );
  return (
    <div className="entry tool_call reads">
      <Fold of={run} icon={BookOpen} head={head}>
        {calls.map((call) => (
          <EntryView key={call.id} entry={call} menu={() => entryMenu(call)} isLive />
        ))}
      </Fold>
    </div>
  );
}
