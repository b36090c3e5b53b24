// Above a subagent's transcript.

import { Bot } from "lucide-react";
import type { Parent } from "../api/types";
import { show } from "../state/navigation";
import { visible } from "../text/format";
import { t } from "../text/translate";

export function ParentBar({ parent: { conversation, name, role } }: { parent: Parent }) {
  return (
    <div className="origin row">
      <Bot />
      <span className="clip grow">
        <b>{t("Subagent")}</b> · {visible(role ? `${name} · ${role}` : name)}
      </span>
      <button type="button" onClick={() => show(conversation)}>
        {t("Back to the conversation")}
      </button>
    </div>
  );
}
