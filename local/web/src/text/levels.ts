import type { Level } from "../api/types";
import { type Text, t } from "./translate";

export const LEVELS: Record<Level, Text> = {
  manual: "Manual",
  "accept-edits": "Accept edits",
  sandboxed: "Sandboxed",
  full: "Full access",
};

export const levelChoices = () => Object.entries(LEVELS).map(([level, label]): [string, string] => [level, t(label)]);
