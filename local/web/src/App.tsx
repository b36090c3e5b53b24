import { useEffect } from "react";
import { BoardPane } from "./board/BoardPane";
import { Notices } from "./connect/notices";
import { OfflineBanner } from "./connect/OfflineBanner";
import { Welcome } from "./connect/Welcome";
import { ConversationPane } from "./conversation/ConversationPane";
import { handleShortcut } from "./shortcuts";
import { Sidebar } from "./sidebar/Sidebar";
import { useDirectory } from "./state/directory";
import { useNavigation } from "./state/navigation";
import { usePreferences } from "./state/preferences";
import { Dialogs } from "./ui/Dialog";
import { Toasts } from "./ui/Toasts";

export function App() {
  const language = usePreferences(({ language }) => language);
  const hidesSidebar = usePreferences(({ hidesSidebar }) => hidesSidebar);
  const { conversation, showsBoard, visits } = useNavigation();
  const isLoaded = useDirectory(({ isLoaded }) => isLoaded);
  useEffect(() => {
    addEventListener("keydown", handleShortcut, { capture: true });
    return () => removeEventListener("keydown", handleShortcut, { capture: true });
  }, []);
  return (
    <div className="app" key={language}>
      <OfflineBanner />
      <div className="app-columns">
        {isLoaded && (!hidesSidebar || !(conversation || showsBoard)) && <Sidebar />}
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
