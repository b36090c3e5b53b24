// What has been typed or attached and not sent. The controller keeps the text; the browser keeps it until the
// controller has it, and keeps the files.

import { del, get, set } from "idb-keyval";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { call, report } from "../api/call";
import { useSession } from "../api/session";
import { exchange } from "../api/socket";
import type { Image } from "../api/types";
import { chosenIn, takeLeftover, whileSending } from "../cards/entered";
import { currentView, predecessors, useView } from "../conversation/store";
import { t } from "../text/translate";
import { base64Of } from "../ui/files";
import { toast } from "../ui/Toasts";

const TYPING_PAUSE_MILLISECONDS = 250;
/** As base64, this much fits one request. */
const MAX_ATTACHED_BYTES = 90 * 1024 * 1024;

interface Unsent {
  text: string;
  /** Those of a message that was branched from. */
  images: Image[];
  files: File[];
}

/** One at a time, so that a late save can't bring a sent message back, and messages go out in order. */
let pending: Promise<unknown> = Promise.resolve();

/** The composer has let go of these, and the controller may not have them yet. */
let messagesOnTheirWay = 0;

addEventListener("beforeunload", (event) => messagesOnTheirWay > 0 && event.preventDefault());

/** What the composer held last, which may be gone from the page by now. */
let last: { conversation: string; unsent: Unsent } | undefined;

export const lastUnsent = (conversation?: string) => (last?.conversation === conversation ? last?.unsent : undefined);

const keyOf = (conversation: string) => `unsent ${conversation}`;

function forget(conversation: string) {
  localStorage.removeItem(keyOf(conversation));
  del(keyOf(conversation)).catch(report);
  inOrder(() => exchange("compose", { conversation, text: "", images: [] })).catch(() => {});
}

function inOrder(work: () => Promise<unknown>) {
  const done = pending.then(work);
  pending = done.catch(() => {});
  return done;
}

export function useUnsent() {
  const conversation = useView(({ id }) => id);
  const stored = useView(({ composer }) => composer);
  const key = keyOf(conversation);
  const [handedOver] = useState(() => lastUnsent(predecessors.get(conversation)));
  const [unsent, setUnsent] = useState<Unsent>(
    handedOver ?? { text: localStorage.getItem(key) || stored.text, images: stored.images ?? [], files: [] },
  );
  const latest = useRef(unsent);
  const pause = useRef<number>(undefined);
  const wasTypedIn = useRef(false);

  const show = (change: Partial<Unsent>) => {
    latest.current = { ...latest.current, ...change };
    last = { conversation, unsent: latest.current };
    setUnsent(latest.current);
  };
  const save = async ({ text, images }: Unsent) => {
    await exchange("compose", { conversation, text, images });
    if (localStorage.getItem(key) === text) localStorage.removeItem(key);
  };
  // While the controller is away, the browser's copy stands in.
  const saveLatest = () => inOrder(() => save(latest.current)).catch(() => {});
  const update = (change: Partial<Unsent>) => {
    show(change);
    wasTypedIn.current = true;
    clearTimeout(pause.current);
    pause.current = setTimeout(saveLatest, TYPING_PAUSE_MILLISECONDS);
    if (change.files) (change.files.length > 0 ? set(key, change.files) : del(key)).catch(report);
    try {
      localStorage.setItem(key, latest.current.text);
    } catch {
      localStorage.removeItem(key);
    }
  };

  const begin = useEffectEvent(() => {
    const predecessor = predecessors.get(conversation);
    predecessors.delete(conversation);
    if (!predecessor || !handedOver) return show({});
    forget(predecessor);
    update(handedOver);
  });
  const end = useEffectEvent(() => {
    clearTimeout(pause.current);
    if (localStorage.getItem(key) !== null) saveLatest();
  });
  useEffect(() => {
    begin();
    return () => end();
  }, []);

  const restoreFiles = useEffectEvent((files?: File[]) => files && show({ files }));
  useEffect(() => void get<File[]>(key).then(restoreFiles, report), [key]);

  const isOnline = useSession(({ state }) => state === "online");
  const catchUp = useEffectEvent(() => localStorage.getItem(key) !== null && saveLatest());
  useEffect(() => void (isOnline && catchUp()), [isOnline]);

  const takeFromElsewhere = useEffectEvent(({ text, images = [] }: typeof stored) => {
    // Where the user is typing, what comes from the controller is a late echo.
    const isBeingTyped = wasTypedIn.current && document.hasFocus() && document.activeElement?.id === "message";
    const isUnsaved = (localStorage.getItem(key) ?? text) !== text;
    if (!isBeingTyped && !isUnsaved) show({ text, images });
  });
  useEffect(() => takeFromElsewhere(stored), [stored]);

  const cards = useView(({ cards }) => cards);
  const earlierCards = useRef(cards);
  const keepLeftovers = useEffectEvent(() => {
    const closed = earlierCards.current.filter(({ id }) => cards.every((open) => open.id !== id));
    earlierCards.current = cards;
    const leftovers = closed.map(takeLeftover).filter(Boolean);
    if (leftovers.length > 0) update({ text: [latest.current.text, ...leftovers].filter(Boolean).join("\n\n") });
  });
  useEffect(() => keepLeftovers(), [cards]);

  const attach = (added: File[]) => {
    const files = [...latest.current.files, ...added];
    if (files.reduce((sum, { size }) => sum + size, 0) <= MAX_ATTACHED_BYTES) update({ files });
    else toast(t("A message takes at most 90 MiB of files."), "error");
  };

  /** The composer is free at once, and gets the message back if it is refused. */
  const send = () => {
    const message = latest.current;
    const { card, answers } = chosenIn(currentView());
    update({ text: "", images: [], files: [] });
    messagesOnTheirWay++;
    inOrder(async () => {
      await save(message);
      const attachments = await Promise.all(
        message.files.map(async (file) => ({ name: file.name, base64: await base64Of(file) })),
      );
      const fields = {
        conversation,
        message: message.text,
        images: message.images,
        attachments,
        answers,
        detach: true,
      };
      await whileSending(card, () => call("send", fields));
    })
      .finally(() => messagesOnTheirWay--)
      .catch((error) => {
        const { text, files } = latest.current;
        update({
          text: [message.text, text].filter(Boolean).join("\n\n"),
          images: message.images,
          files: [...message.files, ...files],
        });
        report(error);
      });
  };
  return { ...unsent, update, attach, send };
}
