// An empty field leaves a property to what Mework knows of the model, which the placeholder shows.

import { call } from "../api/call";
import type { ModelConfig, ModelProperties, Price } from "../api/types";
import { type Text, t } from "../text/translate";
import { Field } from "../ui/controls";
import { FormDialog, openDialog } from "../ui/Dialog";
import { loadProviders } from "./store";

export const NO_SETTINGS: ModelConfig = {
  context_window: null,
  max_output: null,
  cache_minutes: null,
  cache_markers: null,
  mid_conversation_tools: null,
  reasoning: null,
  vision: null,
  price: null,
};

const NUMBERS = [
  ["context_window", "Context window (tokens)"],
  ["max_output", "Longest reply (tokens)"],
  ["cache_minutes", "Cache lifetime (minutes)"],
] as const;

const SWITCHES = [
  ["mid_conversation_tools", "Mid-conversation tools"],
  ["reasoning", "Reasoning"],
  ["vision", "Images"],
] as const;

const PRICES: [keyof Price, Text][] = [
  ["input", "Input"],
  ["output", "Output"],
  ["cache_read", "Cache read"],
  ["cache_write", "Cache write"],
];

export function editModel(provider: string, { configured, in_effect }: ModelProperties) {
  const save = async (value: (name: string) => string) => {
    const number = (name: string) => (value(name) === "" ? null : Number(value(name)));
    const settings = { ...(configured ?? NO_SETTINGS) };
    for (const [name] of NUMBERS) settings[name] = number(name);
    for (const [name] of SWITCHES) settings[name] = value(name) === "" ? null : value(name) === "true";
    const priced = (name: keyof Price) => number(name) ?? (configured?.price ? null : in_effect.price?.[name]) ?? null;
    const input = priced("input");
    const output = priced("output");
    if (PRICES.every(([name]) => number(name) === null)) settings.price = null;
    else if (input === null || output === null)
      throw new Error(t("Give both the input and the output price, or no price at all."));
    else settings.price = { input, output, cache_read: priced("cache_read"), cache_write: priced("cache_write") };
    await call("set_model", { provider, model: in_effect.id, settings });
    await loadProviders();
  };
  return openDialog((close) => (
    <FormDialog title={`${provider}/${in_effect.id}`} size="medium" action={t("Save")} onClose={close} onSubmit={save}>
      <div className="columns">
        {NUMBERS.map(([name, label]) => (
          <Field key={name} label={t(label)}>
            <input
              name={name}
              type="number"
              min={0}
              defaultValue={configured?.[name] ?? ""}
              placeholder={in_effect[name]?.toString()}
            />
          </Field>
        ))}
      </div>
      <div className="columns">
        {SWITCHES.map(([name, label]) => (
          <Field key={name} label={t(label)}>
            <select name={name} defaultValue={String(configured?.[name] ?? "")}>
              <option value="">
                {t("Default")}
                {(configured?.[name] ?? null) === null && ` (${in_effect[name] ? t("On") : t("Off")})`}
              </option>
              <option value="true">{t("On")}</option>
              <option value="false">{t("Off")}</option>
            </select>
          </Field>
        ))}
      </div>
      <h3>{t("Prices, in US dollars per million tokens")}</h3>
      <div className="columns">
        {PRICES.map(([name, label]) => (
          <Field key={name} label={t(label)}>
            <input
              name={name}
              type="number"
              min={0}
              step="any"
              defaultValue={configured?.price?.[name] ?? ""}
              placeholder={in_effect.price?.[name]?.toString()}
            />
          </Field>
        ))}
      </div>
    </FormDialog>
  ));
}
