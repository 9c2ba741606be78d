//! What each op writes to which column.

use itertools::Itertools;

use crate::{
    bind::{Field, Reset},
    dialect::Can,
    plan::{Op, changes::Changes, source::S, target::T, values::embed_beside_ours},
    sql::*,
};

pub fn copy(field: &Field) -> Assignment {
    Assignment::new(field.name(), S.column(field.name()))
}

/// A key can have a generated column, which is matched but not written.
pub fn writable_fields<'a>(changes: Changes<'a>) -> impl Iterator<Item = &'a Field> {
    changes.sync.fields.iter().filter(|field| !field.column.generated)
}

/// The default of a column in an update that also writes `earlier`.
fn default(changes: Changes, reset: &Reset, earlier: &[Assignment]) -> Expr {
    let cx = changes.cx;
    let new_value = |name: &str| {
        earlier.iter().find(|item| *item.column.text == *name).map_or_else(|| T.column(name), |item| item.value.clone())
    };
    match (&reset.expression, &cx.spell.default_value) {
        (Some(expression), _) if !cx.can(Can::ComputesDefaultInJoin) => embed_beside_ours(expression, new_value),
        (_, keyword) => keyword.as_ref().map_or_else(null, |keyword| keyword.of([])),
    }
}

/// What `op` writes to a row that exists.
pub fn rewritten(changes: Changes, op: Op) -> Vec<Assignment> {
    let sync = changes.sync;
    let is_written =
        |field: &&Field| field.updated || op == Op::Revive && !sync.is_key(field) && !field.column.always_numbered;
    let mut set = writable_fields(changes).filter(is_written).map(copy).collect_vec();
    for reset in &sync.resets {
        set.push(Assignment::new(&reset.column.name, default(changes, reset, &set)));
    }
    set.into_iter().chain(changes.target.tracked(op)).collect()
}

pub fn inserted(changes: Changes) -> Vec<Assignment> {
    writable_fields(changes)
        .filter(|field| !field.is_default)
        .map(copy)
        .chain(changes.target.tracked(Op::Insert))
        .collect()
}

/// What a row has when it arrives from another shard.
pub fn moved(changes: Changes, op: Op) -> Vec<Assignment> {
    let carried = changes.carried_columns().map(|column| Assignment::new(&column.name, S.column(&column.name)));
    let values = changes.target.tracked(op).into_iter().chain(writable_fields(changes).map(copy)).chain(carried);
    values.unique_by(|item| item.column.clone()).collect()
}

pub fn overrides_identity(changes: Changes) -> bool {
    changes.sync.fields.iter().any(|field| field.column.always_numbered)
}
