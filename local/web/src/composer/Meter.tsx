// How full the context is, and what the conversation has cost.

import { act } from "../api/call";
import { currentView, useView } from "../conversation/store";
import { useModel } from "../providers/store";
import { clockTime, compact, dollars } from "../text/format";
import { t } from "../text/translate";
import { type Item, Menu } from "../ui/Menu";

export function Meter() {
  const context = useView(({ context }) => context);
  const usd = useView(({ usd }) => usd);
  const { properties } = useModel(useView(({ settings }) => settings.model));
  const size = context.window ?? properties?.context_window;
  return (
    <Menu items={details}>
      <button type="button" className="quiet meter" title={t("Context and cost")}>
        {!!size && <progress value={context.tokens} max={size} aria-hidden />}
        {t("{count} tokens", {
          count: size ? `${compact(context.tokens)} / ${compact(size)}` : compact(context.tokens),
        })}
        {usd !== null && ` · ${dollars(usd)}`}
      </button>
    </Menu>
  );
}

function details(): Item[] {
  const { id: conversation, usage, cache, turns, running } = currentView();
  const fact = (label: string, value: string) => ({ label: `${label}: ${value}`, isDisabled: true });
  return [
    fact(t("Input"), compact(usage.input)),
    fact(t("Cache read"), compact(usage.cache_read)),
    fact(t("Cache write"), compact(usage.cache_write)),
    fact(t("Output"), compact(usage.output)),
    !!cache && fact(t("The cache is warm until"), clockTime(cache.warm_until)),
    "separator",
    {
      label: t("Hand off to a fresh context"),
      isDisabled: running || turns === 0,
      run: () => act("send", { conversation, hand_off: true, detach: true }),
    },
  ];
}
