// Writing a message by hand, in a timeline or a template.

import type { Entry, Written } from "../api/types";
import { type Text, t } from "../text/translate";
import { Field } from "../ui/controls";
import { FormDialog, openDialog } from "../ui/Dialog";
import { submitOnControlEnter } from "../ui/keys";
import type { Item } from "../ui/Menu";

type Save = (message: Written) => Promise<unknown>;

const KINDS: Record<Written["kind"], Text> = {
  system: "System prompt",
  user: "User input",
  reasoning: "Reasoning",
  tool_call: "Tool call",
  reply: "Model reply",
};

/** `null` for Mework's own entries. */
export function writtenOf(entry: Entry): Written | null {
  switch (entry.kind) {
    case "system":
    case "reasoning":
    case "reply":
      return { kind: entry.kind, text: entry.text };
    case "user":
      return { kind: "user", text: entry.text, images: entry.images };
    case "tool_call": {
      const { call, result } = entry;
      return {
        kind: "tool_call",
        tool: call.name,
        arguments: call.arguments,
        result: result?.text ?? "",
        is_error: !!result?.is_error,
        images: result?.images,
      };
    }
    default:
      return null;
  }
}

/** For showing a template as a timeline. */
export function entryOf(written: Written, id: number): Entry {
  if (written.kind !== "tool_call") return { id, group: id, ...written };
  const { tool: name, arguments: json, result: text, is_error = false, images } = written;
  return {
    id,
    group: id,
    kind: "tool_call",
    call: { id: "", name, arguments: json },
    machine: null,
    summary: json,
    result: { text, is_error, images },
  };
}

export function insertItems(save: Save): Item[] {
  return (Object.keys(KINDS) as Written["kind"][]).map((kind) => ({
    label: t(KINDS[kind]),
    run: () =>
      editMessage(kind === "tool_call" ? { kind, tool: "", arguments: "{}", result: "" } : { kind, text: "" }, save),
  }));
}

export const insertItem = (label: string, save: Save, isDisabled = false): Item => ({
  label,
  isDisabled,
  items: insertItems(save),
});

export function editMessage(message: Written, save: Save) {
  const submit = (value: (name: string) => string) =>
    save(
      message.kind === "tool_call"
        ? {
            ...message,
            tool: value("tool").trim(),
            arguments: value("arguments"),
            result: value("result"),
            is_error: !!value("is_error"),
          }
        : { ...message, text: value("text") },
    );
  const area = (name: string, label: Text, text: string, rows: number) => (
    <Field label={t(label)}>
      <textarea name={name} rows={rows} defaultValue={text} onKeyDown={submitOnControlEnter} />
    </Field>
  );
  return openDialog((close) => (
    <FormDialog title={t(KINDS[message.kind])} size="medium" action={t("Save")} onClose={close} onSubmit={submit}>
      {message.kind === "tool_call" ? (
        <>
          <Field label={t("Tool")} hint={t("A call that is written by hand is never run.")}>
            <input name="tool" defaultValue={message.tool} required />
          </Field>
          {area("arguments", "Arguments, as JSON", message.arguments, 4)}
          {area("result", "Result", message.result, 8)}
          <label className="row">
            <input type="checkbox" name="is_error" defaultChecked={message.is_error} /> {t("The result is an error")}
          </label>
        </>
      ) : (
        area("text", "Text", message.text, 14)
      )}
    </FormDialog>
  ));
}
