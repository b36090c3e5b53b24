// One terminal, drawn by xterm.js. Each attachment replays what the host still holds, so scrollback survives a reload.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal as Xterm } from "@xterm/xterm";
import { isUnreachable, useRetry } from "../api/hooks";
import "@xterm/xterm/css/xterm.css";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { act, follow, messageOf } from "../api/call";
import { on } from "../api/commands";
import type { TerminalInput } from "../api/types";
import { usePreferences } from "../state/preferences";
import { t } from "../text/translate";
import { Problem } from "../ui/controls";
import type { Place } from "./store";
import { closeTerminal, type Terminal } from "./terminals";

const SCROLLBACK_LINES = 10_000;
const RECEIPT_STEP_BYTES = 32 * 1024;

function themeOf(element: HTMLElement) {
  const { backgroundColor: background, color: foreground } = getComputedStyle(element);
  return { background, foreground, cursor: foreground, cursorAccent: background, selectionBackground: "#6aa5d866" };
}

interface Props {
  place: Place;
  terminal: Terminal;
  isShown: boolean;
  onEnded: () => void;
}

export function Screen(props: Props) {
  const [attempt, setAttempt] = useState(0);
  return <Attached key={attempt} {...props} again={() => setAttempt(attempt + 1)} />;
}

function Attached({ place, terminal, isShown, onEnded, again }: Props & { again: () => void }) {
  const [ending, setEnding] = useState<string>();
  const parent = useRef<HTMLDivElement>(null);
  const xterm = useRef<Xterm>(null);
  const [failure, setFailure] = useState<unknown>();
  useRetry(isUnreachable(failure) && failure, again);
  const retry = () => act("connect", on(place)).then(again);

  const attach = useEffectEvent((screen: Xterm, signal: AbortSignal) => {
    const { job, start } = terminal;
    const size = () => ({ rows: screen.rows, columns: screen.cols });
    let send: ((input: TerminalInput) => void) | undefined;
    let [isReplaying, undrawn] = [true, 0];
    let typedEarly = "";
    // Replayed output holds old queries, whose answers must not reach the shell as keys.
    screen.onData((keys) => {
      if (isReplaying) typedEarly += keys.startsWith("\x1b") ? "" : keys;
      else send?.({ keys });
    });
    // Another tab may have given the terminal its own size. The one that is in use wins.
    const claimSize = () => send?.({ resize: size() });
    screen.onResize(claimSize);
    screen.onKey(claimSize);
    screen.textarea?.addEventListener("focus", claimSize);
    const drawn = (bytes: number) => {
      undrawn += bytes;
      if (undrawn < RECEIPT_STEP_BYTES) return;
      send?.({ drawn: undrawn });
      undrawn = 0;
    };
    const caughtUp = () => {
      if (typedEarly) send?.({ keys: typedEarly });
      [isReplaying, typedEarly] = [false, ""];
    };
    const fields = () => {
      [send, isReplaying] = [undefined, true];
      return { ...on(place), job, start: start && { ...start, folder: place.path, size: size() } };
    };
    follow("terminal", fields, {
      signal,
      onOpen: (sender) => {
        send = sender;
        screen.reset();
        if (parent.current?.offsetParent) send({ resize: size() });
      },
      onBytes: (bytes) => screen.write(bytes, () => drawn(bytes.length)),
      onAttached: () => screen.write("", caughtUp),
    }).then((exit) => {
      if ("code" in exit && exit.code === 0) return closeTerminal(place, job);
      setEnding(t("The shell has ended ({status}).", { status: Object.entries(exit).flat().join(" ") }));
      onEnded();
    }, setFailure);
  });

  useEffect(() => {
    const element = parent.current as HTMLElement;
    const { fontFamily } = getComputedStyle(element);
    const screen = new Xterm({
      fontFamily,
      fontSize: 12.5,
      scrollback: SCROLLBACK_LINES,
      minimumContrastRatio: 4.5,
      allowProposedApi: true,
      theme: themeOf(element),
    });
    const [fit, left] = [new FitAddon(), new AbortController()];
    screen.loadAddon(fit);
    screen.loadAddon(new Unicode11Addon());
    screen.unicode.activeVersion = "11";
    screen.attachCustomKeyEventHandler((event) => !copies(event, screen));
    screen.open(element);
    xterm.current = screen;

    const refit = () => element.offsetParent && fit.fit();
    const resized = new ResizeObserver(refit);
    refit();
    resized.observe(element);
    const recolour = () => Object.assign(screen.options, { theme: themeOf(element) });
    const unsubscribe = usePreferences.subscribe((now, before) => now.theme !== before.theme && recolour());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", recolour, left);
    attach(screen, left.signal);
    return () => {
      left.abort();
      unsubscribe();
      resized.disconnect();
      screen.dispose();
    };
  }, []);

  useEffect(() => void (isShown && xterm.current?.focus()), [isShown]);
  return (
    <>
      {isShown && (
        <Problem error={ending ?? (failure ? messageOf(failure) : null)} retry={ending ? undefined : retry} />
      )}
      <div className="screen" hidden={!isShown} ref={parent} />
    </>
  );
}

/** Ctrl+C copies if something is selected, and else interrupts. */
function copies({ ctrlKey, code, type }: KeyboardEvent, screen: Xterm) {
  if (!ctrlKey || code !== "KeyC" || type !== "keydown" || !screen.hasSelection()) return false;
  navigator.clipboard.writeText(screen.getSelection());
  screen.clearSelection();
  return true;
}
