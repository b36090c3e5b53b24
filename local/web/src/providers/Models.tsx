import { SlidersHorizontal, Trash2 } from "lucide-react";
import { useState } from "react";
import { call } from "../api/call";
import { useAttempt } from "../api/hooks";
import type { ProviderSummary } from "../api/types";
import { compact } from "../text/format";
import { t } from "../text/translate";
import { Form, IconButton, Problem } from "../ui/controls";
import { editModel, NO_SETTINGS } from "./ModelProperties";
import { testModel } from "./ModelTest";
import { loadProviders } from "./store";

const MAX_OFFERS_SHOWN = 40;

export function Models({ provider }: { provider: ProviderSummary }) {
  const [offered, setOffered] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const { attempt, isBusy, error } = useAttempt();
  const change = (work: () => Promise<unknown>) => attempt(() => work().then(loadProviders));
  const add = (model: string) => {
    const settings = provider.properties[model]?.configured ?? NO_SETTINGS;
    change(() => call("set_model", { provider: provider.name, model, settings }).then(() => setTyped("")));
  };
  const offers = offered.filter(
    (id) => !provider.models.includes(id) && id.toLowerCase().includes(typed.toLowerCase()),
  );
  return (
    <section className="stack">
      <h3>{t("Models")}</h3>
      <ul className="rows">
        {provider.models.map((id) => {
          const properties = provider.properties[id];
          const { context_window, price } = properties?.in_effect ?? {};
          return (
            <li key={id}>
              <span className="clip grow mono">{id}</span>
              <small>
                {[context_window && compact(context_window), price && `$${price.input} / $${price.output}`]
                  .filter(Boolean)
                  .join(" · ")}
              </small>
              {provider.default_model === id ? (
                <span className="badge accent">{t("Default")}</span>
              ) : (
                <button
                  type="button"
                  className="quiet"
                  onClick={() => change(() => call("set_default_model", { model: `${provider.name}/${id}` }))}
                >
                  {t("Make default")}
                </button>
              )}
              <button
                type="button"
                className="quiet"
                aria-label={t("Test {name}", { name: id })}
                onClick={() => testModel(`${provider.name}/${id}`)}
              >
                {t("Test")}
              </button>
              <IconButton
                icon={SlidersHorizontal}
                label={t("Properties of {name}", { name: id })}
                onClick={() => properties && editModel(provider.name, properties)}
              />
              <IconButton
                icon={Trash2}
                label={t("Remove {name}", { name: id })}
                disabled={!properties?.configured}
                onClick={() => change(() => call("set_model", { provider: provider.name, model: id, settings: null }))}
              />
            </li>
          );
        })}
      </ul>
      <Form className="row" onSubmit={() => add(typed.trim())}>
        <input
          aria-label={t("A model's id")}
          placeholder={t("A model's id")}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          required
        />
        <button type="submit">{t("Add")}</button>
        <button
          type="button"
          disabled={isBusy}
          onClick={() => attempt(() => call("offered_models", { provider: provider.name }).then(setOffered))}
        >
          {t("List the provider's models")}
        </button>
      </Form>
      <div className="chips">
        {offers.slice(0, MAX_OFFERS_SHOWN).map((id) => (
          <button
            key={id}
            type="button"
            className="chip"
            aria-label={t("Add {name}", { name: id })}
            onClick={() => add(id)}
          >
            + {id}
          </button>
        ))}
        {offers.length > MAX_OFFERS_SHOWN && <small>{t("Type to narrow the list.")}</small>}
      </div>
      <Problem error={error} />
    </section>
  );
}
