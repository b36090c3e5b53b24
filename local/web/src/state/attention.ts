// Tells the user, wherever they are, that a conversation or a task waits for them.

import { useBoard } from "../board/store";
import { openTask } from "../board/TaskDialog";
import { t } from "../text/translate";
import { useDirectory } from "./directory";
import { show, useNavigation } from "./navigation";

/** Browsers ask only in answer to a click or a key. */
export function askToNotify() {
  if (window.Notification?.permission === "default") Notification.requestPermission();
}

interface Waiter {
  id: string;
  title: string;
  open: (id: string) => void;
}

/** A task's card is its conversation's, and counts once. */
function waiters(): Waiter[] {
  const conversations = useDirectory.getState().conversations.filter(({ activity }) => activity === "waiting");
  const tasks = useBoard
    .getState()
    .tasks.filter(({ needs_person, waiting }) => needs_person && waiting?.for !== "card");
  return [
    ...conversations.map(({ id, title }) => ({ id, title, open: show })),
    ...tasks.map(({ id, task }) => ({ id, title: task, open: openTask })),
  ];
}

export function watchForWaiting() {
  const notifications = new Map<string, Notification | null>();
  const update = (_: unknown, before: { isLoaded: boolean }) => {
    const waiting = waiters();
    document.title = waiting.length > 0 ? `(${waiting.length}) Mework` : "Mework";
    for (const [id, notification] of notifications) {
      if (waiting.some((waiter) => waiter.id === id)) continue;
      notification?.close();
      notifications.delete(id);
    }
    for (const waiter of waiting.filter(({ id }) => !notifications.has(id))) {
      const isInSight = document.hasFocus() && useNavigation.getState().conversation === waiter.id;
      notifications.set(waiter.id, before.isLoaded && !isInSight ? notify(waiter) : null);
    }
  };
  useDirectory.subscribe(update);
  useBoard.subscribe(update);
}

function notify({ id, title, open }: Waiter) {
  if (window.Notification?.permission !== "granted") return null;
  const notification = new Notification(t("Waiting for you"), { body: title, tag: id, icon: "/icon.svg" });
  notification.onclick = () => {
    window.focus();
    open(id);
  };
  return notification;
}
