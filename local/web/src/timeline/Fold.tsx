import { ChevronRight, type LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";

/** An entry that scrolls out of sight leaves the document, and must be as it was when it comes back. */
const chosen = new WeakMap<object, boolean>();

interface Props {
  /** What it shows. */
  of: object;
  icon: LucideIcon;
  head: ReactNode;
  startsOpen?: boolean;
  /** Shown while it is closed. */
  glimpse?: ReactNode;
  children: ReactNode;
}

export function Fold({ of, icon: Icon, head, startsOpen = false, glimpse, children }: Props) {
  const [choice, setChoice] = useState(chosen.get(of));
  const isOpen = choice ?? startsOpen;
  const toggle = () => {
    chosen.set(of, !isOpen);
    setChoice(!isOpen);
  };
  return (
    <div className="fold">
      <button type="button" className="fold-head" aria-expanded={isOpen} onClick={toggle}>
        <Icon /> {head} <ChevronRight className="chevron" />
      </button>
      {isOpen ? <div className="fold-body">{children}</div> : glimpse}
    </div>
  );
}
