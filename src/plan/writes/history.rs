//! Versions: a key has one that is open, and a change closes it or, if no time has passed, amends it.

use super::{columns, in_batches, picked_rows};
use crate::{
    dialect::Can,
    plan::{
        Op, Step,
        changes::Changes,
        source::S,
        target::{T, keeping_stamps, touched},
    },
    schema::{Column, Kind},
    sql::*,
};

/// What `op` writes to a version that it closes.
pub fn closing(changes: Changes, op: Op) -> Vec<Assignment> {
    keeping_stamps(changes.sync.table(), T, changes.target.tracked(op))
}

/// `valid_from`, if two runs can give it the same value, and the condition that `T` has the value of this run.
fn coarse_start<'a>(changes: Changes<'a>) -> Option<(&'a Column, Expr)> {
    let start = changes.sync.track.valid_from.as_ref()?;
    let value = match start.kind {
        _ if changes.sync.track.has_business_time => S.column(&start.name),
        Kind::Date | Kind::DateTime { precision: ..6, .. } => changes.target.now_for(start),
        _ => return None,
    };
    Some((start, T.column(&start.name).equals(value)))
}

/// The steps that come before new versions open.
pub fn changes_to_versions(changes: Changes) -> Vec<Step> {
    let (target, table, name) = (changes.target, changes.sync.table(), changes.target.label());
    let incoming = |ops: &[Op]| changes.for_joining(changes.incoming(S, ops)).filter(target.still_in_scope(T));
    let write = |purpose: String, ops: &[Op], picked: Select, set| {
        in_batches(changes, ops, Step::write(purpose, picked_rows(changes, table, picked).update(set)))
    };
    let whole_row = || {
        let copied = columns::writable_fields(changes).filter(|field| field.updated).map(columns::copy);
        let tracked = target.tracked(Op::Insert).into_iter();
        let is_fixed =
            |item: &Assignment| changes.sync.track.valid_from.iter().any(|start| *item.column.text == start.name);
        copied.chain(tracked.filter(|item| !is_fixed(item))).collect()
    };
    let mut steps = close_older(changes);
    if changes.applies(Op::Update) {
        let differing =
            || incoming(&[Op::Update]).filter(target.is_open(T)).filter([any(changes.source.differs(S, T))]);
        steps.extend(coarse_start(changes).map(|(_, is_recent)| {
            write(
                format!("Amend the versions in {name} that have only just opened"),
                &[Op::Update],
                differing().filter([is_recent]),
                whole_row(),
            )
        }));
        steps.push(write(
            format!("Close the versions in {name} that differ"),
            &[Op::Update],
            differing(),
            closing(changes, Op::Update),
        ));
    }
    // Where a key's versions must start at different times, one that opened and closed just now is opened again.
    let starts_apart = |(start, _): &(&Column, Expr)| {
        target.business_time().is_some() || table.is_unique_on(&[changes.sync.key_names(), vec![&start.name]].concat())
    };
    if let Some((_, is_recent)) = coarse_start(changes).filter(starts_apart).filter(|_| changes.applies(Op::Insert)) {
        let picked = incoming(&[Op::Insert]).filter([is_recent, all(target.is_open(T)).not_true()]);
        steps.push(write(
            format!("Reopen the versions in {name} that have only just closed"),
            &[Op::Insert],
            picked,
            whole_row(),
        ));
    }
    // A version that was closed by the clock can reach past the start of the one with which its key returns.
    let period = target.business_time().zip(changes.sync.track.valid_to.as_ref());
    if let Some((start, end)) = period.filter(|_| changes.applies(Op::Insert)) {
        let start = S.column(&start.name);
        let overlaps = [T.column(&end.name).above(&start), all(target.is_open(T)).not_true()];
        steps.push(write(
            format!("End the closed versions in {name} where the next ones start"),
            &[Op::Insert],
            incoming(&[Op::Insert]).filter(overlaps),
            keeping_stamps(table, T, vec![Assignment::new(&end.name, start)]),
        ));
    }
    steps
}

/// Of several open versions, all but the latest close when that one opened.
fn close_older(changes: Changes) -> Vec<Step> {
    let (sync, target) = (changes.sync, changes.target);
    if !sync.can_be_open_twice() {
        return Vec::new();
    }
    let close = sync.track.valid_from.as_ref().map(|start| {
        let (start, latest) = (T.column(&start.name), S.own("rowsync_latest"));
        let keys = changes
            .open_twice()
            .columns(T.columns(sync.key_names()))
            .column(call("MAX", [start.clone()]).called("rowsync_latest"));
        let is_older = any([start.below(&latest), all([start.is_null(), latest.is_not_null()])]);
        let driver = Join::inner(keys.aliased(S), changes.by_stored_keys().source.same_key(S, T));
        let mut set = closing(changes, Op::Update);
        let ends = set.iter_mut().filter(|item| sync.track.valid_to.iter().any(|end| *item.column.text == end.name));
        ends.for_each(|item| item.value = latest.clone());
        let rows = touched(sync.table(), T, Some(driver), [target.is_current(T), vec![is_older]].concat());
        Step::write(
            format!("Close all but the latest open version of each key in {}", target.label()),
            rows.update(set),
        )
    });
    let twice = changes.open_twice().columns(T.columns(sync.key_names())).nested(S);
    let reason = message![
        "several versions are open for ",
        changes.source.show_key(S),
        ", and none is the latest. Close all but one"
    ];
    let guard = changes.guard("Refuse a key with several open versions", twice, reason);
    close.into_iter().chain([guard]).map(|step| step.needs(&[Op::OpenTwice])).collect()
}

/// A work table lists a key once for each of its open versions that differs, and only one may open.
pub fn one_for_each_key(changes: Changes, rows: Select) -> Select {
    let earlier = RowId::fresh("w");
    match changes.staged_rows(earlier, &changes.inserting_ops()).filter(|_| changes.sync.can_be_open_twice()) {
        // Not every type has an equality, so DISTINCT serves only where the table cannot be named again.
        Some(others) if changes.cx.can(Can::ReopensTemporaryTables) => {
            let is_before = earlier.own("rowsync_n").below(S.own("rowsync_n"));
            rows.filter([others.filter(changes.source.same_key(S, earlier)).filter([is_before]).not_exists()])
        }
        Some(_) => rows.distinct(),
        None => rows,
    }
}
