// What is chosen before the first message: the preset, and whether to work in a worktree.

import { GitBranch, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { act } from "../api/call";
import { useQuery } from "../api/hooks";
import { change, useView } from "../conversation/store";
import { t } from "../text/translate";
import { Spinner } from "../ui/controls";
import { Menu } from "../ui/Menu";
import { toast } from "../ui/Toasts";

export function DraftChoices() {
  const isDraft = useView(({ is_draft }) => is_draft);
  const isInGit = useView(({ workspaces }) => workspaces[0]?.in_git);
  if (!isDraft) return null;
  return (
    <>
      {isInGit && <WorktreeSwitch />}
      <PresetChoice />
    </>
  );
}

function WorktreeSwitch() {
  const conversation = useView(({ id }) => id);
  const isOn = useView(({ workspaces }) => !!workspaces[0]?.worktree);
  const [isBusy, setBusy] = useState(false);
  const toggle = async () => {
    setBusy(true);
    const changed = isOn
      ? await act("finish_worktree", { conversation, finish: "discard" })
      : await act("open", { conversation, worktree: { name: null, copies: [] }, tail: 0 });
    for (const warning of changed?.warnings ?? []) toast(warning);
    setBusy(false);
  };
  return (
    <button
      type="button"
      className="quiet"
      aria-pressed={isOn}
      title={t("Work on a branch and in a checkout of its own")}
      disabled={isBusy}
      onClick={toggle}
    >
      {isBusy ? <Spinner /> : <GitBranch />} {t("Worktree")}
    </button>
  );
}

function PresetChoice() {
  const conversation = useView(({ id }) => id);
  const current = useView(({ preset }) => preset);
  const [approaches, setApproaches] = useState(0);
  const { data: presets = [] } = useQuery("presets", {}, { version: approaches });
  const items = () =>
    presets.map(({ name }) => ({
      label: name,
      isChecked: name === current,
      run: () => change(conversation, { preset: name }),
    }));
  const approach = () => setApproaches(approaches + 1);
  const shown = current ?? t("The settings last used");
  return (
    <Menu items={items}>
      <button
        type="button"
        className="quiet"
        title={t("Preset")}
        aria-label={`${t("Preset")}: ${shown}`}
        onFocus={approach}
        onPointerEnter={approach}
      >
        <SlidersHorizontal /> <span className="clip">{shown}</span>
      </button>
    </Menu>
  );
}
