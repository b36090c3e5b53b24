// A short conversation with a model, as `mework doctor --model` holds it.

import { Check as Passed, TriangleAlert, X } from "lucide-react";
import { useEffect, useState } from "react";
import { call, messageOf } from "../api/call";
import type { Check } from "../api/types";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { Problem, Spinner } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { loadProviders } from "./store";

/** It costs money, so it is sent once for each click, and never again by a render or a reconnect. */
export function testModel(model: string) {
  const checks = call("test_model", { model }).finally(loadProviders);
  return openDialog((close) => <ModelTest model={model} checks={checks} close={close} />);
}

function ModelTest({ model, checks, close }: { model: string; checks: Promise<Check[]>; close: () => void }) {
  const [done, setDone] = useState<Check[]>();
  const [error, setError] = useState<string | null>();
  useEffect(() => void checks.then(setDone, (failure) => setError(messageOf(failure))), [checks]);
  return (
    <Dialog title={t("Test {name}", { name: model })} size="medium" onClose={close}>
      <div className="stack checks" role="status">
        {!done && !error && (
          <p>
            <Spinner label={t("Working")} /> {t("Holding a short conversation, which costs a few cents.")}
          </p>
        )}
        {done?.map((check) => (
          <p key={check.step}>
            <Mark check={check} /> <b>{check.step}</b> <span>{visible(check.detail)}</span>
          </p>
        ))}
        <Problem error={error} />
      </div>
    </Dialog>
  );
}

function Mark({ check }: { check: Check }) {
  if (!check.ok) return <X className="failed" role="img" aria-hidden={false} aria-label={t("Failed")} />;
  if (check.is_warning)
    return <TriangleAlert className="weak" role="img" aria-hidden={false} aria-label={t("Warning")} />;
  return <Passed role="img" aria-hidden={false} aria-label={t("Passed")} />;
}
