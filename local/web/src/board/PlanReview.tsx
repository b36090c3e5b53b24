// A plan that waits at the gate. Approving binds to the text that is shown.

import { Pencil } from "lucide-react";
import { useState } from "react";
import { call } from "../api/call";
import { useAttempt } from "../api/hooks";
import type { PhasedDetails } from "../api/types";
import { mayApproveDespite } from "../cards/parts";
import { useEntered } from "../state/useEntered";
import { t } from "../text/translate";
import { useSettling } from "../ui/clicks";
import { Form, IconButton, Problem } from "../ui/controls";
import { submitOnControlEnter } from "../ui/keys";
import { Markdown } from "../ui/Markdown";
import { ArtifactEditor, useArtifactEdit } from "./ArtifactEditor";

export const useFeedback = (id: string) => useEntered(`${id} feedback`, "");

export function PlanReview({ task, reload, done }: { task: PhasedDetails; reload: () => void; done: () => void }) {
  const { id, plan_digest: digest } = task;
  const [feedback, setFeedback] = useFeedback(id);
  const [isEditing, setEditing] = useState(false);
  const { attempt, isBusy, error } = useAttempt();
  const [unsavedEdit] = useArtifactEdit(id, "_plan.md");
  const showsEditor = isEditing || !!unsavedEdit;
  const settling = useSettling(`${digest} ${showsEditor}`);
  const leave = () => {
    setFeedback("");
    done();
  };
  const decide = (decision: () => Promise<unknown>) => attempt(() => decision().then(leave).finally(reload));
  const approve = async () => (await mayApproveDespite(feedback)) && decide(() => call("approve_plan", { id, digest }));
  // An edit that is not saved keeps its editor open, so that no approval can pass it by.
  if (showsEditor) {
    const stop = () => {
      reload();
      setEditing(false);
    };
    return <ArtifactEditor id={id} name="_plan.md" close={stop} />;
  }
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must be able to reach it */}
      <div className="fills" tabIndex={0}>
        <Markdown text={task.artifacts["_plan.md"] ?? ""} />
      </div>
      <Problem error={error} />
      <Form onSubmit={() => decide(() => call("reject_plan", { id, feedback }))}>
        <textarea
          rows={2}
          value={feedback}
          onChange={({ target }) => setFeedback(target.value)}
          onKeyDown={submitOnControlEnter}
          aria-label={t("What should change?")}
          placeholder={t("What should change?")}
          required
        />
        <div className="row" {...settling}>
          <button type="button" className="primary" disabled={isBusy} onClick={approve}>
            {t("Approve the plan")}
          </button>
          <IconButton icon={Pencil} label={t("Edit the plan")} onClick={() => setEditing(true)} />
          <span className="grow" />
          <button type="submit" disabled={isBusy}>
            {t("Send feedback")}
          </button>
        </div>
      </Form>
    </>
  );
}
