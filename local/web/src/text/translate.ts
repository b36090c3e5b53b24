import { usePreferences } from "../state/preferences";
import { conversations } from "./chinese/conversations";
import { settings } from "./chinese/settings";
import { work } from "./chinese/work";

const chinese = { ...conversations, ...settings, ...work };

/** The English text is the key, so one that has no translation doesn't compile. */
export type Text = keyof typeof chinese;

export const language = () => usePreferences.getState().language;

export function t(text: Text, values: Record<string, string | number> = {}): string {
  const wording = language() === "zh-CN" ? chinese[text] : text;
  return wording.replace(/\{(\w+)\}/g, (place, name) => String(values[name] ?? place));
}
