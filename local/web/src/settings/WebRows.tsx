import { useQuery } from "../api/hooks";
import { openWebServices } from "../providers/WebServices";
import { t } from "../text/translate";
import { SelectRow, SwitchRow } from "./SettingRow";
import { onOrOff, type Subject, settingOf } from "./subject";

export const searchBackends = (): [string, string][] => [
  ["none", t("Off")],
  ["native", t("The provider's own")],
  ["searxng", "SearXNG"],
  ["tavily", "Tavily"],
  ["exa", "Exa"],
];

export function WebRows({ subject }: { subject: Subject }) {
  const { data, reload } = useQuery("web_settings", {});
  const search = settingOf(subject, "web_search") ?? "";
  const lack = data?.lacks[search];
  const row = (key: string) => ({
    mark: subject.lock[key],
    whyFixed: t("It has been used, or this model can't take tool changes."),
    value: settingOf(subject, key) ?? "",
    choose: (value: string) => subject.set([[key, value]]),
  });
  return (
    <>
      <SwitchRow
        label={t("Web access")}
        hint={t("Searching and fetching, from this machine")}
        mark={subject.lock.web}
        isOn={settingOf(subject, "web") === "on"}
        toggle={(isOn) => subject.set([["web", onOrOff(isOn)]])}
        actions={
          <button type="button" onClick={() => openWebServices().then(reload)}>
            {t("Services and limits")}
          </button>
        }
      />
      <SelectRow
        label={t("Web search")}
        hint={lack ?? (search === "native" ? t("Anthropic and OpenAI Responses have one") : null)}
        badges={lack && <span className="badge bad">{t("Not set up")}</span>}
        options={searchBackends()}
        {...row("web_search")}
      />
      <SelectRow
        label={t("Web fetch")}
        options={[
          ["none", t("Off")],
          ["direct", t("Direct")],
          ["native", t("The provider's own")],
        ]}
        hint={settingOf(subject, "web_fetch") === "native" ? t("Only Anthropic has one") : null}
        {...row("web_fetch")}
      />
    </>
  );
}
