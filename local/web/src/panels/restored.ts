import type { FileReport } from "../api/types";
import { t } from "../text/translate";
import { toast } from "../ui/Toasts";

/** Says what an undo or a redo did, and all that it did not. */
export function announceRestore(report: FileReport | undefined, deed: "undo" | "redo") {
  if (!report) return;
  for (const { machine, gaps, failures } of report.machines) {
    const problems = [...failures, ...gaps].map((problem) => `${machine}: ${problem}`);
    if (problems.length > 0) toast(problems.join("\n"), "error");
  }
  const count = report.machines.flatMap(({ files }) => files).length;
  if (deed === "undo" && count > 0 && !report.has_destroyed)
    toast(t("Files changed back: {count}. Redo brings back what they replaced.", { count }));
  else toast(t("Files changed back: {count}", { count }));
}
