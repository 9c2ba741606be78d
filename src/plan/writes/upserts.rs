//! Rows that arrive in the target, or change there.

use super::{
    columns, combined::combined_upsert, history, in_batches, instants, parents, parking::parking, picked_rows,
};
use crate::{
    dialect::Can,
    plan::{
        FirstLoad, Op, Sharing, Step,
        changes::{Changes, first_load},
        source::S,
        target::{Destination, T},
    },
    spec::Mode,
    sql::*,
};

/// A sync's writes, in this order.
#[derive(Default)]
pub struct Upserts {
    /// Frees unique values, and brings the rows that change their shard.
    pub preparation: Vec<Step>,
    pub updates: Vec<Step>,
    pub inserts: Vec<Step>,
}

impl Upserts {
    pub fn in_order(self) -> Vec<Step> {
        [self.preparation, self.updates, self.inserts].concat()
    }
}

/// With `may_combine`, one statement both inserts and updates where that is safe.
pub fn upserts(changes: Changes, may_combine: bool) -> Upserts {
    let mut steps = Upserts::default();
    for to in changes.target.destinations() {
        steps.preparation.extend(parking(changes, to));
        for op in changes.moving_ops() {
            let purpose = format!("Insert into {} the rows that move there", changes.cx.label(&to.table.name));
            let rows = only_new(changes, to, changes.incoming(S, &[op]));
            steps
                .preparation
                .push(Step::write(purpose, insert(changes, to, rows, columns::moved(changes, op))).needs(&[op]));
        }
        if let Some(combined) = combined_upsert(changes, to).filter(|_| may_combine) {
            steps.updates.extend(if combined.revives_apart {
                update(changes, to, Op::Revive)
            } else {
                Default::default()
            });
            steps.inserts.push(Step { first_load: plain_load(changes, to), ..combined.step });
            continue;
        }
        match changes.sync.mode {
            Mode::History => steps.updates.extend(history::changes_to_versions(changes)),
            _ if updates_late(changes) => {}
            _ => steps.updates.extend(updates(changes, to)),
        }
        steps.inserts.extend(new_rows(changes, to));
    }
    steps
}

/// Updates wait for all inserts when they may point at rows that are not there yet.
pub(super) fn updates_late(changes: Changes) -> bool {
    !changes.sync.place.late_keys.is_empty() && changes.sync.mode != Mode::History
}

pub(super) fn updates(changes: Changes, to: Destination) -> Vec<Step> {
    changes.rewriting_ops().into_iter().rev().flat_map(|op| update(changes, to, op)).collect()
}

/// Rewrites the rows that exist: `Update` those that differ, `Revive` those that were soft-deleted.
fn update(changes: Changes, to: Destination, op: Op) -> Vec<Step> {
    let (target, name) = (changes.target, changes.cx.label(&to.table.name));
    // The insert would pass over a row that the application has added since the comparison.
    let sees_later_rows =
        !changes.cx.can(Can::StableReads) || changes.cx.is_parallel() && !leaves_keys_to_index(changes);
    let may_arrive = op == Op::Update && changes.is_staged && sees_later_rows && changes.applies(Op::Insert);
    let ops = if may_arrive { vec![op, Op::Insert] } else { vec![op] };
    let incoming = changes
        .for_joining(changes.incoming(S, &ops))
        .filter(to.is_at(S.own("rowsync_shard")))
        .filter(target.still_in_scope(T));
    let (purpose, picked) = match op {
        Op::Revive => (
            format!("Revive the rows of {name} that are back in the source"),
            incoming.filter([target.is_soft_deleted(T)]),
        ),
        _ => (
            format!("Update the rows of {name} that differ"),
            incoming.filter(target.is_live(T)).filter([any(changes.source.differs(S, T))]),
        ),
    };
    let set = columns::rewritten(changes, op);
    let correction = instants::correction(changes, to, op, &set).map(|step| step.needs(&[op]));
    let update = Step::write(purpose, picked_rows(changes, to.table, picked).update(set));
    [in_batches(changes, &ops, update)].into_iter().chain(correction).collect()
}

/// Those of the rows `S` whose key the table lacks.
fn only_new(changes: Changes, to: Destination, rows: Select) -> Select {
    if changes.sync.key.is_empty() {
        return rows;
    }
    let (join, is_new) = changes.join_target(to.table.aliased(T));
    let are_few = changes.is_staged && changes.is_large() || changes.source.noted_keys().is_some();
    let looks_up = are_few && changes.target.is_indexed() && changes.sync.spec.hints.is_empty();
    let rows = if looks_up { changes.cx.looking_up(rows, T) } else { rows };
    rows.join(join).filter([is_new])
}

fn insert(changes: Changes, to: Destination, rows: Select, values: Vec<Assignment>) -> Insert {
    let (rows, values) = parents::parents_first(changes, rows.filter(to.is_at(S.own("rowsync_shard"))), values);
    Insert { overrides_identity: columns::overrides_identity(changes), ..Insert::new(&to.table.name, values, rows) }
}

fn insert_step(changes: Changes, to: Destination, rows: Select) -> Step {
    let name = changes.cx.label(&to.table.name);
    let purpose = match changes.sync.mode {
        Mode::History => format!("Open a version in {name} for each new or changed row"),
        _ => format!("Insert the new rows into {name}"),
    };
    Step::write(purpose, insert(changes, to, rows, columns::inserted(changes)))
}

/// Workers have compared an older snapshot than the transaction's. If the application has added a key since,
/// the index fails the run, which costs less than looking for such rows.
fn leaves_keys_to_index(changes: Changes) -> bool {
    let (cx, sync) = (changes.cx, changes.sync);
    cx.is_parallel()
        && cx.can(Can::StableReads)
        && changes.is_staged
        && cx.triggers.is_empty()
        && sync.table().is_unique_on(&sync.key_names())
}

fn new_rows(changes: Changes, to: Destination) -> Option<Step> {
    // Some engines refuse an insert that omits a required column even if it has no rows. A guard speaks instead.
    let ops = Some(changes.inserting_ops()).filter(|ops| !ops.is_empty() && changes.unfilled_column().is_none())?;
    let listed = history::one_for_each_key(changes, changes.incoming(S, &ops));
    let rows = if leaves_keys_to_index(changes) { listed } else { only_new(changes, to, listed) };
    let step = Step { first_load: plain_load(changes, to), ..insert_step(changes, to, rows) };
    Some(if parents::depth_key(changes).is_some() { step.needs(&ops) } else { in_batches(changes, &ops, step) })
}

/// An INSERT … SELECT that looks for no key.
fn plain_load(changes: Changes, to: Destination) -> Option<Box<FirstLoad>> {
    first_load(changes, || {
        let sharing = changes.load_split().map_or(Sharing::Main, Sharing::Ranges);
        let rows = changes.in_ranges_if(sharing.is_ranged()).offered(S);
        insert_step(changes, to, rows).needs(&[Op::Insert]).shared(sharing)
    })
}
