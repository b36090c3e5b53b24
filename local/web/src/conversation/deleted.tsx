// What happens when the conversation that is shown is deleted, by whichever client.

import { lastUnsent } from "../composer/useUnsent";
import { useDirectory } from "../state/directory";
import { show, useNavigation } from "../state/navigation";
import { t } from "../text/translate";
import { Field } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";

export function leaveWhenDeleted() {
  useDirectory.subscribe(({ conversations }, before) => {
    const isShown = ({ id }: { id: string }) => id === useNavigation.getState().conversation;
    const deleted = before.conversations.find(isShown);
    if (!deleted || conversations.some(isShown)) return;
    const text = lastUnsent(deleted.id)?.text;
    if (text?.trim()) offerText(text);
    else toast(t("That conversation has been deleted."));
    show(conversations.find(({ task }) => !task)?.id ?? null, "replaceState");
  });
}

/** It takes the keyboard, so that the rest of a sentence does not go to the next conversation. */
function offerText(text: string) {
  const putCursorAtTheEnd = (area: HTMLTextAreaElement | null) => area?.setSelectionRange(text.length, text.length);
  openDialog((close) => (
    <Dialog title={t("That conversation has been deleted.")} size="medium" onClose={close}>
      <Field label={t("You had not sent this. Copy it if you need it.")}>
        <textarea ref={putCursorAtTheEnd} rows={8} defaultValue={text} autoFocus data-unsaved />
      </Field>
    </Dialog>
  ));
}
