import { createRoot } from "react-dom/client";
import { App } from "./App";
import { untilOnline, useSession } from "./api/session";
import { followBoard } from "./board/store";
import { leaveWhenDeleted } from "./conversation/deleted";
import { loadProviders } from "./providers/store";
import { watchForWaiting } from "./state/attention";
import { followDirectory } from "./state/directory";
import { arrive } from "./state/navigation";
import { applyPreferences, usePreferences } from "./state/preferences";
import { Boundary } from "./ui/Boundary";
import { ignoreStrayClick } from "./ui/clicks";
import { askBeforeLeaving } from "./ui/unsaved";
import "./styles/index.css";

addEventListener("click", ignoreStrayClick, { capture: true });
addEventListener("beforeunload", askBeforeLeaving);
applyPreferences();
usePreferences.subscribe(applyPreferences);
createRoot(document.getElementById("root") as HTMLElement).render(
  <Boundary>
    <App />
  </Boundary>,
);

const goOn = await arrive();
addEventListener("hashchange", async () => (await arrive())());
addEventListener("focus", loadProviders);
useSession.subscribe(({ state }, before) => state === "online" && before.state !== "online" && loadProviders());
await untilOnline();
watchForWaiting();
leaveWhenDeleted();
followDirectory();
followBoard();
goOn();
