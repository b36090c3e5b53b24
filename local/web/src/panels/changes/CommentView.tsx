import { Trash2 } from "lucide-react";
import { useView } from "../../conversation/store";
import { t } from "../../text/translate";
import { Form, IconButton } from "../../ui/controls";
import { submitOnControlEnter } from "../../ui/keys";
import { type Comment, replaceComment } from "./comments";

export function CommentView({ comment, onDone }: { comment: Comment; onDone?: () => void }) {
  const conversation = useView(({ id }) => id);
  const finish = (finished?: Comment) => {
    onDone?.();
    replaceComment(conversation, comment, finished);
  };
  if (!comment.isBeingTyped) {
    return (
      <div className="comment row">
        <span className="prose grow">{comment.text}</span>
        <IconButton
          icon={Trash2}
          label={t("Delete the comment")}
          onClick={() => replaceComment(conversation, comment)}
        />
      </div>
    );
  }
  return (
    <Form className="comment stack" onSubmit={() => finish({ ...comment, isBeingTyped: false })}>
      <textarea
        ref={goOnTyping}
        rows={2}
        aria-label={t("Comment")}
        required
        value={comment.text}
        onChange={({ target }) => replaceComment(conversation, comment, { ...comment, text: target.value })}
        onKeyDown={submitOnControlEnter}
      />
      <footer>
        <button type="button" onClick={() => finish()}>
          {t("Cancel")}
        </button>
        <button type="submit" className="primary">
          {t("Add the comment")}
        </button>
      </footer>
    </Form>
  );
}

/** A comment moves with its line, and is then a new field. It takes the focus unless the user is typing elsewhere. */
function goOnTyping(field: HTMLTextAreaElement | null) {
  if (!field || document.activeElement?.matches("input, textarea, [contenteditable]")) return;
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}
