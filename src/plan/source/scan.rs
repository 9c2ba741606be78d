//! The source's rows under their own column names. The user's SQL stands right on them, under the table's
//! own name and with nothing else in sight, so it means what it means by hand.

use itertools::Itertools;

use super::Source;
use crate::{
    bind::{self, BoundSync, Fragment, Landing},
    dialect::Can,
    plan::values::{embed, embed_plain},
    schema::Column,
    sql::*,
};

/// The source's own row.
pub const OWN: RowId = RowId::known("source");

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The rows that this run compares.
    Read,
    Whole,
    /// The whole source, with `rowsync_fresh` to tell the rows of several shards that this run compares.
    Marked,
}

/// Which of the source's columns a reader needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    Key,
    Fields,
    Everything,
}

/// Values that depend on other rows are computed once, over the whole source, and then read as columns.
/// So are those of system columns, which that layer would hide.
fn is_computed_first(sync: &BoundSync, fragment: &Fragment) -> bool {
    fragment.sees_other_rows || fragment.reads_system_column && sync.sees_other_rows()
}

fn whole_source_values(sync: &BoundSync) -> impl Iterator<Item = (Name, &Fragment)> {
    let fragments = sync.row_fragments().filter(|fragment| is_computed_first(sync, fragment)).enumerate();
    fragments.map(|(at, fragment)| (Name::new(&format!("rowsync_value_{}", at + 1)), fragment))
}

fn as_typed(sync: &BoundSync, fragment: &Fragment) -> Expr {
    let shard = match &sync.source.shards[..] {
        [only] => text(&only.label),
        _ => OWN.own("rowsync_origin"),
    };
    embed(fragment, |name| OWN.column(name), &shard)
}

/// The value of a fragment of `map` or `dedupe` in the row `OWN`.
pub fn evaluate(sync: &BoundSync, fragment: &Fragment) -> Expr {
    let mut computed = whole_source_values(sync).filter(|_| is_computed_first(sync, fragment));
    match computed.find(|(_, other)| std::ptr::eq(*other, fragment)) {
        Some((name, _)) => OWN.get(&name),
        None => as_typed(sync, fragment),
    }
}

/// `rows` under the name by which the user's SQL knows the source.
fn as_own(source: &bind::Source, rows: Rows) -> Select {
    let name = source.as_written().shards.first().map_or("q", |shard| &shard.table.name.name);
    Relation { rows, id: OWN, known_as: Some(name.into()) }.rows()
}

/// One shard's rows, or the query's, after the filter and the masks. `given` stands in for the shard's table.
pub fn own_rows(source: &bind::Source, shard: usize, given: Option<Rows>) -> Select {
    let is_named = source.fragments().any(|sql| sql.names_owner) || source.landing.is_some();
    let (rows, label) = match (&source.query, source.shards.get(shard)) {
        (_, Some(shard)) if is_named || given.is_some() => {
            (as_own(source, given.unwrap_or(Rows::Table(shard.table.reference()))), text(&shard.label))
        }
        (_, Some(shard)) => (Relation::itself(shard.table.reference(), OWN).rows(), text(&shard.label)),
        (query, None) => {
            (as_own(source, Rows::Query(Query::Given(query.as_ref().map_or_else(null, embed_plain)))), null())
        }
    };
    let is_selected = source.selector.iter().map(|(column, variable)| OWN.column(column).equals(variable));
    let on_own_row = |fragment| embed(fragment, |name| OWN.column(name), &label);
    let rows = rows.filter(is_selected).filter(source.filter.iter().map(on_own_row));
    if source.masks.is_empty() {
        return rows;
    }
    let seen = |Column { name, .. }: &Column| {
        source.mask_of(name).map_or_else(|| OWN.column(name), on_own_row).named(Name::new(name))
    };
    as_own(source, Rows::Query(rows.columns(source.columns.iter().map(seen)).into()))
}

