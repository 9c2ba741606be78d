//! Guards after the writes, for what only the server could tell.

use itertools::Itertools;

use super::LANDS_OUTSIDE;
use crate::{
    bind::Field,
    plan::{Op, Step, changes::Changes, source::S, target::T},
    schema::Trigger,
    spec::{Mode, OnReferenced},
    sql::*,
};

pub fn all_of(changes: Changes) -> Vec<Step> {
    [scope, triggered_values, triggered_deletes].into_iter().filter_map(|guard| guard(changes)).collect()
}

fn scope(changes: Changes) -> Option<Step> {
    (changes.finds(Op::HeldOutside) && !changes.can_foresee_scope()).then(|| {
        let stored =
            Join::inner(changes.target.aliased(T), [changes.source.same_key(S, T), changes.target.is_open(T)].concat());
        let rows = changes.incoming(S, &[Op::Insert, Op::Revive, Op::Update]).join(stored);
        let rows = rows.filter([all(changes.target.in_scope(T)).not_true()]);
        changes.guard(
            "Refuse a row that landed outside this sync",
            rows,
            message![LANDS_OUTSIDE, changes.source.show_key(S)],
        )
    })
}

/// What may have done it: the triggers known to set the column, or else all of them and any rule.
fn blame(changes: Changes, triggers: &[&Trigger], column: Option<&str>) -> String {
    let setters = triggers.iter().filter(|trigger| column.is_some_and(|name| trigger.sets_column(name))).collect_vec();
    let rule = (setters.is_empty() && changes.sync.table().has_rules).then(|| "a rule of the table".to_owned());
    let suspects = if setters.is_empty() { triggers.iter().collect() } else { setters };
    suspects.iter().map(|trigger| format!("the trigger {}", trigger.name)).chain(rule).join(" or ")
}

/// Undo puts rows back as far as the table's triggers let it, since they would have run on any other write too.
fn is_checked(changes: Changes, triggers: &[&Trigger]) -> bool {
    (!triggers.is_empty() || changes.sync.table().has_rules)
        && !changes.sync.key.is_empty()
        && changes.sync.spec.on_referenced != OnReferenced::Never
}

fn triggered_values(changes: Changes) -> Option<Step> {
    let (sync, source) = (changes.sync, changes.source);
    let triggers = sync.table().triggers.iter().filter(|trigger| trigger.on_insert || trigger.on_update).collect_vec();
    let ops = changes.applied_of(&[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::ReviveElsewhere]);
    let is_staged = changes.store.changes.is_some();
    // Without a work table, rows that were rightly skipped cannot be told from written ones.
    let is_all_written = sync.mode != Mode::Append && sync.spec.apply.is_none();
    if ops.is_empty() || !is_checked(changes, &triggers) || !(is_staged || is_all_written) {
        return None;
    }
    let (join, is_missing) = changes.join_target(changes.target.aliased(T));
    let spoiled = |field: &Field| {
        let was_written = (!field.updated).then(|| changes.has_op(S, &[Op::Insert]));
        let differs = all(was_written.into_iter().chain(source.differences([field], S, T)));
        (differs, text(format!("{} changes {}", blame(changes, &triggers, Some(field.name())), field.name())))
    };
    let can_differ = |field: &&Field| if is_staged { field.updated || !sync.is_key(field) } else { field.compared };
    let fields = sync.fields.iter().filter(|field| !field.is_default).filter(can_differ);
    let faults = [(is_missing, text(format!("{} drops it or changes its key", blame(changes, &triggers, None))))]
        .into_iter()
        .chain(fields.map(spoiled))
        .collect_vec();
    let rows =
        changes.incoming(S, &ops).join(join).filter([any(faults.iter().map(|(condition, _)| condition.clone()))]);
    let reason = message![
        case(faults, None),
        " (row with ",
        source.show_key(S),
        "). List the column under exclude, or drop the trigger",
    ];
    Some(changes.guard("Refuse a row that a trigger has changed", rows, reason).needs(&ops))
}

/// A trigger can call a delete off without an error.
fn triggered_deletes(changes: Changes) -> Option<Step> {
    let sync = changes.sync;
    let fires = |trigger: &&Trigger| if changes.removes_rows() { trigger.on_delete } else { trigger.on_update };
    let triggers = sync.table().triggers.iter().filter(fires).collect_vec();
    let is_needed = changes.applies(Op::Delete) && is_checked(changes, &triggers) && sync.mode != Mode::Overwrite;
    is_needed.then(|| {
        let rows = changes.leaving_rows();
        let reason =
            message![format!("{} keeps the row with ", blame(changes, &triggers, None)), changes.source.show_key(T)];
        changes.guard("Refuse a delete that a trigger has called off", rows, reason).needs(&[Op::Delete])
    })
}
