// The one question about a project's skills, servers, hooks and allow rules.

import { PackageOpen } from "lucide-react";
import { call } from "../api/call";
import type { Fields } from "../api/commands";
import { useAttempt, useQuery } from "../api/hooks";
import type { Kind, LevelSetUp, SetUp } from "../api/types";
import { visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Problem } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { MachineBadge } from "../ui/Machine";
import { useView } from "./store";

type Question = Fields<"set_up">;

const KINDS: Partial<Record<Kind, Text>> = { skill: "Skill", mcp: "MCP server", hook: "Hook", lsp: "Language server" };

/** Only a new task has it: to open an old conversation needs no machine. */
export function SetUpOffer() {
  const conversation = useView(({ id }) => id);
  const isDraft = useView(({ is_draft }) => is_draft);
  const version = useView(({ workspaces, settings }) => JSON.stringify([workspaces, settings]));
  const { data: setUp, reload } = useQuery("set_up", isDraft ? { conversation } : null, { version });
  if (!setUp) return null;
  const count = setUp.levels.flatMap(({ items }) => items).length;
  return (
    <section className="set-up row" aria-label={t("Set-up")}>
      <PackageOpen />
      <span className="clip grow">{t("Skills, servers, hooks or allow rules not in use: {count}", { count })}</span>
      <button type="button" onClick={() => reviewSetUp({ conversation }, setUp).then(reload)}>
        {t("See them")}
      </button>
    </section>
  );
}

export const reviewSetUp = (question: Question, setUp: SetUp) =>
  openDialog((close) => <SetUpDialog question={question} setUp={setUp} close={close} />);

function SetUpDialog({ question, setUp, close }: { question: Question; setUp: SetUp; close: () => void }) {
  const { attempt, isBusy, error } = useAttempt();
  const settling = useSettling(null);
  const answer = (accepts: boolean) =>
    attempt(async () => {
      await call("answer_set_up", { ...question, digest: setUp.digest, accepts });
      close();
    });
  return (
    <Dialog title={t("Use this set-up?")} size="medium" onClose={close}>
      <form className="stack">
        {setUp.levels.map((level, at) => (
          <Level key={at} level={level} />
        ))}
        <small>
          {t("Servers and hooks run with your rights on their machine. New conversations keep your answer.")}
        </small>
        <Problem error={error} />
        <footer>
          <button type="button" disabled={isBusy} onClick={() => answer(false)}>
            {t("Don't use")}
          </button>
          <button type="button" className="primary" disabled={isBusy} {...settling} onClick={() => answer(true)}>
            {t("Use them")}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Level({ level: { machine, path, items, left_out } }: { level: LevelSetUp }) {
  return (
    <section className="stack" aria-label={`${machine} ${path}`}>
      <h3>
        <span className="clip mono">{path}</span>
        <MachineBadge machine={machine} />
      </h3>
      <ul className="rows">
        {items.map(({ kind, name, runs }, at) => (
          <li key={at}>
            <span className="badge">{t((kind && KINDS[kind]) ?? "Allow")}</span>
            <span className="mono verbatim">{visible(name)}</span>
            {runs && <span className="notes mono verbatim">{visible(runs)}</span>}
          </li>
        ))}
      </ul>
      {left_out > 0 && (
        <small>{t("Left out: {count}. The settings say why, under Set-up.", { count: left_out })}</small>
      )}
    </section>
  );
}
