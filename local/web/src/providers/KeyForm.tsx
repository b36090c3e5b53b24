import { useState } from "react";
import { call } from "../api/call";
import { useAttempt } from "../api/hooks";
import { type Text, t } from "../text/translate";
import { Field, Form, Options, Problem } from "../ui/controls";

interface Way {
  label: Text;
  field: Text;
  save: (name: string, value: string) => Promise<unknown>;
}

const WAYS = {
  keyring: {
    label: "In the system's keyring",
    field: "API key",
    save: (name, key) => call("store_key", { name, key }),
  },
  memory: {
    label: "In memory, until the controller exits",
    field: "API key",
    save: (name, key) => call("hold_key", { name, key }),
  },
  variable: {
    label: "In an environment variable",
    field: "The variable's name",
    save: (name, api_key_env) => call("set_provider", { name, settings: { api_key_env, models: {} } }),
  },
  command: {
    label: "Behind a command",
    field: "A command that prints the key",
    save: (name, api_key_command) => call("set_provider", { name, settings: { api_key_command, models: {} } }),
  },
} satisfies Record<string, Way>;

interface Props {
  /** A provider's or a search service's. */
  name: string;
  title: string;
  status: string;
  /** Nothing works without it. */
  isUrgent?: boolean;
  onSaved: () => unknown;
}

export function KeyForm({ name, title, status, isUrgent, onSaved }: Props) {
  const [way, setWay] = useState<keyof typeof WAYS>("keyring");
  const [value, setValue] = useState("");
  const { attempt, isBusy, error } = useAttempt();
  const isSecret = WAYS[way].field === "API key";
  const save = async () => {
    await WAYS[way].save(name, value.trim());
    setValue("");
    await onSaved();
  };
  const choose = (next: keyof typeof WAYS) => {
    // A key must not be shown, or saved as a variable's name.
    if (WAYS[next].field !== WAYS[way].field) setValue("");
    setWay(next);
  };
  return (
    <Form aria-label={title} data-unsaved={!!value} onSubmit={() => attempt(save)}>
      <h3>
        {title} <small>{status}</small>
      </h3>
      <div className="columns">
        <Field label={t("Keep the key")}>
          <select value={way} onChange={(event) => choose(event.target.value as keyof typeof WAYS)}>
            <Options of={Object.entries(WAYS).map(([name, { label }]) => [name, t(label)])} />
          </select>
        </Field>
        <Field label={t(WAYS[way].field)}>
          <input
            type={isSecret ? "password" : "text"}
            value={value}
            onChange={(event) => setValue(event.target.value)}
            required
          />
        </Field>
        <button type="submit" className={isUrgent ? "primary" : undefined} disabled={isBusy}>
          {t("Save the key")}
        </button>
      </div>
      <Problem error={error} />
    </Form>
  );
}
