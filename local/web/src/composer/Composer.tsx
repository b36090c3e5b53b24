import { ArrowUp, Paperclip, Square } from "lucide-react";
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { act } from "../api/call";
import type { View } from "../api/types";
import { useView } from "../conversation/store";
import { openProviders } from "../providers/Providers";
import { useModel } from "../providers/store";
import { isDrawerOpen } from "../sidebar/drawer";
import { askToNotify } from "../state/attention";
import { useNavigation } from "../state/navigation";
import { type Text, t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { IconButton } from "../ui/controls";
import { confirm, isDialogOpen } from "../ui/Dialog";
import { isComposing } from "../ui/keys";
import { Attached } from "./Attached";
import { Controls } from "./Controls";
import { DraftChoices } from "./DraftChoices";
import { Meter } from "./Meter";
import { useCompletion } from "./useCompletion";
import { useUnsent } from "./useUnsent";
import { Workspaces } from "./Workspaces";

function placeholderOf({ duty, cards, is_busy }: View): Text {
  if (duty?.phase) return "Tell this phase something";
  if (cards.some(({ kind, agent }) => !agent && (kind === "plan" || kind === "questions")))
    return "Answer in your own words";
  return is_busy ? "Queue a message" : "Describe a task. @ names a file.";
}

export function Composer() {
  const { text, images, files, update, attach, send } = useUnsent();
  const conversation = useView(({ id }) => id);
  const isBusy = useView(({ is_busy }) => is_busy);
  const isAPhase = useView(({ duty }) => !!duty?.phase);
  const hasEnded = useView(({ duty, running }) => !!duty && !running);
  const placeholder = useView(placeholderOf);
  const settling = useSettling(isBusy);
  const hasNoModel = useModel(useView(({ settings }) => settings.model)).isMissing;
  const area = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const [cursor, setCursor] = useState(0);
  const { completions, active, accept, takes } = useCompletion(text.slice(0, cursor), (length, completed) => {
    area.current?.setRangeText(completed, cursor - length, cursor, "end");
    typed();
  });
  const typed = () => {
    update({ text: area.current?.value ?? "" });
    setCursor(area.current?.selectionStart ?? 0);
  };

  const visits = useNavigation(({ visits }) => visits);
  useEffect(() => {
    if (visits > 0 && !isDialogOpen() && !isDrawerOpen()) area.current?.focus();
  }, [visits]);
  useLayoutEffect(() => area.current?.setSelectionRange(area.current.value.length, area.current.value.length), []);

  const hasMessage = !!text.trim() || files.length > 0;
  const submit = () => {
    askToNotify();
    area.current?.focus();
    if (hasNoModel) openProviders();
    else if (hasMessage) send();
  };
  const stop = async () => {
    const warning = t("Stopping a phase cancels its whole task. What it has changed stays.");
    if (isAPhase && !(await confirm(t("Cancel this task?"), warning, t("Cancel the task")))) return;
    act("stop", { conversation });
    area.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (isComposing(event)) return;
    if (takes(event)) event.preventDefault();
    else if (event.key === "Escape" && isBusy && !event.repeat) stop();
    else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      submit();
    }
  };
  const takeFiles = (event: { preventDefault: () => void }, { files }: DataTransfer) => {
    if (files.length === 0) return;
    event.preventDefault();
    attach([...files]);
  };
  if (hasEnded && !hasMessage) return null;
  return (
    <>
      {hasEnded && <small role="status">{t("This phase has ended, and takes no more messages.")}</small>}
      <section
        className="composer"
        aria-label={t("Composer")}
        onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      >
        {completions.length > 0 && (
          <div
            id="completions"
            className="menu completions"
            role="listbox"
            aria-label={t(text.startsWith("/") ? "Commands" : "Paths")}
          >
            {completions.map((completion, at) => (
              <div
                key={at}
                id={`completion-${at}`}
                role="option"
                tabIndex={-1}
                aria-selected={at === active}
                ref={(option) => void (at === active && option?.scrollIntoView({ block: "nearest" }))}
                onMouseDown={(event) => {
                  event.preventDefault();
                  accept(completion);
                }}
              >
                <span className="clip mono">{completion.label}</span>{" "}
                <small className="clip">{completion.detail}</small>
              </div>
            ))}
          </div>
        )}
        <Attached images={images} files={files} update={update} />
        {/* A hidden copy of the text gives the area its height. */}
        <div className="growing" data-text={text.slice(0, 4_000)}>
          <textarea
            id="message"
            ref={area}
            rows={1}
            aria-label={t("Message")}
            aria-autocomplete="list"
            aria-controls={completions.length > 0 ? "completions" : undefined}
            aria-activedescendant={completions.length > 0 ? `completion-${active}` : undefined}
            placeholder={t(placeholder)}
            value={text}
            onChange={typed}
            onSelect={(event) => setCursor(event.currentTarget.selectionStart)}
            onKeyDown={onKeyDown}
            onPaste={(event) => takeFiles(event, event.clipboardData)}
          />
        </div>
        <div className="controls">
          <IconButton icon={Paperclip} label={t("Attach files")} onClick={() => chooser.current?.click()} />
          <input
            ref={chooser}
            type="file"
            hidden
            multiple
            onChange={({ target }) => {
              attach([...(target.files ?? [])]);
              target.value = "";
            }}
          />
          <Controls />
          {isBusy && hasMessage && <IconButton icon={ArrowUp} label={t("Queue")} onClick={submit} />}
          {isBusy ? (
            <IconButton icon={Square} label={t("Stop")} className="icon primary" {...settling} onClick={stop} />
          ) : (
            <IconButton
              icon={ArrowUp}
              label={t("Send")}
              className="icon primary"
              disabled={!hasMessage}
              {...settling}
              onClick={submit}
            />
          )}
        </div>
      </section>
      <div className="under-composer">
        <Workspaces />
        <DraftChoices />
        <Meter />
      </div>
    </>
  );
}
