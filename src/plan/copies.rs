//! Copies sources at one instant, for a run whose transaction has no snapshot that would last.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Context, Step,
    changes::Changes,
    source::{Filling, S},
    strategy,
    tables::{self, own_table, with_index},
};
use crate::{
    dialect::Can,
    schema::{Column, TableName},
    sql::*,
};

/// The wave at whose start this sync's source is copied, if it is.
pub fn wave_of(changes: Changes) -> Option<usize> {
    let (cx, sync, place) = (changes.cx, changes.sync, &changes.sync.place);
    // A snapshot ends with the first batch, and only a work table or the ranges of a first load outlast it.
    let reads_before_batches = place.wave == 0 && (changes.is_staged || changes.load_split().is_some());
    let is_needed = cx.settings.copies_sources || cx.is_batched && !reads_before_batches && cx.settings.may_create;
    // Direct steps each read the source anew.
    let converts_often =
        cx.is_printed() || !changes.is_staged && changes.load_split().is_none() && !cx.settings.takes_digests;
    let converts_once = converts_often && changes.source.parses_text() && strategy::has_work_tables_free(changes);
    let is_own = |name: &TableName| cx.catalog.tables.get(name).is_some_and(|table| table.planned);
    let is_live = sync.source.selector.is_none() && !sync.reads.iter().any(is_own);
    let asks_target = sync.watermark.is_some() || sync.capture.is_some();
    let waits = place.source_waits || asks_target && place.depends_on_earlier;
    ((is_needed || converts_once) && is_live && !cx.only_reads()).then_some(if waits || !is_needed {
        place.wave
    } else {
        0
    })
}

fn fill(cx: &Context, filling: &Filling, rows: Select, values: impl Iterator<Item = Expr>) -> Step {
    let columns = filling.work.table.columns.iter();
    let values = columns.zip(values).map(|(column, value)| Assignment::new(&column.name, value)).collect();
    tables::fill(
        format!("Convert and copy a source into {}", cx.label(&filling.work.table.name)),
        &filling.work,
        values,
        rows,
    )
}

fn values(filling: &Filling) -> Vec<Expr> {
    S.columns(filling.work.table.columns.iter().map(|column| &column.name))
}

/// The steps that fill all copies from one state of the database.
pub fn steps(cx: &Context, fillings: &[Filling]) -> Vec<Step> {
    if fillings.len() > 1 && !cx.can(Can::StableReads) && (cx.settings.copies_sources || cx.is_batched) {
        return by_one_statement(cx, fillings);
    }
    fillings.iter().map(|filling| fill(cx, filling, filling.rows.clone(), values(filling).into_iter())).collect()
}

fn is_string(column: &Column) -> bool {
    column.kind.has_collation() || column.kind.is_binary()
}

/// The columns of the table that holds the rows of all sources. Sources share one where a UNION keeps each value
/// as it is: strings as bytes, and other values if they come from one type and go to one type.
#[derive(Default)]
struct Slots(IndexMap<(String, usize), Column>);

impl Slots {
    /// For each column of the filling at `part`, the position of its slot.
    fn take(&mut self, cx: &Context, part: usize, filling: &Filling) -> Vec<usize> {
        let mut taken = HashMap::<String, usize>::new();
        let slot = |(column, origin): (&Column, &Option<String>)| {
            let kind = match origin {
                _ if is_string(column) => String::new(),
                Some(origin) => format!("{origin} to {}", column.declared),
                None if column.kind.is_zoned() => format!("{} of {part}", column.declared),
                None => column.declared.clone(),
            };
            let (turn, name) = (taken.entry(kind.clone()).or_default(), format!("rowsync_{}", self.0.len() + 1));
            *turn += 1;
            let entry = self.0.entry((kind, *turn));
            let position = entry.index();
            entry.or_insert_with(|| match is_string(column) {
                true => Column::declare(name, &cx.dialect.own_types.bytes, cx.dialect),
                false => column.values_as(name),
            });
            position
        };
        filling.work.table.columns.iter().zip(&filling.origins).map(slot).collect()
    }
}

/// Each statement has its own snapshot, and writes one table. So the rows pass through a table that all share.
fn by_one_statement(cx: &Context, fillings: &[Filling]) -> Vec<Step> {
    let mut slots = Slots::default();
    let positions = fillings.iter().enumerate().map(|(part, filling)| slots.take(cx, part, filling)).collect_vec();
    let mut shape = own_table(cx, TableName::default(), &[("rowsync_part", &cx.dialect.own_types.count)]);
    shape.columns.extend(slots.0.into_values());
    let names = shape.columns.iter().map(|column| column.name.clone()).collect_vec();
    let role = format!("instant {}", fillings[0].work.table.name);
    let shared =
        tables::work_table(cx, &cx.syncs[0], ("work", &role), with_index(shape, vec![names[0].clone()]), false);

    let spread = |(part, filling): (usize, &Filling)| {
        let mut row = vec![null(); names.len()];
        row[0] = number(part);
        for ((column, value), slot) in filling.work.table.columns.iter().zip(values(filling)).zip(&positions[part]) {
            row[slot + 1] = if is_string(column) { cx.spell.to_bytes.of([&value]) } else { value };
        }
        filling.rows.clone().columns(row.iter().zip(&names).map(|(value, name)| value.named(Name::new(name))))
    };
    let rows = Query::union_all(fillings.iter().enumerate().map(spread)).rows(S);
    let all_values = names.iter().map(|name| Assignment::new(name, S.column(name))).collect();
    let read = tables::fill("Read all sources at one instant", &shared, all_values, rows);
    let gather = |(part, filling): (usize, &Filling)| {
        let rows = shared.table.aliased(S).rows().filter([S.own("rowsync_part").equals(number(part))]);
        fill(cx, filling, rows, positions[part].iter().map(|slot| S.column(&names[slot + 1])))
    };
    [read].into_iter().chain(fillings.iter().enumerate().map(gather)).collect()
}
