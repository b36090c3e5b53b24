// One command on one WebSocket.

import type { Answer, Fields, Name } from "./commands";
import { token } from "./session";
import type { Failure, Prompt, Update } from "./types";

export class Failed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export class ControllerGone extends Error {}

export interface Listeners {
  signal?: AbortSignal;
  confirmed?: string;
  onUpdate?: (update: Exclude<Update, "attached">) => void;
  onAttached?: () => void;
  onBytes?: (bytes: Uint8Array) => void;
  onOpen?: (send: (message: object) => void) => void;
  /** `null` declines. The signal says that the command has ended meanwhile. */
  onPrompt?: (prompt: Prompt, ended: AbortSignal) => Promise<string | null>;
}

export function exchange<N extends Name>(command: N, fields: Fields<N>, listeners: Listeners = {}): Promise<Answer<N>> {
  const { signal, confirmed, onUpdate, onAttached, onBytes, onOpen, onPrompt } = listeners;
  const { ssh_config, ...rest } = fields;
  const ended = new AbortController();
  const socket = new WebSocket(`ws://${location.host}/api/socket`, ["mework", `bearer.${token()}`]);
  socket.binaryType = "arraybuffer";

  const answered = new Promise<Answer<N>>((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    signal?.addEventListener("abort", () => reject(signal.reason), { signal: ended.signal });
    socket.onclose = () => reject(new ControllerGone());
    socket.onopen = () => {
      if (ended.signal.aborted) return socket.close();
      const client = { can_ask: !!onPrompt, image_references: true, surroundings: { ssh_config } };
      socket.send(JSON.stringify({ ...rest, command, confirmed, ...client }));
      onOpen?.((message) => socket.send(new TextEncoder().encode(JSON.stringify(message))));
    };
    socket.onmessage = async ({ data }) => {
      if (typeof data !== "string") return onBytes?.(new Uint8Array(data));
      const update: Update = JSON.parse(data);
      if (update === "attached") onAttached?.();
      else if ("done" in update) resolve(update.done as Answer<N>);
      else if ("failed" in update) reject(new Failed(update.failed));
      else if ("prompt" in update)
        socket.send(JSON.stringify({ answer: await onPrompt?.(update.prompt, ended.signal) }));
      else onUpdate?.(update);
    };
  });
  return answered.finally(() => {
    ended.abort();
    socket.onmessage = null;
    // Closing one that is still connecting counts as a failure, and browsers slow down after those.
    if (socket.readyState !== WebSocket.CONNECTING) socket.close();
  });
}
