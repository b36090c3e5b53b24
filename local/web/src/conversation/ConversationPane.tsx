import { EllipsisVertical, Laptop, Server } from "lucide-react";
import { useEffect } from "react";
import { PhaseBar } from "../board/PhaseBar";
import { Cards } from "../cards/Cards";
import { Composer } from "../composer/Composer";
import { Queue } from "../composer/Queue";
import { useIsReconnecting } from "../connect/notices";
import { Panel } from "../panels/Panel";
import { PANELS, togglePanel } from "../panels/store";
import { openSettings } from "../settings/ConversationSettings";
import { SidebarToggle } from "../sidebar/Sidebar";
import { useDirectory } from "../state/directory";
import { prefer, usePreferences } from "../state/preferences";
import { t } from "../text/translate";
import { Timeline } from "../timeline/Timeline";
import { Empty, IconButton } from "../ui/controls";
import { shortcut } from "../ui/keys";
import { type Item, Menu } from "../ui/Menu";
import { WorktreeBar } from "../worktree/WorktreeBar";
import { moveLabel, openMove, RunsOn } from "./MoveDialog";
import { conversationMenu } from "./menu";
import { ParentBar } from "./ParentBar";
import { showPlan } from "./PlanDialog";
import { SetUpOffer } from "./SetUpOffer";
import { currentView, followConversation, useConversation, useView } from "./store";
import { Todos } from "./Todos";

/** The last conversation stays until the next has arrived, so that nothing flashes and the panel keeps its place. */
export function ConversationPane({ id }: { id: string }) {
  useEffect(() => followConversation(id), [id]);
  const shown = useConversation(({ view }) => view?.id);
  const work = useConversation(({ view }) => view?.duty);
  const parent = useConversation(({ view }) => view?.parent);
  const host = useDirectory(({ conversations }) => conversations.find((listed) => listed.id === id)?.on);
  const isReconnecting = useIsReconnecting();
  if (shown !== id && host && isReconnecting) {
    return (
      <main className="conversation">
        <header>
          <SidebarToggle />
        </header>
        <Empty>{t("It runs on {host}, and opens when that can be reached.", { host })}</Empty>
      </main>
    );
  }
  if (!shown) return null;
  return (
    <>
      <main className="conversation" key={shown} aria-busy={shown !== id}>
        <Header />
        {parent ? <ParentBar parent={parent} /> : work && <PhaseBar work={work} />}
        {!parent && !work && <WorktreeBar />}
        <Timeline />
        <div className="dock">
          {!parent && !work && <SetUpOffer />}
          <Todos />
          <Cards />
          <Queue />
          {!parent && <Composer />}
        </div>
      </main>
      <Panel />
    </>
  );
}

function menu(): Item[] {
  const view = currentView();
  const hasPlan =
    !!view.plan || view.timeline.some((entry) => entry.kind === "tool_call" && entry.call.name === "plan");
  return [
    { label: t("Conversation settings"), keys: shortcut("Ctrl+Shift+,"), run: () => openSettings(view.id) },
    { label: t("Rules"), run: () => openSettings(view.id, "rules") },
    hasPlan && { label: t("Show the plan"), run: () => showPlan(view.id) },
    { label: t("Tasks"), run: () => prefer({ panel: "tasks" }) },
    "separator",
    ...conversationMenu(view),
  ];
}

function Header() {
  const id = useView(({ id }) => id);
  const title = useDirectory(({ conversations }) => conversations.find((listed) => listed.id === id)?.title);
  const subagent = useView(({ parent }) => parent?.name);
  const projectId = useView(({ project }) => project);
  const project = useDirectory(({ projects }) => projects.find(({ id }) => id === projectId)?.name);
  const running = useView(({ tasks }) => tasks.filter(({ status }) => status === "running").length);
  const on = useView(({ on }) => on);
  const near = useView(({ workspaces }) => workspaces[0]?.host);
  const canMove = useView(({ parent, duty, is_draft }) => !parent && !duty && !is_draft);
  const { panel } = usePreferences();
  return (
    <header>
      <SidebarToggle />
      <h1 className="clip grow">
        <span className="dim">{project} / </span>
        {title || subagent || t("New task")}
      </h1>
      <RunsOn host={on} />
      {canMove && (
        <IconButton
          icon={on ? Laptop : Server}
          label={moveLabel(on)}
          onClick={() => openMove({ conversation: id }, on, near)}
        />
      )}
      {PANELS.map(({ name, label, icon }, at) => (
        <IconButton
          key={name}
          icon={icon}
          label={t(label)}
          title={`${t(label)} (${shortcut(`Alt+${at + 1}`)})`}
          aria-pressed={panel === name}
          data-count={name === "tasks" && running > 0 ? running : undefined}
          onClick={() => togglePanel(name)}
        />
      ))}
      <Menu items={menu}>
        <IconButton icon={EllipsisVertical} label={t("More for this conversation")} />
      </Menu>
    </header>
  );
}
