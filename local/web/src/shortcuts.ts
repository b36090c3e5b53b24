// Keys go by their place on the keyboard, since Alt and Shift change what they type.

import { useBoard } from "./board/store";
import { openTask } from "./board/TaskDialog";
import { useConversation } from "./conversation/store";
import { showFinder } from "./panels/files/store";
import { PANELS, togglePanel } from "./panels/store";
import { openSettings } from "./settings/ConversationSettings";
import { closeDrawer, isDrawerOpen, showSidebar } from "./sidebar/drawer";
import { useDirectory } from "./state/directory";
import { show, showBoard, startNewTask, useNavigation } from "./state/navigation";
import { isDialogOpen } from "./ui/Dialog";
import { isMac } from "./ui/keys";

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

function step(by: number) {
  const links = [...document.querySelectorAll<HTMLAnchorElement>(".sidebar a")];
  links[links.findIndex((link) => link.ariaCurrent) + by]?.click();
}

function answerNext() {
  const { conversation } = useNavigation.getState();
  const waiting = useDirectory.getState().conversations.filter(({ activity }) => activity === "waiting");
  const task = useBoard.getState().tasks.findLast(({ needs_person }) => needs_person);
  if (waiting.some(({ id }) => id === conversation)) focus(".card .primary, .card input");
  else if (waiting[0]) show(waiting[0].id);
  else if (task) openTask(task.id);
}

function search() {
  showSidebar(true);
  focus("#search");
}

function settings() {
  const { view } = useConversation.getState();
  if (view && document.getElementById("message")) openSettings(view.id);
}

const SHORTCUTS: Record<string, () => unknown> = {
  "Ctrl+KeyN": startNewTask,
  "Alt+KeyN": startNewTask,
  "Ctrl+Shift+Comma": settings,
  "Alt+KeyP": () => showFinder("name"),
  "Ctrl+Shift+KeyF": () => showFinder("text"),
  "Ctrl+KeyK": search,
  "Alt+KeyB": showBoard,
  "Alt+KeyI": () => focus("#message"),
  "Alt+KeyA": answerNext,
  "Alt+Shift+ArrowUp": () => step(-1),
  "Alt+Shift+ArrowDown": () => step(1),
  ...Object.fromEntries(PANELS.map(({ name }, at) => [`Alt+Digit${at + 1}`, () => togglePanel(name)])),
};

export function handleShortcut(event: KeyboardEvent) {
  const keys = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
    event.code,
  ];
  const closesDrawer = event.code === "Escape" && isDrawerOpen() && !document.querySelector("[role=menu]");
  const action = closesDrawer ? closeDrawer : SHORTCUTS[keys.filter(Boolean).join("+")];
  // In a terminal, Ctrl or Alt with a letter belongs to the shell. Alt+I is the way out.
  const isALetter = event.code.startsWith("Key") && event.code !== "KeyI" && !event.metaKey && !event.shiftKey;
  const isTheShells = isALetter && (event.target as Element).closest(".xterm");
  // Many Mac layouts type @, # or | with Option and a digit.
  const isPunctuation = isMac && event.altKey && /^[!-~]$/.test(event.key) && /\W/.test(event.key);
  if (!action || isPunctuation || isTheShells || event.isComposing || isDialogOpen()) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
