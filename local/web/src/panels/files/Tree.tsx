import { ChevronRight, Ellipsis, File } from "lucide-react";
import { type DragEvent, useState } from "react";
import { on } from "../../api/commands";
import { useQuery } from "../../api/hooks";
import type { FolderEntry } from "../../api/types";
import { visible } from "../../text/format";
import { t } from "../../text/translate";
import { Empty, IconButton, Pending } from "../../ui/controls";
import { Menu, RightClickMenu } from "../../ui/Menu";
import type { Place } from "../store";
import { fileMenu, upload } from "./actions";
import { expand, openFile, parentOf, useOpened } from "./store";

const SHOWN_AT_A_TIME = 500;

interface Props {
  place: Place;
  /** How often each folder has changed. */
  changes: Partial<Record<string, number>>;
}

/** Attributes for an element on which files can be dropped. */
export const uploadsTo = (place: Place, folder: string) => ({
  onDragOver: (event: DragEvent) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  onDrop(event: DragEvent) {
    event.preventDefault();
    event.stopPropagation();
    upload(place, folder, [...event.dataTransfer.files]);
  },
});

export function Tree({ path, ...tree }: Props & { path: string }) {
  const {
    data: folder,
    error,
    reload,
  } = useQuery("list_folder", { ...on(tree.place), path }, { version: tree.changes[path] });
  const [limit, setLimit] = useState(SHOWN_AT_A_TIME);
  if (!folder) return <Pending error={error} retry={reload} />;
  if (folder.entries.length === 0) return <Empty>{t("This folder is empty.")}</Empty>;
  return (
    <ul>
      {folder.entries.slice(0, limit).map((entry) => (
        <Branch key={entry.path} entry={entry} {...tree} />
      ))}
      {folder.entries.length > limit ? (
        <li>
          <button data-stop type="button" className="quiet" onClick={() => setLimit(limit + SHOWN_AT_A_TIME)}>
            {t("Show more")}
          </button>
        </li>
      ) : (
        folder.left_out > 0 && <li className="dim">{t("{count} more are not listed.", { count: folder.left_out })}</li>
      )}
    </ul>
  );
}

function Branch({ entry, ...tree }: Props & { entry: FolderEntry }) {
  const { place } = tree;
  const { name, path, is_folder } = entry;
  const { folders, file } = useOpened(place);
  const isOpen = is_folder && folders.includes(path);
  const menu = () => fileMenu(place, entry);
  return (
    <li>
      <RightClickMenu items={menu}>
        <div className="tree-row" {...uploadsTo(place, is_folder ? path : parentOf(path))}>
          <button
            data-stop
            type="button"
            aria-expanded={is_folder ? isOpen : undefined}
            aria-current={path === file || undefined}
            onClick={() => (is_folder ? expand(place, path, !isOpen) : openFile(place, path))}
            onKeyDown={({ key }) =>
              is_folder && ["ArrowLeft", "ArrowRight"].includes(key) && expand(place, path, key === "ArrowRight")
            }
          >
            {is_folder ? <ChevronRight className="chevron" /> : <File />} <span className="clip">{visible(name)}</span>
          </button>
          <Menu items={menu}>
            <IconButton icon={Ellipsis} label={t("More for {name}", { name: visible(name) })} />
          </Menu>
        </div>
      </RightClickMenu>
      {isOpen && <Tree path={path} {...tree} />}
    </li>
  );
}
