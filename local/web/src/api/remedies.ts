// What the page offers to do about a failure.

import { openProviders } from "../providers/Providers";
import { openSettings } from "../settings/ConversationSettings";
import { show } from "../state/navigation";
import { t } from "../text/translate";
import type { Offer } from "../ui/Toasts";
import type { Problem } from "./types";

export function remedyFor(problem?: Problem): Offer | undefined {
  const providers = { label: t("Models and providers"), run: openProviders };
  switch (problem?.code) {
    case "no_model":
    case "no_key":
    case "no_key_in_keyring":
    case "no_address":
    case "unlisted_model":
      return providers;
    case "model_failed":
      return problem.fault === "bad_key" ? providers : undefined;
    case "broken_entries": {
      const page = problem.entries[0]?.setting[0].split(".")[0];
      const run = () => {
        show(problem.conversation);
        openSettings(problem.conversation, page);
      };
      return { label: t("Conversation settings"), run };
    }
    case "draft_holds_work":
      return { label: t("Show the draft"), run: () => show(problem.conversation) };
  }
}
