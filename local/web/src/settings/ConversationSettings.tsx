import { Lock, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { call } from "../api/call";
import { change, currentView, useView } from "../conversation/store";
import { clockTime, dollars } from "../text/format";
import { t } from "../text/translate";
import { Dialog, openDialog } from "../ui/Dialog";
import { Pages } from "../ui/Pages";
import { PresetsPage } from "./PresetsPage";
import { settingsPages } from "./pages";
import { type Subject, useCatalog } from "./subject";

export const openSettings = () => openDialog((close) => <ConversationSettings close={close} />);

function ConversationSettings({ close }: { close: () => void }) {
  const [page, setPage] = useState("tools");
  const subject: Subject = {
    rows: useView(({ rows }) => rows),
    lock: useView(({ lock }) => lock),
    cache: useView(({ cache }) => cache),
    among: { conversation: useView(({ id }) => id) },
    pending: {},
    set: (set) => change({ set }),
    roles: useView(({ settings }) => settings.roles),
    setRoles: (roles) => call("change", { conversation: currentView().id, roles }),
  };
  // The entries' marks change with each request and when the cache goes cold, which no file shows.
  const catalog = useCatalog(subject.among, `${subject.cache?.warm_until} ${subject.lock.tool_discovery}`);
  const presets = { id: "presets", label: t("Presets"), content: <PresetsPage leave={close} /> };
  return (
    <Dialog title={t("Conversation settings")} size="large" onClose={close}>
      <Pages pages={[...settingsPages(subject, catalog, close), presets]} selected={page} onSelect={setPage} />
      <footer className="note">
        <LockNote subject={subject} />
      </footer>
    </Dialog>
  );
}

function LockNote({ subject: { lock, cache } }: { subject: Subject }) {
  if (cache && cache.invalidated_by.length > 0) {
    return (
      <p className="orange">
        <TriangleAlert />{" "}
        {t("These invalidate the cache unless they are changed back: {keys}.", {
          keys: cache.invalidated_by.join(", "),
        })}{" "}
        {cache.usd !== null && t("That costs about {cost}.", { cost: dollars(cache.usd) })}
      </p>
    );
  }
  const fixed = Object.keys(lock).filter((key) => lock[key] === "gray");
  if (fixed.some((key) => key.startsWith("tool."))) {
    return (
      <p>
        <Lock /> {t("Tool lock")}: {t("This model can't take tool changes in mid-conversation.")}
      </p>
    );
  }
  return (
    <p>
      {t("Changes are saved at once, and reach the model from the next turn.")}{" "}
      {cache && `${t("The cache is warm until")} ${clockTime(cache.warm_until)}`}
    </p>
  );
}
