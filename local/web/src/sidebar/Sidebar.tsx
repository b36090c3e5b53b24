import { Cpu, FolderPlus, Hand, Kanban, PanelLeft, Search, Settings, SquarePen } from "lucide-react";
import { useState } from "react";
import { useBoard } from "../board/store";
import { pickFolder } from "../connect/FolderPicker";
import { openProviders } from "../providers/Providers";
import { useDirectory } from "../state/directory";
import { showBoard, startNewTask, useNavigation } from "../state/navigation";
import { prefer, usePreferences } from "../state/preferences";
import { t } from "../text/translate";
import { Empty, IconButton, Problem } from "../ui/controls";
import { moveWithArrows, shortcut } from "../ui/keys";
import { type Item, Menu } from "../ui/Menu";
import { showSidebar, useSidebar } from "./drawer";
import { ProjectGroup } from "./ProjectGroup";
import { useSearch } from "./useSearch";

export function Sidebar() {
  const { projects, conversations } = useDirectory();
  const [typed, setTyped] = useState("");
  const { found, leftOut, error, prepare } = useSearch(typed.trim());
  const { conversation: current, showsBoard } = useNavigation();
  const needsPerson = useBoard(({ tasks }) => tasks.some((task) => task.needs_person));
  // A task's transcripts are reached through the board.
  const listed = conversations.filter(
    ({ id, task, activity }) => found?.has(id) ?? (!task || activity === "waiting" || id === current),
  );
  return (
    <nav className="sidebar" aria-label={t("Projects")} onKeyDown={moveWithArrows}>
      <button type="button" className="new-task" onClick={() => startNewTask() || pickFolder()}>
        <SquarePen /> <span className="grow">{t("New task")}</span> <kbd aria-hidden>{shortcut("Alt+N")}</kbd>
      </button>
      <button
        type="button"
        className="quiet to-board"
        aria-current={showsBoard ? "page" : undefined}
        onClick={showBoard}
      >
        <Kanban /> <span className="grow">{t("Task board")}</span>
        {needsPerson && <Hand className="waiting" role="img" aria-label={t("Waiting for you")} />}
        <kbd aria-hidden>{shortcut("Alt+B")}</kbd>
      </button>
      <div className="search">
        <Search />
        <input
          data-stop
          id="search"
          type="search"
          aria-label={t("Search conversations")}
          placeholder={t("Search conversations")}
          value={typed}
          onFocus={prepare}
          onChange={(event) => setTyped(event.target.value)}
        />
      </div>
      <div className="heading">
        <span className="grow">{t("Projects")}</span>
        <IconButton icon={FolderPlus} label={t("Open a folder")} onClick={() => pickFolder()} />
      </div>
      <div className="projects">
        {projects.map((project) => {
          const own = listed.filter((conversation) => conversation.project === project.id);
          return (found || project.is_only_a_workers) && own.length === 0 ? null : (
            <ProjectGroup key={project.id} project={project} conversations={own} found={found} />
          );
        })}
        {found && listed.length === 0 && <Empty>{t("No conversation holds that.")}</Empty>}
        {leftOut > 0 && <Empty>{t("{count} more are not listed.", { count: leftOut })}</Empty>}
        <Problem error={error} />
      </div>
      <footer>
        <button type="button" className="quiet grow" onClick={openProviders}>
          <Cpu /> {t("Models and providers")}
        </button>
        <Menu items={appearance}>
          <IconButton icon={Settings} label={t("Theme and language")} />
        </Menu>
      </footer>
    </nav>
  );
}

export function SidebarToggle() {
  const { isShown } = useSidebar();
  return (
    <IconButton icon={PanelLeft} label={t("Sidebar")} aria-expanded={isShown} onClick={() => showSidebar(!isShown)} />
  );
}

function appearance(): Item[] {
  const { theme, language } = usePreferences.getState();
  return [
    { label: t("As the system"), isChecked: theme === "system", run: () => prefer({ theme: "system" }) },
    { label: t("Light"), isChecked: theme === "light", run: () => prefer({ theme: "light" }) },
    { label: t("Dark"), isChecked: theme === "dark", run: () => prefer({ theme: "dark" }) },
    "separator",
    { label: "English", isChecked: language === "en", run: () => prefer({ language: "en" }) },
    { label: "简体中文", isChecked: language === "zh-CN", run: () => prefer({ language: "zh-CN" }) },
  ];
}
