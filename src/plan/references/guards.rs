//! Guards and counts for the rows that reference the target.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    owned,
    reach::{CHILD, Reach, Reached, children, identity},
};
use crate::{
    plan::{
        Action, COUNTED, Guard, Op, Step,
        changes::Changes,
        delete_limit, exceeds,
        links::Fate,
        source::S,
        target::{Destination, T},
        values::show,
    },
    schema::ForeignKey,
    spec::OnReferenced,
    sql::*,
};

/// Refuses the deletes that are blocked, and counts and limits the rest. `earlier` are the reaches of other syncs.
pub fn delete_guards(changes: Changes, reach: &Reach, earlier: &[Reach]) -> Vec<Step> {
    if changes.sync.is_sharded() {
        return shard_guards(changes);
    }
    let cx = changes.cx;
    let mut steps = Vec::new();
    let mut detached = IndexMap::<_, Vec<_>>::new();
    for (key, at) in reach.keys(cx) {
        let returns = || reach.0[..at].iter().any(|above| above.table == key.child);
        let rows = || {
            children(changes, key, &reach.0[at].deleted).filter(reach.of(&key.child).and_then(|child| child.spares(cx)))
        };
        match changes.sync.fate(key, cx.catalog) {
            Fate::Deleted if !returns() => {}
            Fate::Detached => detached.entry(&key.child).or_default().push(rows()),
            Fate::Blocks if at == 0 && changes.store.kept.is_some() => {}
            _ => steps.push(blocked(changes, key, rows()).needs(&[Op::Delete])),
        }
    }
    steps.extend(owned::delete_guards(changes, reach));
    steps.extend(detached.into_iter().filter_map(|(table, rows)| count_detached(changes, table, rows)));
    for reached in reach.0.iter().filter(|reached| reached.is_cascaded) {
        steps.extend(count_deleted(changes, reached, earlier).into_iter().chain(limit_cascade(changes, reached)));
    }
    steps
}

/// Nothing follows a row out of a shard, so one that is referenced can neither go nor move.
fn shard_guards(changes: Changes) -> Vec<Step> {
    let ops = changes.removes_rows().then_some(Op::Delete).into_iter().chain(changes.moving_ops()).collect_vec();
    let guard = |(from, key): (Destination, &ForeignKey)| {
        let leaving =
            changes.staged_rows(S, &ops).filter(|_| !ops.is_empty())?.filter(from.is_at(S.own("rowsync_from")));
        let parents = leaving
            .join(Join::inner(from.table.aliased(T), changes.by_keys_of(&ops).source.same_key(S, T)))
            .columns(T.columns(&key.referenced));
        Some(blocked(changes, key, children(changes, key, &Rows::Query(parents.into()))).needs(&ops))
    };
    let keys = |from: Destination<'_>| changes.cx.catalog.foreign_keys.to(&from.table.name);
    changes.target.destinations().flat_map(|from| keys(from).map(move |key| (from, key))).filter_map(guard).collect()
}

pub(super) fn count_children(changes: Changes, table: &TableName, rows: Select, are_deleted: bool) -> Step {
    let action = Action::CountChildren { rows: rows.column(count_all()), table: changes.cx.label(table), are_deleted };
    Step::new("Count the rows that foreign keys reach", action).needs(&[Op::Delete])
}

/// A row that loses two links is one row.
fn count_detached(changes: Changes, table: &TableName, by_key: Vec<Select>) -> Option<Step> {
    let rows = match identity(changes.cx, changes.cx.table(table)) {
        _ if changes.cx.is_printed() => return None,
        Some(identity) => Query::union(
            by_key.into_iter().map(|rows| rows.columns(CHILD.columns(identity.iter().map(|column| &column.name)))),
        ),
        None => Query::union_all(by_key.into_iter().map(|rows| rows.column(number(1).called("n")))),
    };
    Some(count_children(changes, table, rows.rows(CHILD), false))
}

/// Leaves out the rows that the sync deletes itself, and those that another has counted.
fn count_deleted(changes: Changes, reached: &Reached, earlier: &[Reach]) -> Option<Step> {
    let cx = changes.cx;
    (!cx.is_printed()).then(|| {
        let is_not_own = changes.sync.writes_to(&reached.table).then(|| changes.is_leaving(CHILD).not_true());
        let is_uncounted = earlier.iter().filter_map(|other| other.of(&reached.table)?.spares(cx));
        count_children(changes, &reached.table, reached.rows(cx).filter(is_not_own).filter(is_uncounted), true)
    })
}

fn limit_cascade(changes: Changes, reached: &Reached) -> Option<Step> {
    let (cx, name) = (changes.cx, changes.cx.label(&reached.table));
    let limit = changes.writers(&reached.table).next().and_then(|writer| writer.sync.spec.max_deletes);
    let (cause, past_limit) = delete_limit(limit, cx.settings.allow_mass_delete)?;
    let whole = Relation::itself(cx.table(&reached.table).reference(), CHILD).rows().count();
    let too_many = reached.rows(cx).column(count_all().called("n")).nested(COUNTED).filter([exceeds(limit, whole)]);
    let reason = message![COUNTED.own("n"), format!(" rows of {name} would go with their parents, {past_limit}")];
    Some(
        Guard::new(too_many, changes.refusal(reason))
            .about(cause)
            .step(format!("Refuse a mass delete in {name}"))
            .needs(&[Op::Delete]),
    )
}

fn blocked(changes: Changes, key: &ForeignKey, children: Select) -> Step {
    let (cx, sync, child) = (changes.cx, changes.sync, changes.cx.label(&key.child));
    let links = key.columns.iter().filter_map(|name| cx.table(&key.child).column(name));
    let shown = concat(Itertools::intersperse(
        links.map(|link| show(cx.dialect, &CHILD.column(&link.name), &link.kind)),
        text("/"),
    ));
    let extremes =
        [("MIN", "first_key"), ("MAX", "last_key")].map(|(extreme, name)| call(extreme, [shown.clone()]).called(name));
    let summary = children.column(count_all().called("n")).columns(extremes).nested(COUNTED);
    let advice = match (sync.spec.on_referenced, sync.fate(key, cx.catalog)) {
        _ if sync.is_sharded() => "Deletes and moves in shards do not cascade",
        (_, Fate::Deleted) => "A cascade does not follow one cycle of tables inside another",
        (OnReferenced::Never, _) => "They are newer than the run, so it cannot be undone",
        (OnReferenced::SetNull, _) => "The column is NOT NULL, so on_referenced cannot clear it",
        _ => "Set on_referenced to keep, cascade or set_null",
    };
    let reason = message![
        format!("{child} references rows that would be deleted (count "),
        COUNTED.own("n"),
        format!(", {} from ", key.columns.join("/")),
        COUNTED.own("first_key"),
        " to ",
        COUNTED.own("last_key"),
        format!("). {advice}"),
    ];
    changes.guard(
        format!("Refuse to delete a row that {child} references"),
        summary.filter([COUNTED.own("n").above(0)]),
        reason,
    )
}
