import { useEffect } from "react";
import { BoardPane } from "./board/BoardPane";
import { Notices } from "./connect/notices";
import { OfflineBanner } from "./connect/OfflineBanner";
import { Welcome } from "./connect/Welcome";
import { ConversationPane } from "./conversation/ConversationPane";
import { handleShortcut } from "./shortcuts";
import { closeDrawer, useSidebar } from "./sidebar/drawer";
import { Sidebar } from "./sidebar/Sidebar";
import { useDirectory } from "./state/directory";
import { useNavigation } from "./state/navigation";
import { usePreferences } from "./state/preferences";
import { t } from "./text/translate";
import { Dialogs } from "./ui/Dialog";
import { Toasts } from "./ui/Toasts";

export function App() {
  const language = usePreferences(({ language }) => language);
  const sidebar = useSidebar();
  const { conversation, showsBoard, visits } = useNavigation();
  const isLoaded = useDirectory(({ isLoaded }) => isLoaded);
  useEffect(() => {
    addEventListener("keydown", handleShortcut, { capture: true });
    return () => removeEventListener("keydown", handleShortcut, { capture: true });
  }, []);
  return (
    <div className="app" key={language}>
      <OfflineBanner />
      <div className="app-columns" data-drawer={sidebar.isDrawer}>
        {isLoaded && sidebar.isShown && <Sidebar />}
        {sidebar.isShown && sidebar.isDrawer && (
          <button type="button" className="backdrop" aria-label={t("Close the sidebar")} onClick={closeDrawer} />
        )}
        {showsBoard ? <BoardPane /> : conversation ? <ConversationPane id={conversation} /> : visits > 0 && <Welcome />}
      </div>
      <Dialogs />
      <div className="toasts" aria-live="polite">
        <Notices />
        <Toasts />
      </div>
    </div>
  );
}
