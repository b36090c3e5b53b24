import { useQuery } from "../api/hooks";
import { t } from "../text/translate";
import { Empty, Pending } from "../ui/controls";
import { Dialog, openDialog } from "../ui/Dialog";
import { Markdown } from "../ui/Markdown";

export const showPlan = (conversation: string) =>
  openDialog((close) => <PlanDialog conversation={conversation} close={close} />);

function PlanDialog({ conversation, close }: { conversation: string; close: () => void }) {
  const { data: view, error, reload } = useQuery("conversation", { conversation, tail: 0 });
  return (
    <Dialog title={t("Plan")} size="medium" onClose={close}>
      {!view && <Pending error={error} retry={reload} />}
      {view && (view.plan ? <Markdown text={view.plan} /> : <Empty>{t("There is no plan yet.")}</Empty>)}
    </Dialog>
  );
}
