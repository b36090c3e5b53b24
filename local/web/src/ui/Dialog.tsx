import * as Radix from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { Fragment, type ReactNode, useRef, useState } from "react";
import { create } from "zustand";
import { useAttempt } from "../api/hooks";
import { t } from "../text/translate";
import { useSettling } from "./clicks";
import { Field, Form, IconButton, Problem } from "./controls";
import { holdsUnsaved } from "./unsaved";

type Close<Result> = (result?: Result) => void;

const useDialogs = create<{ open: { id: number; content: ReactNode }[] }>(() => ({ open: [] }));
let lastId = 0;

/** Shows a dialog above any others. The result is `undefined` if it is dismissed. */
export function openDialog<Result = void>(render: (close: Close<Result>) => ReactNode): Promise<Result | undefined> {
  return new Promise((resolve) => {
    const id = ++lastId;
    const content = render((result) => {
      useDialogs.setState(({ open }) => ({ open: open.filter((dialog) => dialog.id !== id) }));
      resolve(result);
    });
    useDialogs.setState(({ open }) => ({ open: [...open, { id, content }] }));
  });
}

export const isDialogOpen = () => useDialogs.getState().open.length > 0;

export function Dialogs() {
  return useDialogs(({ open }) => open).map(({ id, content }) => <Fragment key={id}>{content}</Fragment>);
}

interface Props {
  title: string;
  size?: "small" | "medium" | "large";
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, size = "small", onClose, children }: Props) {
  const [opener] = useState(document.activeElement as HTMLElement | null);
  const giveFocusBack = () => {
    // A menu's item is gone by now.
    const wanted = opener?.isConnected && opener !== document.body ? opener : document.getElementById("message");
    if (document.activeElement === document.body) wanted?.focus();
  };
  const content = useRef<HTMLDivElement>(null);
  const dismiss = async () => (await mayDrop(content.current)) && onClose();
  return (
    <Radix.Root open onOpenChange={dismiss}>
      <Radix.Portal>
        <Radix.Overlay className="overlay">
          <Radix.Content
            ref={content}
            className={`dialog ${size}`}
            aria-describedby={undefined}
            onInteractOutside={(event) => event.preventDefault()}
            onEscapeKeyDown={(event) => event.isComposing && event.preventDefault()}
            onCloseAutoFocus={giveFocusBack}
          >
            <Radix.Title>{title}</Radix.Title>
            {children}
            <IconButton icon={X} label={t("Close")} className="icon close" onClick={dismiss} />
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface FormProps extends Props {
  action: string;
  /** The dialog stays, with the error, if this fails. */
  onSubmit: (value: (name: string) => string) => Promise<unknown>;
}

export function FormDialog({ action, onSubmit, children, ...dialog }: FormProps) {
  const { attempt, isBusy, error } = useAttempt();
  return (
    <Dialog {...dialog}>
      <Form onSubmit={(value) => attempt(() => onSubmit(value).then(() => dialog.onClose()))}>
        {children}
        <Problem error={error} />
        <footer>
          <button type="button" onClick={() => dialog.onClose()}>
            {t("Cancel")}
          </button>
          <button type="submit" className="primary" disabled={isBusy}>
            {action}
          </button>
        </footer>
      </Form>
    </Dialog>
  );
}

export async function confirm(title: string, body: ReactNode, action: string): Promise<boolean> {
  const answer = await openDialog<boolean>((close) => (
    <Dialog title={title} onClose={close}>
      <div className="prose">{body}</div>
      <Decision action={action} decide={close} />
    </Dialog>
  ));
  return !!answer;
}

function Decision({ action, decide }: { action: string; decide: (agrees: boolean) => void }) {
  const settling = useSettling(null);
  return (
    <footer>
      <button type="button" onClick={() => decide(false)}>
        {t("Cancel")}
      </button>
      <button type="button" className="danger" {...settling} onClick={() => decide(true)}>
        {action}
      </button>
    </footer>
  );
}

/** Asks, if that part of the page holds unsaved work. */
export const mayDrop = async (part: Element | null) => !holdsUnsaved(part) || (await confirmDiscard());

export const confirmDiscard = () => confirm(t("Discard the changes?"), t("They have not been saved."), t("Discard"));

export function askForName(
  title: string,
  initial: string,
  save: (name: string) => Promise<unknown>,
  { label = t("Name"), action = t("Save") } = {},
) {
  return openDialog((close) => (
    <FormDialog title={title} action={action} onClose={close} onSubmit={(value) => save(value("name"))}>
      <Field label={label}>
        <input name="name" defaultValue={initial} required />
      </Field>
    </FormDialog>
  ));
}
