//! The limit on deletes.

use super::source::distrusts_empty;
use crate::{
    dialect::Can,
    plan::{COUNTED, Cause, Ceiling, Guard, Op, Step, Whole, changes::Changes, delete_limit, exceeds},
    spec::Mode,
    sql::*,
};

fn limit(changes: Changes) -> Option<(Cause, String)> {
    delete_limit(changes.sync.spec.max_deletes, changes.cx.settings.allow_mass_delete)
        .filter(|_| changes.applies(Op::Delete))
}

/// None on a night when an upsert deletes nothing, so that the target is not counted then.
fn rows_at_risk(changes: Changes) -> Select {
    changes.target.current_rows().filter(changes.refresh_is_due())
}

/// A direct DELETE looks at the source again, so where reads can differ its result is checked as well.
/// This variable then has the number of rows before it.
fn rows_before(changes: Changes) -> Option<Variable> {
    let cx = changes.cx;
    let is_stable = cx.can(Can::SerialTransactions)
        || cx.can(Can::StableReads) && cx.settings.owns_transaction
        || changes.source.copy.is_some();
    let can_recheck = cx.can(Can::Variables) && !cx.settings.form.is_stateless() && !cx.only_reads();
    (limit(changes).is_some() && !changes.is_staged && !is_stable && can_recheck)
        .then(|| Variable { name: format!("rows_{}", changes.index + 1), declared: "bigint".into() })
}

pub fn before(changes: Changes) -> Vec<Step> {
    let Some((cause, past_limit)) = limit(changes) else { return Vec::new() };
    let (rows, variable) = (rows_at_risk(changes), rows_before(changes));
    let whole = variable.as_ref().map_or(Whole::Rows(rows.clone().into()), |variable| Whole::Counted(variable.into()));
    let count = variable.map(|variable| {
        Step::execute(
            format!("Count the rows of {}", changes.target.label()),
            Statement::Assign(variable, rows.column(count_all())),
        )
    });
    let gained = changes.applied_of(if changes.sync.mode == Mode::Reload { &[Op::Insert, Op::Revive] } else { &[] });
    let spared = changes.store.kept.as_ref().map(|_| Op::Kept).into_iter().chain(gained);
    let sum = [(Op::Delete, 1)].into_iter().chain(spared.map(|op| (op, -1))).collect();
    let refusal = changes.refusal(message![COUNTED.own("n"), format!(" rows would go, {past_limit}")]);
    let guard =
        Guard::limiting(changes.total(&sum), Ceiling { sum, limit: changes.sync.spec.max_deletes, whole }, refusal);
    count
        .into_iter()
        .chain([guard.about(cause).step("Refuse a mass delete")])
        .map(|step| step.needs(&[Op::Delete]))
        .collect()
}

/// Runs right after the deletes, or for a reload after its inserts.
pub fn after(changes: Changes) -> Option<Step> {
    let (before, n) = (Expr::from(&rows_before(changes)?), COUNTED.own("n"));
    let lost = rows_at_risk(changes).column(before.minus(count_all()).called("n")).nested(COUNTED);
    let is_emptied = distrusts_empty(changes).then(|| {
        let is_source_empty = (changes.sync.mode != Mode::Reload).then(|| changes.source.has_rows().negated());
        all([n.above(0), n.equals(&before)].into_iter().chain(is_source_empty))
    });
    let rows = lost.filter([any([exceeds(changes.sync.spec.max_deletes, before)].into_iter().chain(is_emptied))]);
    let purpose = "Refuse a mass delete again, in case the source changed meanwhile";
    Some(changes.guard(purpose, rows, text("the source is now empty, or past max_deletes")).needs(&[Op::Delete]))
}
