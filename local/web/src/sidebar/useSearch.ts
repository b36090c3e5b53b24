import { useState } from "react";
import { useQuery } from "../api/hooks";
import { exchange } from "../api/socket";
import type { SearchResults } from "../api/types";
import { usePaused } from "../ui/usePaused";

/** `found` is by conversation. The last results stay until the next have come, and are absent while nothing is typed. */
export function useSearch(text: string) {
  const paused = usePaused(text);
  const { data, error } = useQuery("find_messages", paused ? { text: paused } : null);
  const [last, setLast] = useState<SearchResults>();
  const results = text && !error ? (data ?? last) : undefined;
  if (results !== last) setLast(results);
  return {
    found: results && new Map(results.matches.map((match) => [match.conversation, match])),
    leftOut: results?.left_out ?? 0,
    error,
    // The index catches up while the user types. If that fails, the search says why.
    prepare: () => exchange("find_messages", { text: "" }).catch(() => {}),
  };
}
