// Commands, with their prompts, notices and confirmations put before the user.

import { askToConfirm } from "../connect/confirmation";
import { askForLogin } from "../connect/LoginPrompt";
import { endNotices, showNotice } from "../connect/notices";
import { wordingOf } from "../text/problems";
import { t } from "../text/translate";
import { toast } from "../ui/Toasts";
import type { Answer, Fields, Name } from "./commands";
import { remedyFor } from "./remedies";
import { untilOnline } from "./session";
import { ControllerGone, exchange, Failed, type Listeners } from "./socket";

const RETRY_MILLISECONDS = 300;

class Declined extends Error {}

export async function call<N extends Name>(
  command: N,
  fields: Fields<N>,
  listeners: Listeners = {},
): Promise<Answer<N>> {
  const owner = {};
  try {
    return await exchange(command, fields, {
      onPrompt: askForLogin,
      ...listeners,
      onUpdate: (update) => ("notice" in update ? showNotice(update.notice, owner) : listeners.onUpdate?.(update)),
    });
  } catch (error) {
    const unconfirmed = error instanceof Failed && error.failure.unconfirmed;
    if (!unconfirmed) throw error;
    if (!(await askToConfirm(unconfirmed))) throw new Declined();
    return await call(command, fields, { ...listeners, confirmed: unconfirmed.question });
  } finally {
    endNotices(owner);
  }
}

export const problemOf = (error: unknown) => (error instanceof Failed ? error.failure.problem : undefined);

/** `null` for what is no fault: the user said no, or went elsewhere. */
export function messageOf(error: unknown): string | null {
  if (error instanceof Declined || (error instanceof DOMException && error.name === "AbortError")) return null;
  if (error instanceof ControllerGone) return t("The controller is not running.");
  const problem = problemOf(error);
  if (problem) return wordingOf(problem);
  return error instanceof Error ? error.message : String(error);
}

export function report(error: unknown) {
  const message = messageOf(error);
  if (message) toast(message, "error", remedyFor(problemOf(error)));
}

/** For a click: a failure is shown, and the answer is then `undefined`. */
export function act<N extends Name>(command: N, fields: Fields<N>): Promise<Answer<N> | undefined> {
  return call(command, fields).catch((error) => void report(error));
}

/** For a command that answers with nothing: whether it was done. */
export const succeeds = async <N extends Name>(command: N, fields: Fields<N>) =>
  (await act(command, fields)) !== undefined;

/** Goes on after the controller has restarted. `fields` is asked anew each time. */
export async function follow<N extends Name>(command: N, fields: () => Fields<N>, listeners: Listeners) {
  for (;;) {
    try {
      return await call(command, fields(), listeners);
    } catch (error) {
      if (!(error instanceof ControllerGone)) throw error;
      await untilOnline();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}
