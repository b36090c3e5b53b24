import { MachineBadge } from "../ui/Machine";
import { useConversation } from "./store";

/** A machine goes without saying if all of the conversation's work is there. */
export function OtherMachine({ machine }: { machine: string }) {
  const isTheOnlyOne = useConversation(({ view }) =>
    view?.workspaces.every((workspace) => workspace.machine === machine),
  );
  return isTheOnlyOne ? null : <MachineBadge machine={machine} />;
}
