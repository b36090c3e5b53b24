//! The sums of what replies and phases cost.

use anyhow::Result;
use mework_protocol::{
    costs::{Cost, Costs},
    phased::Phase,
};
use mework_store::{
    Store,
    bill::{Bill, BillKind},
    phased_task::PhasedTask,
};

use crate::lookup;

/// Of one task and what it dispatched, or of all. A phase that is under way counts with its time so far.
pub fn costs(store: &Store, task: Option<&str>) -> Result<Costs> {
    let (bills, open, conversations_usd) = match task.map(|id| lookup::phased_task(store, id)).transpose()? {
        Some(task) => (store.bills_under(task.id)?, vec![task], None),
        None => (store.bills_of_all_tasks()?, store.open_tasks()?, store.spent_on(None)?),
    };
    let by_phase = Phase::ALL.map(|phase| Cost { name: phase.to_string(), ..Cost::default() }).into();
    let mut costs = Costs { by_phase, conversations_usd, ..Costs::default() };
    costs.total.name = "total".into();
    bills
        .into_iter()
        .chain(open.iter().filter_map(PhasedTask::bill_for_time))
        .for_each(|bill| add_to_costs(&mut costs, &bill));
    Ok(costs)
}

pub fn add_to_cost(cost: &mut Cost, bill: &Bill) {
    if bill.kind == BillKind::Reply {
        cost.replies += 1;
        cost.unpriced += u32::from(bill.usd.is_none());
        bill.tokens.into_iter().for_each(|tokens| *cost.tokens.get_or_insert_default() += tokens);
        bill.usd.into_iter().for_each(|usd| *cost.usd.get_or_insert_default() += usd);
    }
    // A review is no phase, so no transition has its time.
    if bill.kind == BillKind::Transition || bill.phase.is_none() {
        cost.seconds += bill.seconds.unwrap_or(0.0);
    }
}

fn add_to_costs(costs: &mut Costs, bill: &Bill) {
    let rows = [
        (&mut costs.by_task, bill.task.map(|id| id.to_string()).unwrap_or_default()),
        (&mut costs.by_phase, bill.phase.map_or("review".into(), |phase| phase.to_string())),
        (&mut costs.by_worker, bill.worker.clone().unwrap_or_default()),
    ];
    for (rows, name) in rows {
        let at = rows.iter().rposition(|row| row.name == name).unwrap_or_else(|| {
            rows.push(Cost { name, ..Cost::default() });
            rows.len() - 1
        });
        add_to_cost(&mut rows[at], bill);
    }
    add_to_cost(&mut costs.total, bill);
}
