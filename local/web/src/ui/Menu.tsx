import * as Context from "@radix-ui/react-context-menu";
import * as Dropdown from "@radix-ui/react-dropdown-menu";
import { Check, ChevronRight } from "lucide-react";
import type { MouseEvent, ReactElement } from "react";

interface Choice {
  label: string;
  run?: () => unknown;
  items?: Item[];
  isChecked?: boolean;
  isDisabled?: boolean;
  isDangerous?: boolean;
  keys?: string;
}

/** Text that explains the choices above it. */
interface Note {
  note: string;
}

export type Item = Choice | Note | "separator" | false;

interface Props {
  /** Called when the menu opens. */
  items: () => Item[];
  children: ReactElement;
}

export function Menu({ items, children }: Props) {
  return (
    <Dropdown.Root modal={false}>
      <Dropdown.Trigger asChild>{children}</Dropdown.Trigger>
      <Dropdown.Portal>
        <Dropdown.Content
          className="menu"
          align="end"
          sideOffset={4}
          collisionPadding={8}
          onCloseAutoFocus={keepMovedFocus}
        >
          <Items kit={Dropdown} items={items} />
        </Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}

export function RightClickMenu({ items, children }: Props) {
  return (
    <Context.Root modal={false}>
      <Context.Trigger asChild onContextMenuCapture={leaveSelectionToBrowser}>
        {children}
      </Context.Trigger>
      <Context.Portal>
        <Context.Content className="menu" collisionPadding={8}>
          <Items kit={Context} items={items} />
        </Context.Content>
      </Context.Portal>
    </Context.Root>
  );
}

/** Over selected text, the browser's own menu comes instead, with its Copy. */
function leaveSelectionToBrowser(event: MouseEvent) {
  const selection = getSelection();
  if (selection?.toString() && selection.containsNode(event.currentTarget, true)) event.stopPropagation();
}

/** An item may have put the focus somewhere on purpose. */
function keepMovedFocus(event: Event) {
  if (document.activeElement !== document.body) event.preventDefault();
}

function Items({ kit: Kit, items }: { kit: typeof Context | typeof Dropdown; items: () => Item[] }) {
  return items().map((item, at) => {
    if (!item) return null;
    if (item === "separator") return <Kit.Separator key={at} />;
    if ("note" in item)
      return (
        <Kit.Label key={at} className="menu-note">
          {item.note}
        </Kit.Label>
      );
    const { label, run, items: inner, isChecked, isDisabled, isDangerous, keys } = item;
    if (inner) {
      return (
        <Kit.Sub key={at}>
          <Kit.SubTrigger disabled={isDisabled}>
            {label} <ChevronRight />
          </Kit.SubTrigger>
          <Kit.Portal>
            <Kit.SubContent className="menu" collisionPadding={8}>
              <Items kit={Kit} items={() => inner} />
            </Kit.SubContent>
          </Kit.Portal>
        </Kit.Sub>
      );
    }
    return isChecked === undefined ? (
      <Kit.Item key={at} onSelect={run} disabled={isDisabled} data-dangerous={isDangerous}>
        {label} {keys && <kbd aria-hidden>{keys}</kbd>}
      </Kit.Item>
    ) : (
      <Kit.CheckboxItem key={at} onSelect={run} checked={isChecked}>
        {label} {isChecked && <Check />}
      </Kit.CheckboxItem>
    );
  });
}
