import { create } from "zustand";
import { call, messageOf } from "../api/call";
import type { ProviderSummary } from "../api/types";

export const useProviders = create<{ providers?: ProviderSummary[]; error?: string | null }>(() => ({}));

/** `config.toml` can be edited at any time, so this is also done when the window gets the focus. */
export async function loadProviders() {
  await call("providers", {}).then(
    (providers) => useProviders.setState({ providers, error: null }),
    (error) => useProviders.setState({ error: messageOf(error) }),
  );
}

/** A conversation that names no model uses the default one. */
export function useModel(chosen: string) {
  const providers = useProviders(({ providers }) => providers);
  const usual = providers?.find(({ default_model }) => default_model);
  const name = chosen || (usual ? `${usual.name}/${usual.default_model}` : "");
  const provider = providers?.find((provider) => name.startsWith(`${provider.name}/`));
  const properties = provider?.properties[name.slice(provider.name.length + 1)]?.in_effect;
  return { name, properties, isMissing: !!providers && !name };
}

export const readyModels = (providers = useProviders.getState().providers ?? []) =>
  providers.filter(({ ready }) => ready).flatMap(({ name, models }) => models.map((id) => `${name}/${id}`));
