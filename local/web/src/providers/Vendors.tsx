// The providers that need no more than their name.

import { useState } from "react";
import { call } from "../api/call";
import { useAttempt, useQuery } from "../api/hooks";
import type { VendorSummary } from "../api/types";
import { t } from "../text/translate";
import { Field, Form, Problem } from "../ui/controls";
import { loadProviders, useProviders } from "./store";

export function Vendors({ onAdded }: { onAdded: (name: string) => void }) {
  const { data: vendors = [] } = useQuery("vendors", {});
  const { providers = [] } = useProviders();
  const [needy, setNeedy] = useState<VendorSummary>();
  const { attempt, isBusy, error } = useAttempt();
  const add = async ({ name }: VendorSummary, base_url?: string) => {
    await call("set_provider", {
      name,
      settings: { ...(base_url && { vendor: name, base_url }), models: {} },
      is_new: true,
    });
    await loadProviders();
    onAdded(name);
  };
  return (
    <section className="stack">
      <h3>{t("Well-known providers")}</h3>
      <div className="chips">
        {vendors
          .filter(({ name }) => providers.every((provider) => provider.name !== name))
          .map((vendor) => (
            <button
              key={vendor.name}
              type="button"
              className="chip"
              disabled={isBusy}
              aria-label={t("Add {name}", { name: vendor.title })}
              onClick={() => (vendor.needs_address ? setNeedy(vendor) : attempt(() => add(vendor)))}
            >
              + {vendor.title}
            </button>
          ))}
      </div>
      {needy && (
        <Form className="columns" onSubmit={(value) => attempt(() => add(needy, value("address").trim()))}>
          <Field label={t("The endpoint of your {name}", { name: needy.title })}>
            <input name="address" type="url" required />
          </Field>
          <button type="submit">{t("Save the address")}</button>
        </Form>
      )}
      <Problem error={error} />
    </section>
  );
}
