// The window for providers, their keys and their models.

import { Plus } from "lucide-react";
import { useEffect, useState } from "react";
import { call } from "../api/call";
import { useAttempt } from "../api/hooks";
import type { Protocol, ProviderSummary } from "../api/types";
import { t } from "../text/translate";
import { Field, Form, Options, Problem } from "../ui/controls";
import { confirm, Dialog, openDialog } from "../ui/Dialog";
import { Pages } from "../ui/Pages";
import { KeyForm } from "./KeyForm";
import { Models } from "./Models";
import { loadProviders, useProviders } from "./store";
import { Vendors } from "./Vendors";

/** No provider's name has a slash. */
const NEW = "/new";

const PROTOCOLS: Record<Protocol, string> = {
  "openai-chat": "OpenAI Chat Completions",
  "openai-responses": "OpenAI Responses",
  anthropic: "Anthropic Messages",
};

export const openProviders = () => openDialog((close) => <Providers close={close} />);

function Providers({ close }: { close: () => void }) {
  const { providers = [], error } = useProviders();
  const [selected, select] = useState("");
  useEffect(() => void loadProviders(), []);
  const names = [selected, ...providers.filter(({ default_model }) => default_model).map(({ name }) => name)];
  const pages = [
    ...providers.map((provider) => ({
      id: provider.name,
      label: (
        <>
          <span className="clip grow">{provider.name}</span> {!provider.ready && <small>{t("No key")}</small>}
        </>
      ),
      content: <Provider provider={provider} />,
    })),
    {
      id: NEW,
      label: (
        <>
          <Plus /> {t("Add a provider")}
        </>
      ),
      content: (
        <>
          <Vendors onAdded={select} />
          <Address onSaved={select} />
        </>
      ),
    },
  ];
  const shown = names.find((name) => pages.some(({ id }) => id === name)) ?? providers[0]?.name ?? NEW;
  return (
    <Dialog title={t("Models and providers")} size="large" onClose={close}>
      <Problem error={error} retry={loadProviders} />
      <Pages pages={pages} selected={shown} onSelect={select} />
    </Dialog>
  );
}

function Provider({ provider }: { provider: ProviderSummary }) {
  const { name, key: source, ready } = provider;
  const status = source === "none" ? t("None is sent") : t(ready ? "From {source}" : "{source} is not set", { source });
  return (
    <>
      <KeyForm name={name} title={t("Key")} status={status} isUrgent={!ready} onSaved={loadProviders} />
      <Models provider={provider} />
      <Address provider={provider} />
    </>
  );
}

function Address({ provider, onSaved }: { provider?: ProviderSummary; onSaved?: (name: string) => void }) {
  const { attempt, isBusy, error } = useAttempt();
  const save = async (value: (name: string) => string) => {
    const name = provider?.name ?? value("name").trim();
    const settings = { protocol: value("protocol") as Protocol, base_url: value("base_url").trim(), models: {} };
    await call("set_provider", { name, settings, is_new: !provider });
    await loadProviders();
    onSaved?.(name);
  };
  const remove = async (name: string) => {
    const question = t("Its entry in config.toml and its key in the keyring are deleted.");
    if (!(await confirm(t("Remove {name}?", { name }), question, t("Remove")))) return;
    await call("remove_provider", { name }).finally(loadProviders);
  };
  return (
    <Form onSubmit={(value) => attempt(() => save(value))}>
      <h3>{provider ? t("Address") : t("Any other provider")}</h3>
      {!provider && (
        <Field label={t("Name")}>
          <input name="name" placeholder="lab" required />
        </Field>
      )}
      <div className="columns">
        <Field label={t("Protocol")}>
          <select name="protocol" defaultValue={provider?.protocol}>
            <Options of={Object.entries(PROTOCOLS)} />
          </select>
        </Field>
        <Field label={t("Base URL")}>
          <input
            name="base_url"
            type="url"
            placeholder="http://127.0.0.1:8080/v1"
            defaultValue={provider?.base_url}
            required
          />
        </Field>
      </div>
      <Problem error={error} />
      <footer>
        {provider && !provider.is_built_in && (
          <button type="button" onClick={() => attempt(() => remove(provider.name))}>
            {t("Remove the provider")}
          </button>
        )}
        <button type="submit" className={provider ? undefined : "primary"} disabled={isBusy}>
          {provider ? t("Save the address") : t("Add")}
        </button>
      </footer>
    </Form>
  );
}
