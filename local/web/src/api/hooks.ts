import { useEffect, useEffectEvent, useState } from "react";
import { follow, messageOf } from "./call";
import type { Answer, Fields, Name } from "./commands";
import type { Listeners } from "./socket";

interface Query<Value> {
  /** The last answer to these fields. It stays while a reload is under way. */
  data?: Value;
  error?: string | null;
  reload: () => void;
}

/** Asks again when the fields or `version` change. With `null` for fields it doesn't ask. */
export function useQuery<N extends Name>(
  command: N,
  fields: Fields<N> | null,
  { version, onUpdate }: { version?: unknown; onUpdate?: Listeners["onUpdate"] } = {},
): Query<Answer<N>> {
  const request = JSON.stringify(fields);
  const [result, setResult] = useState<{ request: string; data?: Answer<N>; error?: string | null }>();
  const [reloads, setReloads] = useState(0);
  const notify = useEffectEvent<NonNullable<Listeners["onUpdate"]>>((update) => onUpdate?.(update));

  useEffect(() => {
    if (request === "null") return;
    const abandon = new AbortController();
    follow(command, () => JSON.parse(request), { signal: abandon.signal, onUpdate: notify }).then(
      (data) => setResult({ request, data }),
      (error) => abandon.signal.aborted || setResult({ request, error: messageOf(error) }),
    );
    return () => {
      abandon.abort();
      setResult((last) => (last?.error ? undefined : last));
    };
  }, [command, request, version, reloads]);

  return { ...(result?.request === request && result), reload: () => setReloads((count) => count + 1) };
}

/** Runs a form's work, and keeps its failure for the form to show. */
export function useAttempt() {
  const [state, setState] = useState<{ isBusy: boolean; error?: string | null }>({ isBusy: false });
  const attempt = async (work: () => Promise<unknown>) => {
    setState({ isBusy: true });
    const error = await work().then(() => null, messageOf);
    setState({ isBusy: false, error });
  };
  return { ...state, attempt };
}
