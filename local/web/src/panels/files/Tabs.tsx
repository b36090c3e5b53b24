import { X } from "lucide-react";
import { below, fileName, visible } from "../../text/format";
import { t } from "../../text/translate";
import { IconButton } from "../../ui/controls";
import { confirmDiscard } from "../../ui/Dialog";
import { nameOf, type Place } from "../store";
import { closeFile, openFile, useEdited, useOpened } from "./store";

export function Tabs({ place }: { place: Place }) {
  const { tabs, file } = useOpened(place);
  const edits = useEdited();
  if (tabs.length === 0) return null;
  return (
    <section className="toolbar tabs" aria-label={t("Open files")}>
      {tabs.map((path) => {
        const isUnsaved = !!edits[nameOf({ ...place, path })];
        const hasTwin = tabs.some((other) => other !== path && fileName(other) === fileName(path));
        const name = visible(hasTwin ? below(place.path, path) : fileName(path));
        const close = async () => (!isUnsaved || (await confirmDiscard())) && closeFile(place, path);
        return (
          <span
            key={path}
            className="tab"
            data-current={path === file}
            ref={(tab) => void (path === file && tab?.scrollIntoView({ block: "nearest" }))}
          >
            <button
              type="button"
              title={path}
              aria-label={t(isUnsaved ? "Show {name}, not saved" : "Show {name}", { name })}
              aria-current={path === file}
              onClick={() => openFile(place, path)}
            >
              {name} {isUnsaved && <span className="unsaved" />}
            </button>
            <IconButton icon={X} label={t("Close {name}", { name })} onClick={close} />
          </span>
        );
      })}
    </section>
  );
}
