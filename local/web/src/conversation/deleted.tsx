// What happens when the conversation that is shown is deleted, by whichever client.

import { act } from "../api/call";
import { lastUnsent } from "../composer/useUnsent";
import { changeComments, useComments } from "../panels/changes/comments";
import { useDirectory } from "../state/directory";
import { show, useNavigation } from "../state/navigation";
import { t } from "../text/translate";
import { Field } from "../ui/controls";
import { Dialog, isDialogOpen, openDialog } from "../ui/Dialog";
import { useConversation } from "./store";

const deletedHere = new Set<string>();

export async function deleteConversation(conversation: string) {
  deletedHere.add(conversation);
  if ((await act("delete", { conversation })) === undefined) deletedHere.delete(conversation);
}

export function leaveWhenDeleted() {
  useDirectory.subscribe(({ conversations }, before) => {
    const isShown = ({ id }: { id: string }) => id === useNavigation.getState().conversation;
    const deleted = before.conversations.find(isShown)?.id;
    if (!deleted || conversations.some(isShown)) return;
    const text = unsentIn(deleted);
    if (!deletedHere.has(deleted) && (text || !isDialogOpen())) announce(text);
    changeComments(deleted, () => []);
    show(conversations.find(({ task }) => !task)?.id ?? null, "replaceState");
  });
}

function unsentIn(conversation: string) {
  const { view } = useConversation.getState();
  const queued = view?.id === conversation ? view.queue : [];
  const parts = [...queued, ...(useComments.getState()[conversation] ?? []), lastUnsent(conversation)];
  return parts
    .map((part) => part?.text)
    .filter(Boolean)
    .join("\n\n");
}

/** It takes the keyboard, so that the rest of a sentence does not go to the next conversation. */
function announce(text: string) {
  const putCursorAtTheEnd = (area: HTMLTextAreaElement | null) => area?.setSelectionRange(text.length, text.length);
  openDialog((close) => (
    <Dialog title={t("That conversation has been deleted.")} size="medium" onClose={close}>
      <Field label={t("What you had not sent is here to copy.")}>
        <textarea ref={putCursorAtTheEnd} rows={text ? 8 : 2} defaultValue={text} autoFocus data-unsaved={!!text} />
      </Field>
    </Dialog>
  ));
}
