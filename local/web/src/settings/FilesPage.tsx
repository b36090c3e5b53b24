// Accounts for the files of a set-up: what is used as it is, and what is left out, and why.

import { act } from "../api/call";
import { reviewSetUp } from "../conversation/SetUpOffer";
import { t } from "../text/translate";
import { Empty, Pending, Problem } from "../ui/controls";
import { MachineBadge } from "../ui/Machine";
import { toast } from "../ui/Toasts";
import { OtherRows } from "./OtherRows";
import type { Catalog, Subject } from "./subject";

export function FilesPage({ subject, catalog: { sections, error, reload } }: { subject: Subject; catalog: Catalog }) {
  if (error || !sections) return <Pending error={error} retry={reload} />;
  const { conversation } = subject.among;
  const chooseAgain = async () => {
    const question = { conversation, again: true };
    const setUp = await act("set_up", question);
    if (setUp === null) toast(t("There are no skills, servers, hooks or allow rules to choose."));
    if (setUp) await reviewSetUp(question, setUp);
    reload();
  };
  return (
    <>
      <div className="row">
        <small className="grow">{t("Instructions, roles, and deny and ask rules need no selecting.")}</small>
        {conversation && (
          <button type="button" onClick={chooseAgain}>
            {t("Choose what to use")}
          </button>
        )}
      </div>
      {sections.map(({ workspace, machine, path, others, error }) => (
        <section key={workspace} aria-label={workspace === null ? t("Global") : `${machine} ${path}`}>
          <h3>
            {workspace === null ? t("Global") : <span className="clip mono">{path}</span>}
            {workspace !== null && <MachineBadge machine={machine} />}
          </h3>
          <Problem error={error} retry={reload} />
          {others.length > 0 ? <OtherRows others={others} /> : <Empty>{t("None")}</Empty>}
        </section>
      ))}
    </>
  );
}
