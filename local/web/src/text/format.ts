import { language } from "./translate";

export const dollars = (usd: number) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

export const dollarsIfKnown = (usd: number | null) => (usd === null ? "–" : dollars(usd));

export const compact = (number: number) => new Intl.NumberFormat("en", { notation: "compact" }).format(number);

export const clockTime = (time: string) =>
  new Date(time).toLocaleTimeString(language(), { timeStyle: "short", hourCycle: "h23" });

/** The time for today, and the day for anything earlier. */
export function shortDate(time: string) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clockTime(time) : date.toLocaleDateString(language(), { month: "short", day: "numeric" });
}

export const fileName = (path: string) => path.split(/[/\\]/).findLast(Boolean) ?? path;

export const below = (folder: string, path: string) =>
  path.startsWith(folder) && /[/\\]/.test(path.charAt(folder.length)) ? path.slice(folder.length + 1) : path;

/** The items of a list that was typed with spaces or commas. */
export const itemsOf = (typed: string) => typed.split(/[\s,]+/).filter(Boolean);

/** Spells out the characters that could hide or reorder what the user is asked to approve. */
export const visible = (text: string) =>
  text.replace(
    /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
    (hidden) => `‹U+${hidden.charCodeAt(0).toString(16).toUpperCase()}›`,
  );

export function duration(seconds: number) {
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  return whole < 3600
    ? `${Math.floor(whole / 60)}m ${whole % 60}s`
    : `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}
