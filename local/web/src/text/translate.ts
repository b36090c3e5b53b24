import { usePreferences } from "../state/preferences";
import { conversations } from "./chinese/conversations";
import { files } from "./chinese/files";
import { problems } from "./chinese/problems";
import { settings } from "./chinese/settings";
import { work } from "./chinese/work";

const chinese = { ...conversations, ...files, ...problems, ...settings, ...work };

/** The English text is the key, so one that has no translation doesn't compile. */
export type Text = keyof typeof chinese;

export const language = () => usePreferences.getState().language;

export function t(text: Text, values: Record<string, unknown> = {}): string {
  const wording = language() === "zh-CN" ? chinese[text] : text;
  return wording.replace(/\{(\w+)\}/g, (place, name) => String(values[name] ?? place));
}

/** For the engine's own English, of which the commonest phrases have a translation. */
export const translatedIfKnown = (text: string) => (Object.hasOwn(chinese, text) ? t(text as Text) : text);
