// What the user has entered in a card or a form outlasts a reload, and a look at another conversation.

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

const useAll = create<Record<string, unknown>>()(
  persist(() => ({}), { name: "entered", storage: createJSONStorage(() => sessionStorage) }),
);

export const enteredIn = <Value>(name: string) => useAll.getState()[name] as Value | undefined;

export const forgetEntered = (name: string) => useAll.setState({ [name]: undefined });

export function useEntered<Value>(name: string, initial: Value) {
  const value = useAll((all) => all[name] as Value | undefined) ?? initial;
  return [value, (next: Value) => useAll.setState({ [name]: next })] as const;
}
