//! The statements that change the target. Each checks its condition again, because the tables may have moved.

mod columns;
mod combined;
mod cycles;
mod deletes;
mod history;
mod instants;
mod late;
mod moves;
mod parents;
mod parking;
mod plain;
mod single;
mod upserts;

pub use combined::is_one_upsert;
pub use cycles::{required_cycle_keys, with_checks_put_off};
pub use deletes::deletes;
pub use late::{fire_deferred_triggers, late_writes};
pub use moves::before_moves;
pub use parents::before_deletes;
pub use plain::{as_plain_statements, check_plain};
pub use single::{as_one_statement, check_single};
pub use upserts::{Upserts, upserts};

use super::{
    Batch, Op, Step,
    changes::Changes,
    source::S,
    target::{T, touched},
};
use crate::{
    dialect::Can,
    schema::Table,
    sql::{Join, JoinKind, Select, Touched},
};

/// The rows `T` of `table` that `picked` picks: by the keys of its rows `S`, if it has any, and by its conditions.
/// A work table drives the join, so that no unchanged row is read or locked.
fn picked_rows(changes: Changes, table: &Table, picked: Select) -> Touched {
    let leads = changes.target_leads();
    let is_forced = leads || changes.cx.can(Can::ForcedJoinOrder) && changes.store.changes.is_some();
    let kind = if is_forced { JoinKind::Forced } else { JoinKind::Inner };
    let driver = picked.from.map(|relation| Join { kind, relation, on: changes.source.same_key(S, T) });
    Touched { leads, ..touched(table, T, driver, picked.conditions) }
}

/// A step for the rows with `ops`, which `commit_every` may cut into batches.
fn in_batches(changes: Changes, ops: &[Op], step: Step) -> Step {
    let rows = changes.staged_rows(S, ops).zip(changes.sync.spec.commit_every);
    Step {
        batch: rows.map(|(rows, size)| Batch {
            rows,
            number: S.own("rowsync_n"),
            size: size.get(),
            before: Vec::new(),
            after: Vec::new(),
        }),
        ..step.needs(ops)
    }
}
