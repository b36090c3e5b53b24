import { useState } from "react";

/** What the user has entered in a card or a form outlasts a reload, and a look at another conversation. */
export function useEntered<Value>(name: string, initial: Value) {
  const key = `card ${name}`;
  const [value, setValue] = useState<Value>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? initial);
  const enter = (next: Value) => {
    setValue(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [value, enter] as const;
}
