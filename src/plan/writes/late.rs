//! What has to wait until every table of the wave has its new rows.

use super::{columns, parents, picked_rows, upserts};
use crate::{
    bind::Field,
    plan::{
        Context, Op, Step,
        changes::Changes,
        source::S,
        target::{Destination, T, keeping_stamps},
    },
    schema::Table,
    sql::*,
};

pub fn late_writes(changes: Changes) -> Vec<Step> {
    let destinations = || changes.target.destinations();
    let updates =
        destinations().filter(|_| upserts::updates_late(changes)).flat_map(|to| upserts::updates(changes, to));
    let corrections = destinations().filter_map(|to| correct_triggered_values(changes, to));
    updates
        .chain(parents::link(changes))
        .chain(corrections)
        .chain(destinations().flat_map(|to| advance_sequences(changes, to)))
        .collect()
}

/// An insert trigger that sets a copied column is put right by an update.
fn correct_triggered_values(changes: Changes, to: Destination) -> Option<Step> {
    let (sync, ops) = (changes.sync, [changes.inserting_ops(), changes.moving_ops()].concat());
    let is_spoiled = |field: &&Field| !sync.is_key(field) && (field.updated || changes.store.changes.is_some());
    let spoiled: Vec<_> = sync.fields_set_on_insert().filter(is_spoiled).collect();
    if spoiled.is_empty() || ops.is_empty() || sync.key.is_empty() {
        return None;
    }
    let inserted = changes
        .for_joining(changes.incoming(S, &ops))
        .filter(to.is_at(S.own("rowsync_shard")))
        .filter(changes.target.is_current(T));
    let picked = inserted.filter([any(changes.source.differences(spoiled.iter().copied(), S, T))]);
    let set = keeping_stamps(to.table, T, spoiled.into_iter().map(columns::copy).collect());
    let purpose =
        format!("Put back the values that insert triggers of {} have replaced", changes.cx.label(&to.table.name));
    Some(Step::write(purpose, picked_rows(changes, to.table, picked).update(set)).needs(&ops))
}

/// A query that moves the field's sequence past the greatest value in `rows`, where sequences do not follow inserts.
pub fn advance_sequence(changes: Changes, target: &Table, rows: &Expr, field: &Field) -> Option<Expr> {
    let spell = changes.cx.spell;
    let owned = spell.owned_sequence.as_ref()?.of([&Node::Quoted(table(&target.name)).into(), &text(field.name())]);
    let sequence = target.column(field.name())?.sequence.as_ref().map_or(owned, text);
    Some(spell.advance_sequence.as_ref()?.of([rows, &identifier(field.name()), &sequence]))
}

fn advance_sequences(changes: Changes, to: Destination) -> Vec<Step> {
    // A batched run that died may have left no row to insert, and only this to do.
    let ops: &[_] =
        if changes.cx.is_batched { &[] } else { &[Op::Insert, Op::Update, Op::Revive, Op::Move, Op::ReviveElsewhere] };
    // No rollback moves a sequence back.
    let is_needed = changes.applies(Op::Insert) && !changes.cx.settings.rolls_back;
    let numbered = changes.sync.fields.iter().filter(|field| field.column.numbered && is_needed);
    let advances = numbered.filter_map(|field| advance_sequence(changes, to.table, &table(&to.table.name), field));
    let step = |advance| {
        Step::execute("Advance the sequence past the copied ids", Statement::Query(Query::Given(advance))).needs(ops)
    };
    advances.map(step).collect()
}

/// A trigger that waits for the commit would change rows after they were checked.
pub fn fire_deferred_triggers(cx: &Context) -> Option<Step> {
    let is_needed = !cx.triggers.is_empty() && cx.settings.owns_transaction || cx.settings.rolls_back;
    let command = cx.spell.fire_deferred.as_ref().filter(|_| is_needed)?;
    Some(Step::execute("Fire the triggers that wait for the commit", Statement::Command(command.of([]))))
}
