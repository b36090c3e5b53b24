import { Lock, TriangleAlert } from "lucide-react";
import { useEffect, useState } from "react";
import { call } from "../api/call";
import { change, useView } from "../conversation/store";
import { useNavigation } from "../state/navigation";
import { clockTime, dollars } from "../text/format";
import { t } from "../text/translate";
import { Dialog, openDialog } from "../ui/Dialog";
import { Pages } from "../ui/Pages";
import { PresetsPage } from "./PresetsPage";
import { settingsPages } from "./pages";
import { RulesPage } from "./RulesPage";
import { type Subject, useCatalog } from "./subject";

interface Props {
  conversation: string;
  firstPage: string;
  close: () => void;
}

export const openSettings = (conversation: string, firstPage = "tools") =>
  openDialog((close) => <WhileShown conversation={conversation} firstPage={firstPage} close={close} />);

/** It shows the conversation's live state, so it closes when the page goes to another. */
function WhileShown(props: Props) {
  const { conversation, close } = props;
  const isWanted = useNavigation((shown) => shown.conversation === conversation);
  const isLoaded = useView(({ id }) => id === conversation);
  useEffect(() => {
    if (!isWanted) close();
  }, [isWanted, close]);
  return isWanted && isLoaded && <ConversationSettings {...props} />;
}

function ConversationSettings({ conversation, firstPage, close }: Props) {
  const [page, setPage] = useState(firstPage);
  const subject: Subject = {
    rows: useView(({ rows }) => rows),
    lock: useView(({ lock }) => lock),
    cache: useView(({ cache }) => cache),
    among: { conversation },
    pending: {},
    set: (set) => change(conversation, { set }),
    roles: useView(({ settings }) => settings.roles),
    setRoles: (roles) => call("change", { conversation, roles }),
  };
  // The entries' marks change with each request and when the cache goes cold, which no file shows.
  const catalog = useCatalog(subject.among, `${subject.cache?.warm_until} ${subject.lock.tool_discovery}`);
  const presets = {
    id: "presets",
    label: t("Presets"),
    content: <PresetsPage conversation={conversation} leave={close} />,
  };
  const rules = { id: "rules", label: t("Rules"), content: <RulesPage conversation={conversation} /> };
  return (
    <Dialog title={t("Conversation settings")} size="large" onClose={close}>
      <Pages pages={[...settingsPages(subject, catalog, close), rules, presets]} selected={page} onSelect={setPage} />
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
