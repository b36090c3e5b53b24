import { ChevronRight, Redo2, Trash2, Undo2 } from "lucide-react";
import { useRef, useState } from "react";
import type { FileChange } from "../api/types";
import { useView } from "../conversation/store";
import { below, visible } from "../text/format";
import { t } from "../text/translate";
import { Empty, Form, IconButton } from "../ui/controls";
import { Diff, DiffSize } from "../ui/Diff";
import type { DiffLine } from "../ui/diffLines";
import { submitOnControlEnter } from "../ui/keys";
import { MachineBadge } from "../ui/Machine";
import { type Comment, changeComments, useComments } from "./comments";

const isSame = (one: DiffLine, other?: DiffLine) => one.kind === other?.kind && one.number === other.number;

interface Props {
  machine: string;
  file: FileChange;
  startsOpen: boolean;
  undo?: () => void;
  redo?: () => void;
}

export function ChangedFile({ machine, file: { path, status, diff, is_undone }, startsOpen, undo, redo }: Props) {
  const conversation = useView(({ id }) => id);
  const workspaces = useView(({ workspaces }) => workspaces);
  const [isOpen, setOpen] = useState(startsOpen);
  const [commenting, setCommenting] = useState<DiffLine>();
  const comments = (useComments((all) => all[conversation]) ?? []).filter(
    (comment) => comment.machine === machine && comment.path === path,
  );
  const name = visible(
    workspaces.filter((workspace) => workspace.machine === machine).reduce((name, { path }) => below(path, name), path),
  );

  const lineButton = useRef<Element>(null);
  const startCommenting = (line: DiffLine) => {
    lineButton.current = document.activeElement;
    setCommenting(line);
  };
  const stopCommenting = () => {
    (lineButton.current as HTMLElement | null)?.focus();
    setCommenting(undefined);
  };
  const add = (line: DiffLine, text: string) => {
    changeComments(conversation, (all) => [...all, { machine, path, line, text }]);
    stopCommenting();
  };
  const remove = (gone: Comment) => changeComments(conversation, (all) => all.filter((comment) => comment !== gone));
  const beneath = (line: DiffLine) => (
    <>
      {comments
        .filter((comment) => isSame(line, comment.line))
        .map((comment, at) => (
          <div key={at} className="comment row">
            <span className="prose grow">{comment.text}</span>
            <IconButton icon={Trash2} label={t("Delete the comment")} onClick={() => remove(comment)} />
          </div>
        ))}
      {isSame(line, commenting) && (
        <Form className="comment stack" onSubmit={(value) => add(line, value("text"))}>
          <textarea
            name="text"
            rows={2}
            aria-label={t("Comment")}
            required
            autoFocus
            onKeyDown={submitOnControlEnter}
          />
          <footer>
            <button type="button" onClick={stopCommenting}>
              {t("Cancel")}
            </button>
            <button type="submit" className="primary">
              {t("Add the comment")}
            </button>
          </footer>
        </Form>
      )}
    </>
  );
  return (
    <section className="changed-file" aria-label={name}>
      <header>
        <button
          type="button"
          className="fold-head"
          aria-expanded={isOpen}
          title={path}
          onClick={() => setOpen(!isOpen)}
        >
          <ChevronRight className="chevron" /> <span className="clip grow mono">{name}</span>
          {status !== "changed" && <span className="badge">{status === "created" ? t("New") : t("Deleted")}</span>}
          {is_undone && <span className="badge">{t("Undone")}</span>}
          {workspaces.some((workspace) => workspace.machine !== machine) && <MachineBadge machine={machine} />}
          {diff && <DiffSize diff={diff} />}
        </button>
        {undo && !is_undone && <IconButton icon={Undo2} label={t("Undo {name}", { name })} onClick={undo} />}
        {redo && is_undone && <IconButton icon={Redo2} label={t("Redo {name}", { name })} onClick={redo} />}
      </header>
      {isOpen &&
        (diff ? (
          <Diff diff={diff} onComment={startCommenting} beneath={beneath} />
        ) : (
          <Empty>{t("The diff is too large to show.")}</Empty>
        ))}
    </section>
  );
}
