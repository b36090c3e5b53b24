import * as Tabs from "@radix-ui/react-tabs";
import type { ReactNode } from "react";

export interface Page {
  id: string;
  label: ReactNode;
  content: ReactNode;
}

/** The inside of a large dialog: its pages on the left, and one of them on the right. */
export function Pages({
  pages,
  selected,
  onSelect,
}: {
  pages: Page[];
  selected: string;
  onSelect: (id: string) => void;
}) {
  return (
    <Tabs.Root className="pages" orientation="vertical" value={selected} onValueChange={onSelect}>
      <Tabs.List>
        {pages.map(({ id, label }) => (
          <Tabs.Trigger key={id} value={id}>
            {label}
          </Tabs.Trigger>
        ))}
      </Tabs.List>
      {pages.map(({ id, content }) => (
        <Tabs.Content key={id} value={id}>
          {content}
        </Tabs.Content>
      ))}
    </Tabs.Root>
  );
}
