//! Engines check a unique index row by row, so a value that another row takes over is first moved to a spare one.

use itertools::Itertools;

use super::picked_rows;
use crate::{
    bind::Field,
    dialect::Can,
    plan::{
        Form, Op, Step,
        changes::{Changes, UniqueKey},
        source::S,
        target::{Destination, T},
        values::{null_of, number_range},
    },
    schema::{Index, Kind},
    spec::Mode,
    sql::*,
};

const ARRIVING: [Op; 5] = [Op::Insert, Op::Revive, Op::Update, Op::Move, Op::ReviveElsewhere];
/// A row that gives way, numbered from 1.
const NUMBERED: RowId = RowId::known("r");

enum Spare {
    Null,
    /// Another value for each row `NUMBERED`.
    Numbered(Expr),
}

pub fn parking(changes: Changes, to: Destination) -> Vec<Step> {
    let sync = changes.sync;
    // A statement that commits by itself must leave no spare value behind.
    if changes.cx.settings.form == Form::Plain {
        return Vec::new();
    }
    if sync.key.is_empty() || sync.mode == Mode::History || changes.rewriting_ops().is_empty() && !leaves_late(changes)
    {
        return Vec::new();
    }
    let free = |index: &Index| {
        let unique = UniqueKey {
            fields: index.columns.iter().filter_map(|name| sync.field(name)).collect(),
            nulls_equal: index.nulls_equal,
        };
        let mut candidates =
            unique.fields().filter(|field| can_park(changes, field)).sorted_by_key(|field| field.column.refuses_null);
        let (field, spare) = candidates.find_map(|field| Some((field, spare(changes, to, field)?)))?;
        Some(park(changes, to, &unique, field, spare))
    };
    changes.other_unique_indexes().filter_map(free).collect()
}

fn leaves_late(changes: Changes) -> bool {
    changes.sync.place.deletes_late && changes.applies(Op::Delete)
}

fn can_park(changes: Changes, field: &Field) -> bool {
    let (sync, name) = (changes.sync, &field.column.name);
    let is_link = changes.cx.catalog.foreign_keys.of(&sync.table().name).any(|key| key.columns.contains(name));
    let bounds_scope = sync.target.scope.as_ref().is_some_and(|scope| scope.mentions(name));
    field.updated
        && !sync.is_key(field)
        && !bounds_scope
        && !field.column.numbered
        && (!is_link || parks_on_null(changes, field))
}

/// Children follow a referenced value through its spare one, but would not find their way back from NULL.
fn parks_on_null(changes: Changes, field: &Field) -> bool {
    let (table, name) = (changes.sync.table(), &field.column.name);
    !field.column.refuses_null
        && !table.unique_indexes().any(|index| index.nulls_equal && index.columns.contains(name))
        && !changes.cx.catalog.foreign_keys.to(&table.name).any(|key| key.referenced.contains(name))
}

/// A value that no row has or will have.
fn spare(changes: Changes, to: Destination, field: &Field) -> Option<Spare> {
    let (spell, column, n) = (changes.cx.spell, &field.column, NUMBERED.own("rowsync_n"));
    let extreme = |function| {
        let of = |rows: Select, id: RowId| rows.column(call(function, [id.column(field.name())]).called("v"));
        let both = RowId::fresh("e");
        let sides = [of(to.table.aliased(T).rows(), T), of(changes.incoming(S, &ARRIVING), S)];
        Query::union_all(sides).rows(both).column(call(function, [both.own("v")])).scalar()
    };
    let marked = |room: Option<u64>| message![if room.is_none_or(|room| room >= 20) { "~rowsync~" } else { "~" }, &n];
    Some(Spare::Numbered(match &column.kind {
        _ if parks_on_null(changes, field) => return Some(Spare::Null),
        Kind::Text { chars, .. } => marked(*chars),
        Kind::Binary { bytes, .. } => spell.to_bytes.of([&marked(*bytes)]),
        kind if kind.is_dated() => spell.add_days.of([&extreme("MAX"), &n]),
        kind if kind.is_number() => match number_range(column) {
            Some((_, highest)) => case(
                [(extreme("MAX").at_most(number(highest).minus(&n)), extreme("MAX").plus(&n))],
                Some(extreme("MIN").minus(&n)),
            ),
            None => extreme("MAX").plus(&n),
        },
        _ if column.declared == "uuid" => spell.spare_uuid.as_ref()?.of([]),
        _ => return None,
    }))
}

fn park(changes: Changes, to: Destination, unique: &UniqueKey, field: &Field, spare: Spare) -> Step {
    let cx = changes.cx;
    let gives_way = any(changes
        .will_change(T, &unique.fields)
        .into_iter()
        .chain(leaves_late(changes).then(|| changes.is_leaving(T))));
    let wanted = changes.incoming(S, &ARRIVING).filter(to.is_at(S.own("rowsync_shard")));
    let holders = wanted.join(Join::inner(to.table.aliased(T), changes.clash(unique, S, T))).filter([gives_way]);
    let holders = holders.distinct().columns(T.columns(changes.sync.key_names()));
    let (holders, value) = match spare {
        Spare::Null => (holders, null_of(cx.dialect, &field.column)),
        Spare::Numbered(value) => {
            let counter =
                cx.spell.row_counter.as_ref().filter(|_| !cx.can(Can::WindowFunctions)).unwrap_or(&cx.spell.row_number);
            let with =
                |rows: Select, column: Output| rows.nested(NUMBERED).column(NUMBERED.star()).column(column).stored();
            (
                with(with(holders, counter.of([]).called("rowsync_n")), value.called("rowsync_spare")),
                S.own("rowsync_spare"),
            )
        }
    };
    let purpose = format!("Free the values of {}.{} that other rows take over", cx.label(&to.table.name), field.name());
    let write = picked_rows(changes.by_stored_keys(), to.table, holders.nested(S))
        .update(vec![Assignment::new(field.name(), value)]);
    Step::write(purpose, write).needs(&[Op::Update, Op::Revive, Op::Delete])
}
