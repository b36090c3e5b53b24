import { useSession } from "../api/session";
import { t } from "../text/translate";
import { FolderPicker, openAsProject } from "./FolderPicker";

export function Welcome() {
  return (
    <main className="welcome">
      <h1>{t("Where does your code live?")}</h1>
      <p>{t("Choose a machine, then a folder. Conversations and keys stay on this one.")}</p>
      <FolderPicker open={openAsProject} />
    </main>
  );
}

export function OfflineBanner() {
  const state = useSession(({ state }) => state);
  if (state === "online" || state === "starting") return null;
  return (
    <div className="banner" role="alert">
      {state === "offline" ? t("The controller is not running.") : t("This page is not signed in.")}{" "}
      {t("Nothing is lost. To go on, open the address that this prints:")} <code>mework open</code>
    </div>
  );
}
