//! Where two servers can digest rows alike, only the rows that differ are sent, with the keys that the source lacks.
//! The sync then reads a feed of changes.

use std::{mem::discriminant, rc::Rc};

use itertools::Itertools;

use super::{BoundSync, Field, Fragment, OP, OpColumn, OrderTerm};
use crate::{
    dialect::{Can, Dialect},
    schema::{Catalog, Column, ForeignKey, Kind, Table, same_name},
    spec::{Limit, Mode, OnReferenced},
};

/// The source's column, if `field` is that column as it is and equal text means an equal value.
fn digestible<'s>(sync: &'s BoundSync, field: &Field) -> Option<&'s Column> {
    let is_plain = field.read_as.is_none() && field.reads_plainly();
    let (from, to) = (&sync.source.landing.as_ref()?.landed(field)?.from, &field.column);
    let is_alike = match &to.kind {
        Kind::Other => same_name(&from.declared, &to.declared),
        Kind::Collection | Kind::Unknown | Kind::Lob => false,
        kind => discriminant(kind) == discriminant(&from.kind) && kind.is_zoned() == from.kind.is_zoned(),
    };
    (is_plain && is_alike).then_some(from)
}

/// Whether both servers put these keys in the same order, whatever their versions and locales.
fn has_one_order(field: &Field) -> bool {
    matches!(field.column.kind, Kind::Int { .. } | Kind::Date)
}

fn has_usable_key(sync: &BoundSync, dialect: &Dialect) -> bool {
    let far = sync.source.as_written();
    let fits = |field: &Field| {
        let (to, from) = (&field.column, digestible(sync, field)?);
        let can_be_sought = match to.kind {
            Kind::Binary { .. } => dialect.spell.bytes_literal.is_some(),
            _ => has_one_order(field) || to.kind.is_text() || to.type_name() == "uuid",
        };
        let is_same = from.kind == to.kind && from.collation == to.collation && far.mask_of(&from.name).is_none();
        (can_be_sought && is_same && !to.generated).then_some(from.name.as_str())
    };
    let (Some(names), [only]) = (sync.key_fields().map(fits).collect::<Option<Vec<_>>>(), &far.shards[..]) else {
        return false;
    };
    let leads = |table: &Table, names: &[&str]| {
        table.is_unique_on(names) && table.indexes.iter().any(|index| !index.partial && index.columns.iter().eq(names))
    };
    leads(&only.table, &names)
        && leads(sync.table(), &sync.key_names())
        && (sync.key_fields().all(has_one_order) || dialect.can(Can::WindowFunctions))
}

/// Whether a row that is equal now stays as it is in this run, and no guard needs to see it.
fn can_spare_equal_rows(sync: &BoundSync, others_act: bool, catalog: &Catalog) -> bool {
    let (keys, name) = (&catalog.foreign_keys, &sync.table().name);
    let acts = |key: &ForeignKey| others_act || !key.on_delete.forbids() || !key.on_update.forbids();
    let is_linked = keys.of(name).chain(keys.to(name)).next().is_some();
    matches!(sync.mode, Mode::Mirror | Mode::Upsert)
        && sync.watermark.is_none()
        && sync.dedupe.is_empty()
        && sync.spec.min_source_rows.is_none_or(|least| least == 0)
        && sync.reject.as_ref().is_none_or(|reject| matches!(reject.max, Limit::Rows(_)) && !is_linked)
        && !sync.is_sharded()
        && !sync.sees_other_rows()
        && !sync.place.depends_on_earlier
        && !sync.place.source_waits
        && sync.pre_sql.is_empty()
        && sync.target.additions.is_empty()
        && sync.target.scope.as_ref().is_none_or(is_steady)
        && !keys.of(name).any(acts)
}

/// It gives the same in each statement, and a server can apply a range of keys below it.
fn is_steady(fragment: &Fragment) -> bool {
    !fragment.is_volatile && !fragment.may_read_clock() && !fragment.sees_other_rows && fragment.tables.is_empty()
}

fn is_worth_it(sync: &BoundSync, dialect: &Dialect) -> bool {
    let Some(outside) = sync.source.landing.as_ref().map(|landing| &landing.outside) else { return false };
    let source_rows = outside.source.shards.first().and_then(|shard| shard.table.rows).unwrap_or(0);
    let compared = || sync.fields.iter().filter(|field| field.compared || field.column.always_numbered);
    !outside.is_file
        && outside.dialect.is_kin(dialect)
        && dialect.spell.short_digest.is_some()
        && source_rows > 0
        && sync.table().rows.is_some_and(|rows| rows * 2 >= source_rows)
        && outside.source.fragments().all(is_steady)
        && compared().all(|field| digestible(sync, field).is_some())
        && has_usable_key(sync, dialect)
}

fn as_feed(sync: &mut BoundSync, dialect: &Dialect) {
    let op = Column::declare(OP, &dialect.own_types.letter, dialect);
    let key = sync.key_fields().filter_map(|field| field.value.as_column()).map(str::to_owned).collect_vec();
    // Under two orders, or a collation that ignores case, a key can be sent as gone and also with its row.
    let may_repeat = !sync.key_fields().all(has_one_order);
    let digested = sync.fields.iter().positions(|field| field.compared || field.column.always_numbered).collect();
    sync.source.landing.iter_mut().for_each(|landing| landing.digested = Some(Vec::clone(&digested)));
    let table = Rc::make_mut(&mut sync.source.shards[0].table);
    table.columns.iter_mut().for_each(|column| column.not_null &= key.contains(&column.name));
    table.columns.push(op.clone());
    if may_repeat {
        table.indexes.iter_mut().for_each(|index| (index.unique, index.primary) = (false, false));
        sync.dedupe.push(OrderTerm { value: Fragment::column(OP), descending: true, nulls_first: None });
    }
    if sync.mode == Mode::Mirror {
        for field in
            sync.fields.iter_mut().filter(|field| !key.iter().any(|name| field.value.as_column() == Some(name)))
        {
            field.value_type.not_null = false;
        }
        sync.mode = Mode::Changes;
        sync.op = Some(OpColumn { column: op, upsert: vec!["U".into()], delete: vec!["D".into()], ignore: Vec::new() });
    }
}

/// `syncs` are in their order. The caller knows that no hook comes between the digests and the writes.
pub fn send_only_differences(syncs: &mut [BoundSync], catalog: &Catalog, dialect: &Dialect) {
    if syncs.iter().flat_map(|sync| &sync.target.tables).any(|table| {
        table.has_rules || table.triggers.iter().any(|trigger| trigger.calls || !trigger.writes.is_empty())
    }) {
        return;
    }
    let others_act =
        syncs.iter().any(|sync| matches!(sync.spec.on_referenced, OnReferenced::Cascade | OnReferenced::SetNull));
    for sync in syncs {
        if is_worth_it(sync, dialect) && can_spare_equal_rows(sync, others_act, catalog) {
            as_feed(sync, dialect);
        }
    }
}
