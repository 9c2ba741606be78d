//! The source's rows as the target's columns, one for each key.

use itertools::Itertools;

use super::{Extent, Needs, OWN, Source, scan::evaluate};
use crate::{
    bind::{Field, Fragment, LINE},
    dialect::Can,
    plan::values::{Value, show},
    schema::{Column, Kind, find_column},
    sql::*,
};

/// What a reader needs besides the fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    None,
    /// `rowsync_reason`, which is NULL for a row that fits.
    Reason,
    /// `rowsync_mark` and `rowsync_origin`: the watermark's value, and the shard if there are several.
    Mark,
    /// Both, and the row as JSON in `rowsync_row`.
    Everything,
}

impl Source<'_> {
    /// `rows` with `columns`, as `id`; the table itself if that says the same.
    fn relation(self, rows: Select, columns: Vec<Output>, id: RowId) -> Relation {
        let is_plain =
            |column: &Output| matches!(&*column.value, Node::Column(_, name) if column.name.as_ref() == Some(name));
        match &rows.from {
            Some(Relation { rows: table @ Rows::Table(_), .. })
                if rows.conditions.is_empty() && !rows.distinct && columns.iter().all(is_plain) =>
            {
                table.aliased(id)
            }
            _ => rows.columns(columns).aliased(id),
        }
    }

    pub fn outputs<'f>(self, fields: impl Iterator<Item = &'f Field>) -> Vec<Output> {
        let output = |field: &Field| {
            let value = self.value(field);
            let misfits = value.misfits.iter().take(if self.nulls_misfits { value.nulled_from } else { 0 });
            let misfits = misfits.map(|(is_bad, _)| (is_bad.clone(), null()));
            case(misfits, Some(value.expr.clone())).named(Name::new(field.name()))
        };
        fields.map(output).collect()
    }

    /// The key of every source row, for finding the target rows that the source lacks.
    pub fn keys(self, id: RowId) -> Relation {
        if let Some(keys) = self.copy.and_then(|copy| copy.keys.as_ref()) {
            return keys.aliased(id);
        }
        let mut rows = self.scan(Extent::Whole, Needs::Key);
        // DISTINCT makes the server store the keys once and index them, instead of scanning for each row.
        rows.distinct = !Self { copy: None, ..self }.is_indexed_on(self.sync.key_fields());
        self.relation(rows, self.outputs(self.sync.key_fields()), id)
    }

    /// The rows `OWN`, without those whose op is to be ignored.
    pub fn heeded(self, extent: Extent, needs: Needs) -> Select {
        self.scan(extent, needs).filter(self.sync.op.iter().map(|op| self.op_is(op.upsert.iter().chain(&op.delete))))
    }

    /// A file has only text, in which 9 comes after 10. So a cell sorts by what its field reads, or else as a number.
    fn meaning_of_cell(self, cell: &Fragment) -> Option<Expr> {
        let name = cell.as_column().filter(|_| self.sync.spec.file().is_some())?;
        let is_typed = |field: &&Field| field.column.kind.is_number() || field.column.kind.is_dated();
        match self.sync.fields.iter().filter(is_typed).find(|field| field.value.as_column() == Some(name)) {
            Some(field) => Some(self.value(field).expr.clone()),
            None => {
                let text = Value::new(self.cx.dialect, OWN.column(name), find_column(&self.sync.source.columns, name)?);
                Some(text.stored_as(&Column { kind: Kind::NUMBER, strict: true, ..Column::default() }).expr)
            }
        }
    }

    /// Each key's first row gets 1. Ties break by the values that are copied, so the winner is always the same.
    fn rank(self, key: Vec<Expr>) -> Expr {
        let (sync, spell) = (self.sync, self.cx.spell);
        let term = |value: &Expr, descending| {
            if descending { spell.descending.of([value]) } else { spell.ascending.of([value]) }
        };
        let declared = sync.dedupe.iter().flat_map(|order| {
            let value = evaluate(sync, &order.value);
            let nulls = order.nulls_first.map(|first| term(&value.is_null().as_flag(), first));
            let values = self.meaning_of_cell(&order.value).into_iter().chain([value]);
            nulls.into_iter().chain(values.map(|value| term(&value, order.descending)))
        });
        let varies = |field: &&Field| field.value.columns().next().is_some() || field.value.uses_shard();
        let ties = sync.fields.iter().filter(varies).filter_map(|field| {
            let value = evaluate(sync, &field.value);
            match &field.value_type.kind {
                Kind::Lob => None,
                _ if sync.is_key(field) && !field.column.loose => None,
                kind if kind.is_number() || kind.is_dated() || *kind == Kind::Bool => Some(value),
                _ => Some(spell.as_bytes.of([&value])),
            }
        });
        let order = declared.chain(ties.chain(self.op_text()).map(|value| term(&value, false))).collect();
        // Keys that cannot be read are not duplicates of each other.
        self.one_for_bad_key(window(call("ROW_NUMBER", []), key, order))
    }

    /// The row `OWN` as JSON text.
    fn as_json(self) -> Expr {
        let (source, spell) = (&self.sync.source, self.cx.spell);
        let names = match source.open {
            true => self.sync.fields.iter().flat_map(|field| field.value.columns()).unique().collect_vec(),
            false => source.columns.iter().map(|column| column.name.as_str()).collect(),
        };
        let line = source.landing.iter().filter(|landing| landing.outside.is_file).map(|_| LINE);
        let names = line.chain(names);
        let member = |name: &str| {
            let value = OWN.column(name);
            // Where text has character sets, JSON takes neither another set nor bytes.
            let value = match find_column(&source.columns, name)
                .filter(|_| spell.to_charset.is_some())
                .map(|column| &column.kind)
            {
                Some(kind) if kind.has_collation() => spell.to_text.of([&value]),
                Some(kind @ (Kind::Binary { .. } | Kind::Bit | Kind::Collection | Kind::Other)) => {
                    show(self.cx.dialect, &value, kind)
                }
                _ => value,
            };
            spell.row_member.of([&text(name), &value])
        };
        spell.row_text.of([&Node::List(spell.row_separator.text().into(), names.map(member).collect()).into()])
    }

    /// Every row that this run reads and that wins its key, as `id`.
    pub fn rows(self, id: RowId, detail: Detail) -> Select {
        if let Some(copy) = self.copy {
            return copy.rows.aliased(id).rows();
        }
        let (sync, has_shards) = (self.sync, self.sync.source.shard_count() > 1);
        let has_mark = matches!(detail, Detail::Mark | Detail::Everything) || self.nulls_misfits;
        let mut columns = self.outputs(sync.fields.iter());
        columns.extend(sync.op.iter().map(|op| self.op_is(&op.delete).as_flag().called("rowsync_deletes")));
        if matches!(detail, Detail::Reason | Detail::Everything) {
            columns.extend(self.misfit_reason().map(|reason| reason.called("rowsync_reason")));
        }
        columns.extend((detail == Detail::Everything).then(|| self.as_json().called("rowsync_row")));
        if has_mark {
            columns.extend(sync.watermark.iter().map(|mark| OWN.column(&mark.column.name).called("rowsync_mark")));
            columns.extend(has_shards.then(|| OWN.own("rowsync_origin").into()));
        }
        let mut conditions = Vec::new();
        let key = self.partition(sync.key_fields().map(|field| (field, self.value(field).expr.clone())));
        if !sync.dedupe.is_empty() {
            columns.push(self.rank(key.clone()).called("rowsync_rank"));
            conditions.push(id.own("rowsync_rank").equals(1));
        }
        if let Some(is_read) = self.is_read(0).filter(|_| self.ranks_unread_rows()) {
            let is_fresh = if has_shards { OWN.own("rowsync_fresh") } else { is_read.as_flag() };
            columns.push(window(call("MAX", [is_fresh]), key, Vec::new()).called("rowsync_fresh"));
            conditions.push(id.own("rowsync_fresh").equals(1));
        }
        let extent = if self.ranks_unread_rows() { Extent::Marked } else { Extent::Read };
        let rows = self.heeded(extent, if has_mark { Needs::Everything } else { Needs::Fields });
        self.relation(rows, columns, id).rows().filter(conditions)
    }

    /// The rows `id` for looking up by `fields`, one outer row at a time.
    pub fn for_lookup<'f>(self, rows: Select, id: RowId, fields: impl IntoIterator<Item = &'f Field>) -> Select {
        let is_slow = !self.is_indexed_on(fields) && (!self.cx.can(Can::HashJoins) || self.sync.dedupe.is_empty());
        // A write may read its own table only through a stored copy.
        let needs_copy = self.cx.spell.materialize.is_some() && (is_slow || self.consults_target());
        if needs_copy { rows.column(id.star()).stored().nested(id) } else { rows }
    }
}