impl Source<'_> {
    fn as_own(self, rows: Rows) -> Select {
        as_own(&self.sync.source, rows)
    }

    pub fn shard_rows(self, shard: usize) -> Select {
        own_rows(&self.sync.source, shard, None)
    }

    fn needed_columns(self, needs: Needs) -> Vec<Expr> {
        let sync = self.sync;
        let is_needed = |Column { name, .. }: &&Column| match needs {
            _ if sync.sees_other_rows() => true,
            Needs::Nothing => false,
            Needs::Key => sync.key_fields().any(|field| field.value.mentions(name)),
            Needs::Fields => {
                sync.op.iter().any(|op| op.column.name == *name)
                    || sync.row_fragments().any(|fragment| fragment.mentions(name))
            }
            Needs::Everything => true,
        };
        let names = sync.source.columns.iter().filter(is_needed).map(|column| column.name.as_str());
        match sync.source.open {
            true => vec![OWN.star()],
            false => [OWN.columns(names), OWN.columns(sync.source.landing.iter().flat_map(Landing::notes))].concat(),
        }
    }

    /// The rows `OWN`. Each shard is filtered by itself, so that its indexes serve.
    pub fn scan(self, extent: Extent, needs: Needs) -> Select {
        let shards = &self.sync.source.shards;
        let split_columns = OWN.columns(self.range.iter().filter_map(|field| self.plain_column(field)));
        let in_range = (!split_columns.is_empty()).then(|| Expr::from(Node::InRange(split_columns)));
        let filtered = |at: usize| {
            let noted = shards.get(at).filter(|_| extent == Extent::Read).and_then(|own| self.noted_rows(&own.table));
            let rows = own_rows(&self.sync.source, at, noted);
            rows.filter(self.is_read(at).filter(|_| extent == Extent::Read)).filter(in_range.clone())
        };
        let labelled = |at: usize| {
            let is_fresh = self.is_read(at).filter(|_| extent == Extent::Marked);
            let rows = filtered(at)
                .columns(self.needed_columns(needs))
                .column(text(&shards[at].label).called("rowsync_origin"));
            rows.columns(is_fresh.map(|is_fresh| is_fresh.as_flag().called("rowsync_fresh")))
        };
        let rows = match shards.len() {
            ..=1 => filtered(0),
            count => self.as_own(Rows::Query(Query::union_all((0..count).map(labelled)))),
        };
        let computed = whole_source_values(self.sync)
            .sorted_by_key(|(_, fragment)| !fragment.reads_system_column)
            .map(|(name, fragment)| as_typed(self.sync, fragment).named(name));
        let mut computed = computed.collect_vec();
        if computed.is_empty() || needs == Needs::Nothing {
            return rows;
        }
        let origin = (shards.len() > 1 && !self.sync.source.open).then(|| OWN.own("rowsync_origin"));
        let apart = computed.split_off(if self.cx.can(Can::ConfusesWindows) { 1 } else { computed.len() });
        let first = rows.columns(self.needed_columns(needs)).columns(origin).columns(computed);
        let layer = |inner: Select| self.as_own(Rows::Query(inner.into()));
        layer(apart.into_iter().fold(first, |inner, value| layer(inner).column(OWN.star()).column(value)))
    }

    /// A row for each of the source's, as far as a copy has kept them apart.
    pub fn every_row(self) -> Select {
        match self
            .copy
            .and_then(|copy| copy.keys.as_ref())
            .filter(|_| self.sync.dedupe.is_empty() && self.sync.op.is_none())
        {
            Some(keys) => keys.aliased(OWN).rows(),
            None => self.scan(Extent::Whole, Needs::Nothing),
        }
    }

    /// A row for each that this run reads.
    pub fn rows_read(self) -> Select {
        self.copy.map_or_else(|| self.scan(Extent::Read, Needs::Nothing), |copy| copy.rows.aliased(OWN).rows())
    }

    pub fn has_rows(self) -> Expr {
        if let Some(keys) = self.copy.and_then(|copy| copy.keys.as_ref()) {
            return keys.aliased(OWN).rows().exists();
        }
        let shards = (0..self.sync.source.shard_count()).map(|shard| self.shard_rows(shard).column(number(1)));
        Node::Exists(Query::union_all(shards)).into()
    }
}
