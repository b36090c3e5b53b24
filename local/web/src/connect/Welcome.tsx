import { useSidebar } from "../sidebar/drawer";
import { SidebarToggle } from "../sidebar/Sidebar";
import { t } from "../text/translate";
import { FolderPicker, openAsProject } from "./FolderPicker";

export function Welcome() {
  const { isDrawer } = useSidebar();
  return (
    <main className="welcome">
      {isDrawer && <SidebarToggle />}
      <h1>{t("Where does your code live?")}</h1>
      <p>{t("Choose a machine, then a folder. Conversations and keys stay on this one.")}</p>
      <FolderPicker open={openAsProject} />
    </main>
  );
}
