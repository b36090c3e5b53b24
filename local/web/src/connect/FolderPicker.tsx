// Choosing a machine, and then a folder on it.

import { ArrowLeft, CornerLeftUp, File, Folder, Laptop, Server } from "lucide-react";
import { useRef, useState } from "react";
import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import { showDraft } from "../state/navigation";
import { t } from "../text/translate";
import { Empty, Form, IconButton, Problem, Spinner } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { moveWithArrows } from "../ui/keys";
import { LinkDot, MachineBadge } from "../ui/Machine";

/** Enough to recognise a folder by. */
const FILES_SHOWN = 20;

/** `devbox:src`, `ssh://devbox/src` or `~/src`, as opposed to a machine alone. */
const NAMES_A_FOLDER = /^[^[/]*:(?!\/\/).|:\/\/[^/]*\/.|^[/~]/;

type Open = (address: string) => Promise<unknown>;

export async function openAsProject(address: string) {
  const project = await call("open_project", { workspaces: [address] });
  await showDraft(project.id, "project");
}

export function pickFolder(title = t("Open a folder"), open: Open = openAsProject) {
  return openDialog((close) => (
    <Dialog title={title} size="medium" onClose={close}>
      <FolderPicker open={(address) => open(address).then(() => close())} />
    </Dialog>
  ));
}

export function FolderPicker({ open }: { open: Open }) {
  const [host, setHost] = useState<string | null>(null);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus among its controls
    <div data-throwaway className="picker" onKeyDown={moveWithArrows}>
      {host === null ? (
        <Hosts choose={setHost} open={open} />
      ) : (
        <Folders host={host} back={() => setHost(null)} open={open} />
      )}
    </div>
  );
}

function Hosts({ choose, open }: { choose: (host: string) => void; open: Open }) {
  const opening = useAttempt();
  const { data: hosts = [], error, reload } = useQuery("hosts", {});
  const [typed, setTyped] = useState("");
  const matching = hosts.filter(({ name }) => name.toLowerCase().includes(typed.trim().toLowerCase()));
  return (
    <>
      <Form
        className="row"
        onSubmit={() =>
          NAMES_A_FOLDER.test(typed.trim()) ? opening.attempt(() => open(typed.trim())) : choose(typed.trim())
        }
      >
        <input
          data-stop
          required
          aria-label={t("Host")}
          placeholder={t("A host's name, user@host, or ssh://user@host:port")}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <button type="submit">{t("Connect")}</button>
      </Form>
      <Problem error={opening.error} />
      <Problem error={error} retry={reload} />
      <div className="choices">
        {matching.map(({ name, machine, source, state }) => (
          <button data-stop key={name} type="button" onClick={() => choose(name)}>
            <Server /> <span className="clip grow">{machine}</span> <small>{source}</small> <LinkDot state={state} />
          </button>
        ))}
        <button data-stop type="button" onClick={() => choose("local")}>
          <Laptop /> {t("This machine")}
        </button>
      </div>
    </>
  );
}

function Folders({ host, back, open }: { host: string; back: () => void; open: Open }) {
  const [path, setPath] = useState("~");
  const { data: folder, error, reload } = useQuery("list_folder", { host, path });
  const opening = useAttempt();
  const field = useRef<HTMLInputElement>(null);
  // What has been typed counts, whether or not Enter followed it.
  const openTyped = async () => open((await call("list_folder", { host, path: field.current?.value })).address);
  const isHidden = ({ name }: { name: string }) => Number(name.startsWith("."));
  const folders = folder?.entries.filter(({ is_folder }) => is_folder).sort((a, b) => isHidden(a) - isHidden(b));
  return (
    <>
      <Form className="row" onSubmit={(value) => setPath(value("path"))}>
        <IconButton icon={ArrowLeft} label={t("Choose another machine")} onClick={back} />
        {folder && <MachineBadge machine={folder.machine} />}
        <input
          data-stop
          key={folder?.path}
          ref={field}
          name="path"
          aria-label={t("Folder")}
          defaultValue={folder?.path ?? path}
          autoFocus
        />
      </Form>
      <div className="choices">
        <Problem error={error} retry={reload} />
        {!folder && error === undefined && (
          <Empty>
            <Spinner />
          </Empty>
        )}
        {folder?.parent && (
          <button data-stop type="button" onClick={() => setPath(folder.parent ?? path)}>
            <CornerLeftUp /> {t("Parent folder")}
          </button>
        )}
        {folders?.map((entry) => (
          <button
            data-stop
            key={entry.path}
            type="button"
            data-dim={!!isHidden(entry)}
            onClick={() => setPath(entry.path)}
          >
            <Folder /> <span className="clip">{entry.name}</span>
          </button>
        ))}
        {folder?.entries
          .filter((entry) => !entry.is_folder && !isHidden(entry))
          .slice(0, FILES_SHOWN)
          .map(({ name }) => (
            <p key={name} className="row dim">
              <File /> <span className="clip">{name}</span>
            </p>
          ))}
      </div>
      <Problem error={opening.error} />
      <footer>
        <button
          type="button"
          className="primary"
          disabled={(!folder && !error) || opening.isBusy}
          onClick={() => opening.attempt(openTyped)}
        >
          {t("Open this folder")}
        </button>
      </footer>
    </>
  );
}
