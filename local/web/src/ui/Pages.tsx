import * as Tabs from "@radix-ui/react-tabs";
import { type ReactNode, useRef } from "react";
import { mayDrop } from "./Dialog";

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
  const root = useRef<HTMLDivElement>(null);
  const select = async (id: string) => (await mayDrop(root.current)) && onSelect(id);
  return (
    <Tabs.Root
      ref={root}
      className="pages"
      orientation="vertical"
      activationMode="manual"
      value={selected}
      onValueChange={select}
    >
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
