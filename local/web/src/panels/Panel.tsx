import { X } from "lucide-react";
import { type KeyboardEvent, lazy, type PointerEvent, Suspense, useEffect, useState } from "react";
import { useView } from "../conversation/store";
import { prefer, usePreferences } from "../state/preferences";
import { t } from "../text/translate";
import { Boundary } from "../ui/Boundary";
import { IconButton, Options } from "../ui/controls";
import { ChangesPanel } from "./changes/ChangesPanel";
import { FilesPanel } from "./files/FilesPanel";
import { nameOf, PANELS, type Place, togglePanel, usePlace } from "./store";
import { TasksPanel } from "./TasksPanel";

const TerminalPanel = lazy(() => import("./TerminalPanel"));

const MIN_WIDTH = 320;
const KEY_STEP = 32;

export function Panel() {
  const { panel, panelWidth } = usePreferences();
  const conversation = useView(({ id }) => id);
  const workspaces = useView(({ workspaces }) => workspaces);
  const project = useView(({ project }) => project);
  const { chosen } = usePlace();
  useEffect(() => usePlace.setState({ chosen: undefined }), [conversation, project]);

  const workspace = workspaces.find((workspace) => chosen && nameOf(workspace) === nameOf(chosen)) ?? workspaces[0];
  // A terminal that has been shown stays attached, so that coming back to it costs nothing.
  const [attached, setAttached] = useState<string>();
  if (!workspace) return null;
  if (panel === "terminal" && attached !== nameOf(workspace)) setAttached(nameOf(workspace));

  const place: Place = panel === "files" ? (chosen ?? workspace) : workspace;
  const places = new Map([...workspaces, place].map((place) => [nameOf(place), place]));
  const label = t(PANELS.find(({ name }) => name === panel)?.label ?? "Files");
  return (
    <aside className="panel" hidden={!panel} aria-label={label} style={{ flexBasis: panelWidth }}>
      <Resizer width={panelWidth} />
      <header>
        <h2>{label}</h2>
        {panel !== "tasks" && places.size > 1 ? (
          <select
            className="grow"
            aria-label={t("Workspace")}
            value={nameOf(place)}
            onChange={({ target }) => usePlace.setState({ chosen: places.get(target.value) })}
          >
            <Options of={[...places.keys()]} />
          </select>
        ) : (
          <small className="clip grow">{panel !== "tasks" && nameOf(place)}</small>
        )}
        <IconButton icon={X} label={t("Close the panel")} onClick={() => togglePanel(null)} />
      </header>
      <Boundary>
        {panel === "files" && <FilesPanel key={nameOf(place)} place={place} />}
        {panel === "changes" && <ChangesPanel key={`${conversation} ${nameOf(workspace)}`} workspace={workspace} />}
        {panel === "tasks" && <TasksPanel key={conversation} />}
        <Suspense>
          {attached === nameOf(workspace) && (
            <TerminalPanel key={attached} workspace={workspace} isShown={panel === "terminal"} />
          )}
        </Suspense>
      </Boundary>
    </aside>
  );
}

function Resizer({ width }: { width: number }) {
  const resize = (to: number) =>
    prefer({ panelWidth: Math.round(Math.max(MIN_WIDTH, Math.min(to, innerWidth - MIN_WIDTH))) });
  const drag = (event: PointerEvent) =>
    event.currentTarget.hasPointerCapture(event.pointerId) && resize(innerWidth - event.clientX);
  const nudge = ({ key }: KeyboardEvent) => resize(width + ({ ArrowLeft: KEY_STEP, ArrowRight: -KEY_STEP }[key] ?? 0));
  return (
    <hr
      tabIndex={0}
      aria-label={t("Width of the panel")}
      aria-orientation="vertical"
      aria-valuenow={width}
      aria-valuemin={MIN_WIDTH}
      aria-valuemax={innerWidth}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={nudge}
    />
  );
}
