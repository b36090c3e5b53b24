// A line for a command's terminal. It may be a password, so only the field holds it: no draft, and no store.

import { KeyRound, SquareTerminal } from "lucide-react";
import type { Answer, Input } from "../api/types";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { Form } from "../ui/controls";
import { shortcut } from "../ui/keys";
import { MachineBadge } from "../ui/Machine";
import { AgentBadge, CardBody } from "./parts";

interface Props {
  input: Input & { agent?: string | null };
  answer: (answer: Answer) => void;
}

export function InputCard({ input: { agent, machine, command, output, is_secret }, answer }: Props) {
  const title = t("A command waits for input");
  const label = is_secret ? t("Hidden input") : t("Input");
  const lines = output.trimEnd().split("\n");
  const prompt = lines.pop();
  // A password that was refused is asked for again, and the user types on without looking.
  const takesFocus = is_secret && document.activeElement === document.body;
  return (
    <section className="card" aria-label={title}>
      <h2>
        {is_secret ? <KeyRound /> : <SquareTerminal />} <span className="clip">{title}</span>
        {agent && <AgentBadge agent={agent} />}
        <MachineBadge machine={machine} />
      </h2>
      <CardBody>
        <pre>{visible(command)}</pre>
        {lines.length > 0 && <pre className="dim">{visible(lines.join("\n"))}</pre>}
      </CardBody>
      {prompt && <pre className="prompt">{visible(prompt)}</pre>}
      <Form className="row" onSubmit={(value) => answer({ decision: "typed", line: value("line") })}>
        <input
          name="line"
          type={is_secret ? "password" : "text"}
          aria-label={label}
          placeholder={`${label} (${shortcut("Alt+A")})`}
          autoComplete="off"
          autoCapitalize="off"
          autoFocus={takesFocus}
        />
        <button type="submit" className="primary">
          {t("Send the line")}
        </button>
        <button type="button" onClick={() => answer({ decision: "deny", reason: null })}>
          {t("End the command")}
        </button>
      </Form>
      <small>
        {is_secret ? t("Only the command gets this. The model does not see it.") : t("The model sees what you type.")}
      </small>
    </section>
  );
}
