// What a login asks: whether to trust a host key, a passphrase, a password or a code.

import type { Prompt } from "../api/types";
import { t } from "../text/translate";
import { Field } from "../ui/controls";
import { FormDialog, openDialog } from "../ui/Dialog";

export async function askForLogin({ machine, kind, text }: Prompt, ended: AbortSignal): Promise<string | null> {
  const answer = await openDialog<string>((close) => {
    ended.addEventListener("abort", () => close());
    return (
      <FormDialog
        title={t("Log in to {machine}", { machine })}
        action={kind === "yes_or_no" ? t("Trust and connect") : t("Continue")}
        onClose={close}
        onSubmit={async (value) => close(kind === "yes_or_no" ? "yes" : value("answer"))}
      >
        {kind === "yes_or_no" ? (
          <p className="prose">{text.replace(/\(yes\/no.*/, "")}</p>
        ) : (
          <Field label={text}>
            <input data-throwaway name="answer" type={kind === "secret" ? "password" : "text"} />
          </Field>
        )}
      </FormDialog>
    );
  });
  return answer ?? (kind === "yes_or_no" ? "no" : null);
}
