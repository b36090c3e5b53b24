import { act, call } from "../api/call";
import type { Edit, Entry, OnConflict, Written } from "../api/types";
import { fork } from "../conversation/menu";
import { currentView } from "../conversation/store";
import { announceRestore } from "../panels/restored";
import { show } from "../state/navigation";
import { t } from "../text/translate";
import { confirm } from "../ui/Dialog";
import type { Item } from "../ui/Menu";
import { editMessage, insertItem, writtenOf } from "./MessageEditor";

const insertInto = (conversation: string, before: number | null) => (message: Written) =>
  call("edit", { conversation, action: "insert", before, message });

export function insertAtTheEnd(): Item[] {
  const { id, running } = currentView();
  return [insertItem(t("Insert"), insertInto(id, null), running)];
}

export function entryMenu(entry: Entry): Item[] {
  const { id: conversation, timeline, running, is_draft } = currentView();
  const edit = (change: Edit) => call("edit", { conversation, ...change });
  const next = timeline[timeline.indexOf(entry) + 1];
  const written = writtenOf(entry);
  const save = (message: Written) => {
    const isSameCall =
      message.kind === "tool_call" &&
      JSON.stringify({ ...written, result: message.result }) === JSON.stringify(message);
    return edit(
      isSameCall
        ? { action: "reword", entry: entry.id, text: message.result }
        : { action: "replace", entry: entry.id, message },
    );
  };
  const branch = async (rewind: OnConflict | null) => {
    const copy = await act("branch", { conversation, entry: entry.id, rewind });
    if (rewind) announceRestore(copy?.rewound, "undo");
    if (copy) show(copy.id);
  };
  const remove = async () => {
    const warning = t("The model will no longer see it. This can't be undone.");
    if (await confirm(t("Delete this message?"), warning, t("Delete")))
      await act("edit", { conversation, action: "delete", entry: entry.id });
  };
  return [
    !!written && {
      label: t("Copy"),
      run: () => navigator.clipboard.writeText("text" in written ? written.text : written.result),
    },
    !!written && { label: t("Edit"), isDisabled: running, run: () => editMessage(written, save) },
    insertItem(t("Insert above"), insertInto(conversation, entry.id), running),
    insertItem(t("Insert below"), insertInto(conversation, next?.id ?? null), running),
    "separator",
    !is_draft && entry.kind === "user" && { label: t("Branch from this message"), run: () => branch(null) },
    !is_draft &&
      entry.kind === "user" && {
        label: t("Branch, and undo the file changes since"),
        isDisabled: running,
        run: () => branch("ask"),
      },
    !is_draft && { label: t("Fork"), run: () => fork(conversation, entry.id) },
    {
      label: t("Delete"),
      isDangerous: true,
      isDisabled: running,
      run: remove,
    },
  ];
}
