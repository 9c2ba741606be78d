//! Updates of a value that other rows reference.

use itertools::Itertools;

use super::{guards::count_children, keeps_link, owned, reach::CHILD};
use crate::{
    bind::{BoundSync, Field},
    plan::{Context, Step, changes::Changes, links::linked, source::S, target::T},
    schema::{ForeignKey, Rule},
    spec::{Mode, OnReferenced},
    sql::*,
};

fn updated_fields<'s>(sync: &'s BoundSync, key: &ForeignKey) -> Vec<&'s Field> {
    key.referenced.iter().filter_map(|name| sync.field(name)).filter(|field| field.updated).collect()
}

/// The changed rows `S`, each with its row `T`, in which a value that `key` references changes.
fn changing_parents(changes: Changes, key: &ForeignKey) -> Option<Select> {
    let (source, ops, fields) = (changes.source, changes.rewriting_ops(), updated_fields(changes.sync, key));
    (!ops.is_empty() && !fields.is_empty()).then(|| {
        let changes_value = [source.same_key(S, T), vec![any(source.differences(fields, S, T))]].concat();
        changes.changed(&ops).join(Join::inner(changes.target.aliased(T), changes_value))
    })
}

/// The keys with ON UPDATE SET NULL whose values the sync can change.
pub fn keys_cleared_by_updates<'c>(cx: &Context<'c>, sync: &BoundSync) -> Vec<&'c ForeignKey> {
    let is_cleared = |key: &&ForeignKey| key.on_update == Rule::Detach && !updated_fields(sync, key).is_empty();
    cx.catalog.foreign_keys.to(&sync.table().name).filter(is_cleared).filter(|_| sync.mode != Mode::History).collect()
}

/// The rows `CHILD` whose links the updates clear, by table.
pub fn cleared_by_updates(changes: Changes) -> Vec<(TableName, Select)> {
    let cleared = |key: &ForeignKey| {
        let children = Join::inner(changes.cx.table(&key.child).aliased(CHILD), linked(key, CHILD, T));
        Some((key.child.clone(), changing_parents(changes, key)?.join(children)))
    };
    keys_cleared_by_updates(changes.cx, changes.sync).into_iter().filter_map(cleared).collect()
}

/// A referenced value can change only where the key's ON UPDATE allows it, and does no harm.
fn guard(changes: Changes, key: &ForeignKey) -> Option<Step> {
    let (cx, parents) = (changes.cx, changing_parents(changes, key)?);
    let (is_harmed, why) = match key.on_update {
        rule if rule.forbids() => (Vec::new(), "that key has no ON UPDATE CASCADE"),
        Rule::Detach if changes.sync.spec.on_referenced == OnReferenced::Never => {
            (keeps_link(changes, key, CHILD), "that link is newer than the run, so it cannot be undone")
        }
        _ => (vec![owned::is_spoiled_by_update(changes, key)?], "ON UPDATE would make that row differ from its source"),
    };
    let (child, name) = (cx.label(&key.child), updated_fields(changes.sync, key)[0].name());
    let is_referenced =
        cx.table(&key.child).aliased(CHILD).rows().filter(linked(key, CHILD, T)).filter(is_harmed).exists();
    let reason = message![
        format!("{name} would change in a row that {child} references ("),
        changes.source.show_key(S),
        format!("), and {why}"),
    ];
    Some(changes.guard(
        format!("Refuse to change a value that {child} references"),
        parents.filter([is_referenced]),
        reason,
    ))
}

/// The guards, and the counts of the links that are cleared.
pub fn update_guards(changes: Changes) -> Vec<Step> {
    let keys = changes.cx.catalog.foreign_keys.to(&changes.sync.table().name);
    let cleared = cleared_by_updates(changes).into_iter().filter(|_| !changes.cx.is_printed());
    let counts = cleared.map(|(table, rows)| count_children(changes, &table, rows, false));
    let steps = keys.filter_map(|key| guard(changes, key)).chain(counts);
    steps.map(|step| step.needs(&changes.rewriting_ops())).collect_vec()
}
