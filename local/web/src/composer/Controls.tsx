// The settings that are changed most: the model, its effort, the security level and Plan.

import { ChevronDown, ClipboardList, Gauge, type LucideIcon, Shield } from "lucide-react";
import { useQuery } from "../api/hooks";
import type { Effort } from "../api/types";
import { change, useView } from "../conversation/store";
import { openProviders } from "../providers/Providers";
import { readyModels, useModel } from "../providers/store";
import { visible } from "../text/format";
import { LEVELS } from "../text/levels";
import { type Text, t } from "../text/translate";
import { type Item, Menu } from "../ui/Menu";

const EFFORTS: Record<Effort | "default", Text> = {
  default: "Default effort",
  none: "None",
  minimal: "Minimal",
  low: "Low",
  medium: "Medium",
  high: "High",
  xhigh: "Extra high",
  max: "Max",
};

export function Controls() {
  const { model, effort, security, plan } = useView(({ settings }) => settings);
  const { name, isMissing } = useModel(model);
  const conversation = useView(({ id }) => id);
  const set = (key: string, value: string) => change(conversation, { set: [[key, value]] });
  const isBusy = useView((view) => view.is_busy);
  // A turn may have connected a machine, and only then is its sandbox known.
  const { data: sandboxes = [] } = useQuery("sandboxes", { conversation }, { version: isBusy });
  // A turn may also have learned which efforts the model has.
  const { data: properties } = useQuery("model", name ? { model: name } : null, { version: isBusy });
  const has = (one: string) => one === "default" || (properties?.efforts?.some((own) => own === one) ?? true);
  const efforts = Object.fromEntries(Object.entries(EFFORTS).filter(([one]) => has(one)));
  const notes = sandboxes.map(({ machine, summary }) => ({
    note: visible(t("Sandbox on {machine}: {summary}", { machine, summary })),
  }));
  const choices = (key: string, labels: Record<string, Text>, current: string) => () =>
    Object.entries(labels).map(([value, label]) => ({
      label: t(label),
      isChecked: value === current,
      run: () => set(key, value),
    }));
  return (
    <div className="chips grow">
      {isMissing ? (
        <button type="button" className="quiet accent" onClick={openProviders}>
          {t("Set up a model")}
        </button>
      ) : (
        <Choice label="Model" value={name} items={() => models(name, (model) => set("model", model))} />
      )}
      <Choice
        icon={Gauge}
        label="Reasoning effort"
        value={t(EFFORTS[effort ?? "default"])}
        items={choices("effort", efforts, effort ?? "default")}
      />
      <Choice
        icon={Shield}
        label="Security level"
        value={t(LEVELS[security])}
        items={() => [...choices("security", LEVELS, security)(), notes.length > 0 && "separator", ...notes]}
        isRisky={security === "full"}
      />
      <button type="button" className="quiet" aria-pressed={plan} onClick={() => set("plan", plan ? "off" : "on")}>
        <ClipboardList /> {t("Plan")}
      </button>
    </div>
  );
}

function models(current: string, choose: (model: string) => void): Item[] {
  return [
    ...readyModels().map((name) => ({ label: name, isChecked: name === current, run: () => choose(name) })),
    "separator",
    { label: t("Models and providers"), run: openProviders },
  ];
}

interface Props {
  icon?: LucideIcon;
  label: Text;
  value: string;
  items: () => Item[];
  isRisky?: boolean;
}

function Choice({ icon: Icon, label, value, items, isRisky }: Props) {
  return (
    <Menu items={items}>
      <button
        type="button"
        className={isRisky ? "quiet orange" : "quiet"}
        title={t(label)}
        aria-label={`${t(label)}: ${value}`}
      >
        {Icon && <Icon />} <span className="clip">{value}</span> {!Icon && <ChevronDown />}
      </button>
    </Menu>
  );
}
