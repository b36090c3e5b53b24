// The window for `[web]` in config.toml, which holds for every conversation.

import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { WebConfig } from "../api/types";
import { itemsOf } from "../text/format";
import { t } from "../text/translate";
import { Field, Form, Problem } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { KeyForm } from "./KeyForm";

const WITH_A_KEY = { tavily: "Tavily", exa: "Exa" };

export const openWebServices = () => openDialog((close) => <WebServices close={close} />);

function WebServices({ close }: { close: () => void }) {
  const { data, error, reload } = useQuery("web_settings", {});
  return (
    <Dialog title={t("Services and limits")} size="medium" onClose={close}>
      <Problem error={error} retry={reload} />
      {data && <Limits config={data.config} onSaved={reload} />}
      {data &&
        Object.entries(WITH_A_KEY).map(([name, title]) => (
          <KeyForm
            key={name}
            name={name}
            title={title}
            status={t(data.lacks[name] ? "No key" : "Ready")}
            onSaved={reload}
          />
        ))}
    </Dialog>
  );
}

function Limits({ config, onSaved }: { config: WebConfig; onSaved: () => void }) {
  const { attempt, isBusy, error } = useAttempt();
  const save = async (value: (name: string) => string) => {
    const settings: WebConfig = {
      ...config,
      allowed_domains: itemsOf(value("allowed_domains")),
      blocked_domains: itemsOf(value("blocked_domains")),
      results: Number(value("results")),
      max_tokens: Number(value("max_tokens")),
      searxng: { ...config.searxng, base_url: value("searxng").trim() || null },
    };
    await call("set_web_settings", { settings });
    toast(t("Saved, for every conversation."));
    onSaved();
  };
  return (
    <Form onSubmit={(value) => attempt(() => save(value))}>
      <div className="columns">
        <Field label={t("Only these domains")}>
          <input name="allowed_domains" defaultValue={config.allowed_domains.join(" ")} placeholder={t("Any")} />
        </Field>
        <Field label={t("Never these domains")}>
          <input name="blocked_domains" defaultValue={config.blocked_domains.join(" ")} />
        </Field>
      </div>
      <div className="columns">
        <Field label={t("Results of a search")}>
          <input name="results" type="number" defaultValue={config.results} required />
        </Field>
        <Field label={t("Tokens of a call")}>
          <input name="max_tokens" type="number" defaultValue={config.max_tokens} required />
        </Field>
        <Field label={t("SearXNG's address")}>
          <input
            name="searxng"
            type="url"
            defaultValue={config.searxng.base_url ?? ""}
            placeholder="http://127.0.0.1:8888"
          />
        </Field>
      </div>
      <Problem error={error} />
      <footer>
        <small className="grow">{t("The provider's own tools go by none of these.")}</small>
        <button type="submit" className="primary" disabled={isBusy}>
          {t("Save")}
        </button>
      </footer>
    </Form>
  );
}
