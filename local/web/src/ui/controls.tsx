import { Check, CircleAlert, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, type FormEvent, type ReactNode, useState } from "react";
import { t } from "../text/translate";
import type { Offer } from "./Toasts";

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="icon" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  return (
    <IconButton
      icon={isCopied ? Check : Copy}
      label={t("Copy")}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
      onMouseLeave={() => setCopied(false)}
    />
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Form({
  onSubmit,
  ...rest
}: { onSubmit: (value: (name: string) => string) => void } & Omit<ComponentProps<"form">, "onSubmit">) {
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    // React passes it up through portals, to whatever form opened this one.
    event.stopPropagation();
    const data = new FormData(event.currentTarget);
    onSubmit((name) => String(data.get(name) ?? ""));
  };
  return <form className="stack" autoComplete="off" spellCheck={false} onSubmit={submit} {...rest} />;
}

/** For a `select` or a `datalist`. A plain string is its own label. */
export function Options({ of }: { of: (string | [value: string, label: string])[] }) {
  return of.map((option) =>
    typeof option === "string" ? (
      <option key={option}>{option}</option>
    ) : (
      <option key={option[0]} value={option[0]}>
        {option[1]}
      </option>
    ),
  );
}

export function Spinner({ label = t("Loading") }: { label?: string }) {
  return <LoaderCircle className="spinner" role="img" aria-label={label} />;
}

export function Problem({ error, retry, offer }: { error?: string | null; retry?: () => void; offer?: Offer }) {
  if (!error) return null;
  return (
    <div className="problem" role="alert">
      <CircleAlert />
      <span>{error}</span>
      {offer && (
        <button type="button" onClick={offer.run}>
          {offer.label}
        </button>
      )}
      {retry && (
        <button type="button" onClick={retry}>
          {t("Try again")}
        </button>
      )}
    </div>
  );
}

/** Stands in for an answer that has not come. */
export function Pending({ error, retry }: ComponentProps<typeof Problem>) {
  return error ? <Problem error={error} retry={retry} /> : <Spinner />;
}

export const Empty = ({ children }: { children: ReactNode }) => <div className="empty">{children}</div>;

/** Scrolls, so the keyboard must be able to reach it. */
export function Preformatted(props: ComponentProps<"pre">) {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
  return <pre tabIndex={0} {...props} />;
}
