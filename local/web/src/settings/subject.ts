import { useState } from "react";
import { useQuery } from "../api/hooks";
import type { Among, CacheState, Mark, Role, Row, Section } from "../api/types";

/** What the pages of settings show and change: a conversation or a preset. */
export interface Subject {
  rows: Row[];
  lock: Partial<Record<string, Mark>>;
  cache: CacheState | null;
  among: Partial<Among>;
  /** Changes that are not in `rows` or the catalog yet. */
  pending: Record<string, string>;
  set: (assignments: [key: string, value: string][]) => void;
  roles: Role[];
  /** Fails if they are refused. */
  setRoles: (roles: Role[]) => Promise<unknown>;
}

export interface Catalog {
  sections?: Section[];
  error?: string | null;
  reload: () => void;
}

export const settingOf = ({ pending, rows }: Subject, key: string) =>
  pending[key] ?? rows.find((row) => row.key === key)?.value;

export const onOrOff = (isOn: boolean) => (isOn ? "on" : "off");

/** It follows the files on every machine. `version` is whatever else the entries depend on. */
export function useCatalog(among: Partial<Among>, version: unknown): Catalog {
  const [sections, setSections] = useState<Section[]>();
  const { error, reload } = useQuery("watch_catalog", among, {
    version,
    onUpdate: (update) => "catalog" in update && setSections(update.catalog),
  });
  return { sections, error, reload };
}
