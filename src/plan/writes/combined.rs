//! Inserts and updates in one statement, as a DBA expects to read them, where that is safe.

use super::{columns, upserts::updates_late};
use crate::{
    dialect::Can,
    plan::{
        Op, Step,
        changes::{Changes, Tuning},
        source::S,
        target::{Destination, T},
    },
    schema::Index,
    spec::Mode,
    sql::*,
};

pub struct Combined {
    pub step: Step,
    /// Soft-deleted rows need a statement of their own.
    pub revives_apart: bool,
}

/// Each new or changed row as it will be.
pub struct ResultingRows {
    pub rows: Select,
    pub columns: Vec<Name>,
    /// Those of the columns that an update writes.
    pub updated: Vec<Name>,
}

/// MERGE fails on a table with rules.
pub fn has_merge(changes: Changes) -> bool {
    changes.cx.dialect.templates.merge.is_some() && !changes.sync.table().has_rules
}

/// Whether a direct sync updates by an insert, which locks nothing that it reads.
pub fn is_one_upsert(changes: Changes) -> bool {
    changes.target.destinations().all(|to| combined_upsert(changes, to).is_some())
}

pub fn combined_upsert(changes: Changes, to: Destination) -> Option<Combined> {
    let writes_both = changes.applies(Op::Insert) && changes.applies(Op::Update) && changes.sync.mode != Mode::History;
    if changes.is_staged || !writes_both || updates_late(changes) {
        return None;
    }
    // MERGE takes rows in no set order, so an insert could come before the update that frees its unique value.
    let is_merged = has_merge(changes) && to.table.unique_indexes().all(|index| !index.partial);
    let revives_apart = is_merged && changes.applies(Op::Revive) && !changes.cx.can(Can::MergeConditions);
    let write = if is_merged { merge(changes, to, revives_apart) } else { on_duplicate_key(changes, to)? };
    let purpose =
        format!("Insert the new rows into {}, and update those that differ", changes.cx.label(&to.table.name));
    Some(Combined { step: Step::write(purpose, write).needs(&[Op::Insert, Op::Revive, Op::Update]), revives_apart })
}

fn merge(changes: Changes, to: Destination, revives_apart: bool) -> Write {
    let (source, target) = (changes.source, changes.target);
    let revive = (changes.applies(Op::Revive) && !revives_apart)
        .then(|| Branch { conditions: vec![target.is_soft_deleted(T)], set: columns::rewritten(changes, Op::Revive) });
    let conditions = [target.in_scope(T), target.is_live(T), vec![any(source.differs(S, T))]].concat();
    Write::Merge(Merge {
        table: to.table.reference(),
        id: T,
        using: changes.offered(S),
        on: source.same_key(S, T),
        delete: None,
        updates: revive
            .into_iter()
            .chain([Branch { conditions, set: columns::rewritten(changes, Op::Update) }])
            .collect(),
        insert: Branch { conditions: Vec::new(), set: columns::inserted(changes) },
        overrides_identity: columns::overrides_identity(changes),
    })
}

fn on_duplicate_key(changes: Changes, to: Destination) -> Option<Write> {
    let (sync, table) = (changes.sync, to.table);
    let is_plain = sync.target.scope.is_none()
        && table.unique_indexes().count() == 1
        && table.columns.iter().all(|column| !column.numbered || sync.field(&column.name).is_some());
    (changes.cx.dialect.templates.upsert.is_some() && is_plain && upsert_obstacle(changes).is_none()).then(|| {
        let ResultingRows { rows, columns, updated } = resulting_rows(changes);
        Insert { columns, on_duplicate: updated, ..Insert::new(&table.name, [], rows) }.into()
    })
}

pub const DIFFERENT_COLUMNS: &str = "inserts and updates write different columns";

pub fn writes_different_columns(changes: Changes) -> bool {
    !changes.sync.resets.is_empty() || changes.sync.soft_deletes && changes.sync.spec.update_columns.is_some()
}

/// Why an insert that turns into an update on a known key would not do the same as an update.
pub fn upsert_obstacle(changes: Changes) -> Option<&'static str> {
    let (sync, table, key) = (changes.sync, changes.sync.table(), changes.sync.key_names());
    let is_key = |index: &Index| {
        !index.partial
            && index.columns.len() == key.len()
            && index.columns.iter().all(|name| key.contains(&name.as_str()))
    };
    let is_key_unique =
        table.unique_indexes().any(is_key) && !sync.key_fields().any(|field| changes.source.can_match_null(field));
    let obstacles = [
        (!is_key_unique, "no unique index on NOT NULL columns is known to match the key"),
        (table.has_triggers(), "the target's insert triggers would fire for updated rows"),
        (sync.unfilled_columns().next().is_some(), "a NOT NULL column without a default is not copied"),
        (writes_different_columns(changes), DIFFERENT_COLUMNS),
    ];
    obstacles.into_iter().find(|(applies, _)| *applies).map(|(_, obstacle)| obstacle)
}

pub fn resulting_rows(changes: Changes) -> ResultingRows {
    let (comparison, revives) = (changes.comparison(Tuning::default()), changes.finds(Op::Revive));
    let arrives = any([comparison.is_new].into_iter().chain(revives.then(|| changes.target.is_soft_deleted(T))));
    let on_update = changes.target.tracked(Op::Update);
    let by_op = |item: Assignment| match on_update
        .iter()
        .find(|other| other.column == item.column && other.value != item.value)
    {
        Some(other) => Assignment { value: case([(arrives.clone(), item.value)], Some(other.value.clone())), ..item },
        None => item,
    };
    let values = columns::writable_fields(changes)
        .map(columns::copy)
        .chain(changes.target.tracked(Op::Insert).into_iter().map(by_op));
    let (columns, outputs): (Vec<_>, Vec<_>) =
        values.map(|item| (item.column.clone(), item.value.named(item.column))).unzip();
    let updated = columns::rewritten(changes, if revives { Op::Revive } else { Op::Update });
    ResultingRows {
        rows: comparison.rows.columns(outputs),
        columns,
        updated: updated.into_iter().map(|item| item.column).collect(),
    }
}
