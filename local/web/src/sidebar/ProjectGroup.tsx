import { ChevronRight, Ellipsis, Hand, Plus, Server } from "lucide-react";
import { type MouseEvent, useState } from "react";
import { act, call } from "../api/call";
import { on } from "../api/commands";
import { useQuery } from "../api/hooks";
import type { Listed, Preset, Project, SearchMatch } from "../api/types";
import { conversationMenu } from "../conversation/menu";
import { useDirectory } from "../state/directory";
import { show, showDraft, useNavigation } from "../state/navigation";
import { prefer, usePreferences } from "../state/preferences";
import { shortDate } from "../text/format";
import { t } from "../text/translate";
import { IconButton, Spinner } from "../ui/controls";
import { askForName, confirm } from "../ui/Dialog";
import { MachineBadge } from "../ui/Machine";
import { Match } from "../ui/Match";
import { type Item, Menu, RightClickMenu } from "../ui/Menu";

const SHOWN_AT_FIRST = 12;

export function ProjectGroup({
  project,
  conversations,
  found,
}: {
  project: Project;
  conversations: Listed[];
  found?: Map<string, SearchMatch>;
}) {
  const isSearch = !!found;
  const collapsed = usePreferences(({ collapsedProjects }) => collapsedProjects);
  const current = useNavigation(({ conversation }) => conversation);
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
  const [approaches, setApproaches] = useState(0);
  const { data: presets = [] } = useQuery("presets", approaches ? {} : null, { version: approaches });
  const approach = () => setApproaches(approaches + 1);

  const isOpen = isSearch || !collapsed.includes(project.id);
  const toggle = () =>
    prefer({ collapsedProjects: isOpen ? [...collapsed, project.id] : collapsed.filter((id) => id !== project.id) });
  const shown = conversations
    .toSorted((a, b) => Number(b.is_draft) - Number(a.is_draft))
    .filter(({ id, activity }, at) => (isOpen && at < limit) || activity === "waiting" || id === current);
  const machines = new Map(project.workspaces.map(({ key, machine }) => [key, machine]));
  return (
    <section className="project" aria-label={project.name}>
      <div className="project-row">
        <button
          data-stop={!isSearch || undefined}
          type="button"
          aria-expanded={isOpen}
          title={project.workspaces.map(({ machine, path }) => `${machine} ${path}`).join("\n")}
          onClick={toggle}
        >
          <ChevronRight className="chevron" />
          <strong className="clip">{project.name}</strong>
        </button>
        <IconButton
          icon={Plus}
          label={t("New conversation in {name}", { name: project.name })}
          onClick={() => showDraft(project.id, "project")}
        />
        <Menu items={() => projectMenu(project, presets)}>
          <IconButton
            icon={Ellipsis}
            label={t("More for {name}", { name: project.name })}
            onFocus={approach}
            onPointerEnter={approach}
          />
        </Menu>
      </div>
      <div className="chips">
        {[...machines].map(([key, machine]) => (
          <MachineBadge key={key} machine={machine} link={key} />
        ))}
      </div>
      {shown.map((listed) => (
        <ConversationLink
          key={listed.id}
          listed={listed}
          isCurrent={listed.id === current}
          match={found?.get(listed.id)}
        />
      ))}
      {isOpen && conversations.length > limit && (
        <button data-stop type="button" className="quiet more" onClick={() => setLimit(limit + 50)}>
          {t("Show more")}
        </button>
      )}
    </section>
  );
}

function ConversationLink({ listed, isCurrent, match }: { listed: Listed; isCurrent: boolean; match?: SearchMatch }) {
  const open = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    show(listed.id, "pushState", match);
  };
  return (
    <RightClickMenu items={() => conversationMenu(listed)}>
      <a
        data-stop
        href={`#conversation=${listed.id}`}
        aria-current={isCurrent ? "page" : undefined}
        title={listed.title}
        onClick={open}
      >
        {listed.is_draft ? (
          <span className="dim grow">{t("Draft")}</span>
        ) : (
          <span className="clip grow">{listed.title}</span>
        )}
        {listed.on && <Server className="dim" role="img" aria-label={t("Runs on {host}", { host: listed.on })} />}
        {listed.activity === "waiting" && <Hand className="waiting" role="img" aria-label={t("Waiting for you")} />}
        {listed.activity === "running" && <Spinner label={t("Working")} />}
        {listed.activity === "idle" && !listed.is_draft && <small>{shortDate(listed.updated)}</small>}
        {match?.snippet && (
          <small className="snippet">
            <Match snippet={match.snippet} />
          </small>
        )}
      </a>
    </RightClickMenu>
  );
}

function projectMenu({ id: project, name, workspaces, default_preset }: Project, presets: Preset[]): Item[] {
  const presetItem = (label: string, preset: string | null) => ({
    label,
    isChecked: preset === default_preset,
    run: () => act("set_default_preset", { project, preset }),
  });
  const linkItems = [...new Map(workspaces.map((workspace) => [workspace.key, workspace])).values()].map((workspace) =>
    useDirectory.getState().links[workspace.key] === "connected"
      ? {
          label: t("Disconnect {machine}", { machine: workspace.machine }),
          run: () => act("disconnect", { ...on(workspace), uninstall: false }),
        }
      : { label: t("Connect to {machine}", { machine: workspace.machine }), run: () => act("connect", on(workspace)) },
  );
  const remove = async () =>
    (await confirm(t("Remove {name}?", { name }), t("Its folders stay as they are."), t("Remove"))) &&
    act("remove_project", { project });
  return [
    {
      label: t("Default conversation preset"),
      items: [
        presetItem(t("The settings last used"), null),
        "separator",
        ...presets.map(({ name }) => presetItem(name, name)),
      ],
    },
    {
      label: t("Rename"),
      run: () => askForName(t("Rename"), name, (name) => call("rename_project", { project, name })),
    },
    ...linkItems,
    "separator",
    { label: t("Remove the project"), isDangerous: true, run: remove },
  ];
}
