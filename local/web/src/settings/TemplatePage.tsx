import { Plus } from "lucide-react";
import { useMemo, useState } from "react";
import { report } from "../api/call";
import type { TemplateEdit, Written } from "../api/types";
import { t } from "../text/translate";
import { EntryView } from "../timeline/EntryView";
import { editMessage, entryOf, insertItem, insertItems } from "../timeline/MessageEditor";
import { Empty } from "../ui/controls";
import { type Item, Menu } from "../ui/Menu";

const SHOWN_AT_A_TIME = 100;

export function TemplatePage({
  title,
  empty,
  template,
  edit,
}: {
  title: string;
  empty: string;
  template: Written[];
  edit: (edit: TemplateEdit) => Promise<unknown>;
}) {
  const [limit, setLimit] = useState(SHOWN_AT_A_TIME);
  const entries = useMemo(() => template.slice(0, limit).map(entryOf), [template, limit]);
  const put = (at: number, remove: number) => (message: Written) => edit({ at, remove, insert: [message] });
  const menu = (at: number): Item[] => [
    { label: t("Edit"), run: () => editMessage(template[at] as Written, put(at, 1)) },
    insertItem(t("Insert above"), put(at, 0)),
    insertItem(t("Insert below"), put(at + 1, 0)),
    { label: t("Delete"), isDangerous: true, run: () => edit({ at, remove: 1, insert: [] }).catch(report) },
  ];
  return (
    <section aria-label={t("Conversation template")}>
      <h3>
        <span className="grow">{title}</span>
        <Menu items={() => insertItems(put(template.length, 0))}>
          <button type="button">
            <Plus /> {t("Add a message")}
          </button>
        </Menu>
      </h3>
      {entries.length === 0 && <Empty>{empty}</Empty>}
      {entries.map((entry, at) => (
        <EntryView key={at} entry={entry} menu={() => menu(at)} isLive={false} />
      ))}
      {template.length > limit && (
        <button type="button" className="quiet" onClick={() => setLimit(limit + SHOWN_AT_A_TIME)}>
          {t("Show more")}
        </button>
      )}
    </section>
  );
}
