// What is allowed or denied in a conversation, whatever its level.

import { Trash2 } from "lucide-react";
import { useState } from "react";
import { act, call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { StoredRule } from "../api/types";
import { useView } from "../conversation/store";
import { visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Empty, Field, Form, IconButton, Options, Pending, Problem } from "../ui/controls";
import { OtherRows } from "./OtherRows";

export function RulesPage({ conversation }: { conversation: string }) {
  // A card that closes may have made one.
  const version = useView(({ cards }) => cards.length);
  const { data, error, reload } = useQuery("rules_in_force", { conversation }, { version });
  const settling = useSettling(data?.stored.map(({ id }) => id).join());
  if (!data) return <Pending error={error} retry={reload} />;
  const section = (title: Text, rules: StoredRule[]) => (
    <section aria-label={t(title)}>
      <h3>{t(title)}</h3>
      {rules.length === 0 && <Empty>{t("None")}</Empty>}
      <ul className="rows" {...settling}>
        {rules.map((rule) => (
          <StoredRow key={rule.id} rule={rule} revoke={() => act("revoke", { rule: rule.id }).then(reload)} />
        ))}
      </ul>
    </section>
  );
  return (
    <>
      <NewRule conversation={conversation} onAdded={reload} />
      {section(
        "In this conversation",
        data.stored.filter((rule) => rule.conversation),
      )}
      {section(
        "In this project",
        data.stored.filter((rule) => rule.project),
      )}
      {data.from_files.length > 0 && (
        <section aria-label={t("From files")}>
          <h3>{t("From files")}</h3>
          <OtherRows others={data.from_files} />
        </section>
      )}
      {data.allow.length + data.deny.length > 0 && (
        <section aria-label={t("Everywhere, from config.toml")}>
          <h3>{t("Everywhere, from config.toml")}</h3>
          <ul className="rows">
            {[...data.deny, ...data.allow].map((rule, at) => (
              <li key={at}>
                <Rule text={rule} denies={at < data.deny.length} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

function Rule({ text, denies }: { text: string; denies: boolean }) {
  return (
    <>
      <span className={denies ? "badge bad" : "badge good"}>{denies ? t("Deny") : t("Allow")}</span>
      <span className="mono verbatim grow">{visible(text)}</span>
    </>
  );
}

function StoredRow({ rule: { rule, denies, machine, workspace }, revoke }: { rule: StoredRule; revoke: () => void }) {
  const label = useView(({ workspaces }) => workspaces.find(({ key }) => key === machine)?.machine) ?? machine;
  return (
    <li>
      <Rule text={rule} denies={denies} />
      <small className="clip" title={workspace ?? undefined}>
        {label ?? t("Every machine")}
      </small>
      <IconButton icon={Trash2} label={t("Revoke {name}", { name: rule })} onClick={revoke} />
    </li>
  );
}

function NewRule({ conversation, onAdded }: { conversation: string; onAdded: () => void }) {
  const [rule, setRule] = useState("");
  const { attempt, isBusy, error } = useAttempt();
  const add = async (value: (name: string) => string) => {
    await call("add_rule", {
      conversation,
      rule,
      denies: value("effect") === "deny",
      in_project: value("scope") === "project",
    });
    setRule("");
    onAdded();
  };
  return (
    <Form data-throwaway data-unsaved={!!rule.trim()} onSubmit={(value) => attempt(() => add(value))}>
      <div className="columns">
        <Field label={t("Effect")}>
          <select name="effect">
            <Options
              of={[
                ["allow", t("Allow")],
                ["deny", t("Deny")],
              ]}
            />
          </select>
        </Field>
        <Field label={t("Rule")}>
          <input
            className="mono"
            placeholder="bash:cargo test"
            value={rule}
            onChange={({ target }) => setRule(target.value)}
            required
          />
        </Field>
        <Field label={t("Where")}>
          <select name="scope">
            <Options
              of={[
                ["conversation", t("In this conversation")],
                ["project", t("In this project")],
              ]}
            />
          </select>
        </Field>
        <button type="submit" disabled={isBusy}>
          {t("Add")}
        </button>
      </div>
      <small>
        {t("A tool (edit), the start of a command (bash:cargo test), a path (read:.env) or a site (net:example.com).")}
      </small>
      <Problem error={error} />
    </Form>
  );
}
