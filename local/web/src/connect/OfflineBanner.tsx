import { useSession } from "../api/session";
import { t } from "../text/translate";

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
