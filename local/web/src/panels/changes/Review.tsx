// Changed files, with the user's comments on their lines.

import { type ReactNode, useMemo, useRef } from "react";
import type { FileChange } from "../../api/types";
import { OtherMachine } from "../../conversation/OtherMachine";
import { useView } from "../../conversation/store";
import { below, visible } from "../../text/format";
import { t } from "../../text/translate";
import { useSettling } from "../../ui/clicks";
import type { DiffLine } from "../../ui/diffLines";
import { ChangedFile } from "./ChangedFile";
import { CommentView } from "./CommentView";
import { type Comment, changeComments, codeLinesOf, lineOf, neighboursOf, sendComments, useComments } from "./comments";

export interface Reviewed {
  machine: string;
  file: FileChange;
}

interface Props {
  /** Absent until they have come. */
  files?: Reviewed[];
  actions: (file: Reviewed, name: string) => ReactNode;
  onComment: () => void;
  /** Shown above and below the files. */
  above: ReactNode;
  under: ReactNode;
}

const NO_COMMENTS: Comment[] = [];

export function Review({ files, actions, onComment, above, under }: Props) {
  const conversation = useView(({ id }) => id);
  const workspaces = useView(({ workspaces }) => workspaces);
  const comments = useComments((all) => all[conversation]) ?? NO_COMMENTS;
  const settling = useSettling(files?.map(({ file }) => `${file.path} ${file.is_undone}`).join());
  const placed = useMemo(() => {
    const diffOf = ({ machine, path }: Comment) =>
      files?.find((one) => one.machine === machine && one.file.path === path)?.file.diff;
    return new Map(comments.map((comment) => [comment, lineOf(comment, codeLinesOf(diffOf(comment) ?? ""))]));
  }, [comments, files]);
  const nameOf = (machine: string, path: string) =>
    visible(
      workspaces
        .filter((workspace) => workspace.machine === machine)
        .reduce((name, { path }) => below(path, name), path),
    );

  const lineButton = useRef<HTMLElement>(null);
  const begin = ({ machine, file: { path, diff } }: Reviewed, line: DiffLine) => {
    lineButton.current = document.activeElement as HTMLElement;
    const begun = {
      machine,
      path,
      line,
      between: neighboursOf(codeLinesOf(diff ?? ""), line),
      text: "",
      isBeingTyped: true,
    };
    changeComments(conversation, (all) => [...all.filter(({ text }) => text.trim()), begun]);
    onComment();
  };
  const beneath = ({ machine, file }: Reviewed, { kind, number }: DiffLine) =>
    comments.map((comment, at) => {
      const line = placed.get(comment);
      const isHere =
        comment.machine === machine && comment.path === file.path && line?.kind === kind && line.number === number;
      return isHere && <CommentView key={at} comment={comment} onDone={() => lineButton.current?.focus()} />;
    });
  const count = comments.filter(({ text }) => text.trim()).length;
  return (
    <>
      <div className="panel-body">
        {above}
        {comments.map(
          (comment, at) =>
            files &&
            !placed.get(comment) && (
              <section key={at} className="changed-file" aria-label={t("A comment whose line is not shown")}>
                <p className="comment-place">
                  <small>{t("A comment whose line is not shown")}</small>
                  <span className="mono clip">
                    {nameOf(comment.machine, comment.path)}:{comment.line.number} {visible(comment.line.text)}
                  </span>
                </p>
                <CommentView comment={comment} />
              </section>
            ),
        )}
        {files?.map((one, at) => {
          const name = nameOf(one.machine, one.file.path);
          return (
            <ChangedFile
              key={`${one.machine} ${one.file.path}`}
              name={name}
              file={one.file}
              position={at}
              badges={<OtherMachine machine={one.machine} />}
              actions={
                <span className="row" {...settling}>
                  {actions(one, name)}
                </span>
              }
              onComment={(line) => begin(one, line)}
              beneath={(line) => beneath(one, line)}
            />
          );
        })}
        {under}
      </div>
      {count > 0 && (
        <div className="toolbar below">
          <small className="grow">{t("Comments: {count}", { count })}</small>
          <button type="button" className="primary" onClick={() => sendComments(conversation, placed)}>
            {t("Send to the model")}
          </button>
        </div>
      )}
    </>
  );
}
