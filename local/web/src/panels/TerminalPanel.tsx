import { Plus, X } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import type { Workspace } from "../api/types";
import { t } from "../text/translate";
import { Empty, IconButton, Problem, Spinner } from "../ui/controls";
import { Menu } from "../ui/Menu";
import { Screen } from "./Screen";
import { askToCloseTerminal, closeTerminal, openTerminal, useTerminals } from "./terminals";

export default function TerminalPanel({ workspace, isShown }: { workspace: Workspace; isShown: boolean }) {
  const { terminals, error, reload } = useTerminals(workspace);
  const [chosen, choose] = useState<string>();
  const [ended, setEnded] = useState<string[]>([]);
  const current = terminals?.find(({ job }) => job === chosen) ?? terminals?.at(-1);
  const open = async (shell: string | null) => choose(await openTerminal(workspace, shell));

  const openTheFirst = useEffectEvent(() => terminals?.length === 0 && open(null));
  const isReady = isShown && !!terminals;
  useEffect(() => void (isReady && openTheFirst()), [isReady]);

  const shells = () => [
    { label: t("The login shell"), run: () => open(null) },
    ...workspace.shells.map((shell) => ({ label: shell, run: () => open(shell) })),
  ];
  return (
    <div className="terminals" hidden={!isShown}>
      <div className="toolbar">
        {terminals?.map(({ job, shell }, at) => (
          <span key={job} className="tab" data-current={job === current?.job}>
            <button type="button" aria-current={job === current?.job} onClick={() => choose(job)}>
              {at + 1} {shell}
            </button>
            <IconButton
              icon={X}
              label={t("Close terminal {number}", { number: at + 1 })}
              onClick={() =>
                ended.includes(job) ? closeTerminal(workspace, job) : askToCloseTerminal(workspace, { job, shell })
              }
            />
          </span>
        ))}
        <Menu items={shells}>
          <IconButton icon={Plus} label={t("New terminal")} />
        </Menu>
      </div>
      <Problem error={error} retry={reload} />
      {!terminals && !error && <Spinner />}
      {terminals?.length === 0 && <Empty>{t("No terminal is open.")}</Empty>}
      {terminals?.map((terminal) => (
        <Screen
          key={terminal.job}
          place={workspace}
          terminal={terminal}
          isShown={isShown && terminal === current}
          onEnded={() => setEnded((before) => [...before, terminal.job])}
        />
      ))}
    </div>
  );
}
