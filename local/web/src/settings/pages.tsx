import { t } from "../text/translate";
import type { Page } from "../ui/Pages";
import { AdvancedPage } from "./AdvancedPage";
import { CatalogPage } from "./CatalogPage";
import { FilesPage } from "./FilesPage";
import { RolesPage } from "./RolesPage";
import type { Catalog, Subject } from "./subject";
import { ToolsPage } from "./ToolsPage";

/** Those that a conversation and a preset share. */
export function settingsPages(subject: Subject, catalog: Catalog, leave: () => void): Page[] {
  const shared = { subject, catalog, leave };
  return [
    { id: "tools", label: t("Tools"), content: <ToolsPage subject={subject} /> },
    { id: "advanced", label: t("Advanced tools"), content: <AdvancedPage subject={subject} catalog={catalog} /> },
    { id: "skill", label: t("Skills"), content: <CatalogPage kind="skill" {...shared} /> },
    { id: "mcp", label: "MCP", content: <CatalogPage kind="mcp" {...shared} /> },
    { id: "lsp", label: t("Language servers"), content: <CatalogPage kind="lsp" {...shared} /> },
    { id: "hook", label: t("Hooks"), content: <CatalogPage kind="hook" {...shared} /> },
    { id: "roles", label: t("Agent roles"), content: <RolesPage subject={subject} catalog={catalog} /> },
    { id: "files", label: t("Set-up"), content: <FilesPage subject={subject} catalog={catalog} /> },
  ];
}
