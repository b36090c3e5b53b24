// Tells the user, wherever they are, that a conversation waits for them.

import { t } from "../text/translate";
import { useDirectory } from "./directory";
import { show, useNavigation } from "./navigation";

/** Browsers ask only in answer to a click or a key. */
export function askToNotify() {
  if (window.Notification?.permission === "default") Notification.requestPermission();
}

export function watchForWaiting() {
  const notifications = new Map<string, Notification | null>();
  useDirectory.subscribe(({ conversations }, before) => {
    const waiting = conversations.filter(({ activity }) => activity === "waiting");
    document.title = waiting.length > 0 ? `(${waiting.length}) Mework` : "Mework";
    for (const [id, notification] of notifications) {
      if (waiting.some((listed) => listed.id === id)) continue;
      notification?.close();
      notifications.delete(id);
    }
    for (const { id, title } of waiting.filter(({ id }) => !notifications.has(id))) {
      const isInSight = document.hasFocus() && useNavigation.getState().conversation === id;
      notifications.set(id, before.isLoaded && !isInSight ? notify(id, title) : null);
    }
  });
}

function notify(id: string, title: string) {
  if (window.Notification?.permission !== "granted") return null;
  const notification = new Notification(t("Waiting for you"), { body: title, tag: id, icon: "/icon.svg" });
  notification.onclick = () => {
    window.focus();
    show(id);
  };
  return notification;
}
