import { useEffect, useEffectEvent, useRef, useState } from "react";
import { follow, messageOf, problemOf } from "./call";
import type { Answer, Fields, Name } from "./commands";
import type { Listeners } from "./socket";

const RETRY_MILLISECONDS = 2_000;

interface Query<Value> {
  /** The last answer to these fields. It stays while a reload is under way. */
  data?: Value;
  error?: string | null;
  reload: () => void;
}

/** Calls `retry` a moment after each new `failure`. */
export function useRetry(failure: unknown, retry: () => void) {
  const due = useEffectEvent(retry);
  useEffect(() => {
    if (!failure) return;
    const timer = setTimeout(due, RETRY_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [failure]);
}

export const isUnreachable = (error: unknown) => problemOf(error)?.code === "unreachable";

/** Asks again when the fields or `version` change, and while its machine can't be reached. With `null` for fields it doesn't ask. */
export function useQuery<N extends Name>(
  command: N,
  fields: Fields<N> | null,
  { version, onUpdate }: { version?: unknown; onUpdate?: Listeners["onUpdate"] } = {},
): Query<Answer<N>> {
  const request = JSON.stringify(fields);
  const [result, setResult] = useState<{
    request: string;
    data?: Answer<N>;
    error?: string | null;
    isAway?: boolean;
  }>();
  const [reloads, setReloads] = useState(0);
  const notify = useEffectEvent<NonNullable<Listeners["onUpdate"]>>((update) => onUpdate?.(update));

  useEffect(() => {
    if (request === "null") return;
    const abandon = new AbortController();
    const onUpdate: Listeners["onUpdate"] = (update) => {
      // One that watches gives no answer, so this is how it shows that it works again.
      setResult((last) => (last?.error ? undefined : last));
      notify(update);
    };
    follow(command, () => JSON.parse(request), { signal: abandon.signal, onUpdate }).then(
      (data) => setResult({ request, data }),
      (error) =>
        abandon.signal.aborted || setResult({ request, error: messageOf(error), isAway: isUnreachable(error) }),
    );
    return () => {
      abandon.abort();
      setResult((last) => (last?.error && !last.isAway ? undefined : last));
    };
  }, [command, request, version, reloads]);

  const reload = () => setReloads((count) => count + 1);
  useRetry(result?.isAway && result, reload);
  return { ...(result?.request === request && result), reload };
}

/** Runs a form's work, and keeps its failure for the form to show. A second attempt meanwhile is dropped. */
export function useAttempt() {
  const [state, setState] = useState<{ isBusy: boolean; error?: string | null }>({ isBusy: false });
  const isUnderWay = useRef(false);
  const attempt = async (work: () => Promise<unknown>) => {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ isBusy: true });
    const error = await work().then(() => null, messageOf);
    isUnderWay.current = false;
    setState({ isBusy: false, error });
  };
  return { ...state, attempt };
}
