import { act, call } from "../api/call";
import type { Listed } from "../api/types";
import { useDirectory } from "../state/directory";
import { show } from "../state/navigation";
import { t } from "../text/translate";
import { askForName, confirm } from "../ui/Dialog";
import type { Item } from "../ui/Menu";
import { deleteConversation } from "./deleted";

export async function fork(conversation: string, entry?: number) {
  const copy = await act("fork", { conversation, entry });
  if (copy) show(copy.id);
}

export function conversationMenu({
  id: conversation,
  title,
  is_draft,
}: Pick<Listed, "id" | "title" | "is_draft">): Item[] {
  const remove = async () => {
    const question = t("Delete {name}?", { name: title || t("Draft") });
    const isBusy = useDirectory
      .getState()
      .conversations.some(({ id, activity }) => id === conversation && activity !== "idle");
    const warning = `${isBusy ? t("Its turn is stopped first.") : ""} ${t("Its messages are deleted for good. Files stay as they are.")}`;
    if (!(await confirm(question, warning.trim(), t("Delete")))) return;
    if (isBusy) await act("stop", { conversation });
    await deleteConversation(conversation);
  };
  return [
    !is_draft && {
      label: t("Rename"),
      run: () => askForName(t("Rename"), title, (title) => call("rename", { conversation, title })),
    },
    !is_draft && { label: t("Fork"), run: () => fork(conversation) },
    { label: t("Delete"), isDangerous: true, run: remove },
  ];
}
