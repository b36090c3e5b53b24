import { X } from "lucide-react";
import { create } from "zustand";
import { t } from "../text/translate";
import { IconButton } from "./controls";

const MAX_SHOWN = 4;
const MILLISECONDS = { info: 6_000, error: 20_000 };

export interface Offer {
  label: string;
  run: () => unknown;
}

type Toast = { text: string; kind: "info" | "error"; offer?: Offer };

const useToasts = create<{ all: Toast[] }>(() => ({ all: [] }));

const dismiss = (gone: Toast) => useToasts.setState(({ all }) => ({ all: all.filter((toast) => toast !== gone) }));

function accept(toast: Toast) {
  dismiss(toast);
  toast.offer?.run();
}

export function toast(text: string, kind: Toast["kind"] = "info", offer?: Offer) {
  const added = { text, kind, offer };
  useToasts.setState(({ all }) => ({ all: [...all.filter((toast) => toast.text !== text), added].slice(-MAX_SHOWN) }));
  setTimeout(() => dismiss(added), MILLISECONDS[kind]);
}

export function Toasts() {
  return useToasts(({ all }) => all).map((toast) => (
    <div key={toast.text} className={`toast ${toast.kind}`} role={toast.kind === "error" ? "alert" : "status"}>
      <span>{toast.text}</span>
      {toast.offer && (
        <button type="button" onClick={() => accept(toast)}>
          {toast.offer.label}
        </button>
      )}
      <IconButton icon={X} label={t("Dismiss")} onClick={() => dismiss(toast)} />
    </div>
  ));
}
