//! The source as a relation with the target's column names and types: shards, filter, watermark, mapping and dedupe.

use itertools::Itertools;

use super::{compare::show, convert::Value, dates, sync::Sync};
use crate::{
    bind::{BoundSync, Field, Fragment},
    dialect::Can,
    emit::{Select, Sql, any_of, case, named},
    schema::{Catalog, Column, Kind},
    spec::Mode,
};

const SHOWN_CHARACTERS: &str = "40";

/// What a reader needs from the source, besides the fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    None,
    /// `rowsync_reason`, which is NULL for a row that fits.
    Reason,
    /// That, and the row as `rowsync_row`, `rowsync_mark` and `rowsync_origin`.
    Everything,
}

/// What `:shard` stands for once the shards are read as one.
fn shard_value(sql: &Sql, job: &BoundSync) -> Option<String> {
    match &job.source.shards[..] {
        [] => None,
        [only] => Some(sql.text(&only.label)),
        _ => Some("rowsync_origin".into()),
    }
}

fn over_source(sql: &Sql, job: &BoundSync, fragment: &Fragment) -> String {
    over_table(sql, job.source.title(), fragment, shard_value(sql, job).as_deref())
}

fn over_table(sql: &Sql, table: &str, fragment: &Fragment, shard: Option<&str>) -> String {
    fragment.print(|name, qualified| if qualified { sql.column(&sql.name(table), name) } else { sql.name(name) }, shard)
}

pub fn field_value<'a>(sql: &'a Sql, job: &BoundSync, catalog: &Catalog, field: &Field) -> Value<'a> {
    let (name, table) = (&field.column.name, job.table());
    let mut value = Value::new(sql, over_source(sql, job, &field.value), &field.value_type);
    if field.is_default {
        // A literal has none of its column's type or collation.
        value.text = match &field.column {
            column if column.declared.is_empty() => value.text,
            column if value.text == "NULL" || !column.kind.is_text() => {
                sql.spell("typed", &[&value.text, &column.declared])
            }
            _ => value.text,
        };
        value.of.strict = true;
        if matches!(field.column.kind, Kind::Float { single: true, .. }) {
            value.of.kind = Kind::Float { single: false, digits: None };
        } else if field.column.kind.is_text() {
            value.of.collation = None;
        }
    }
    if let Some(format) = &field.format {
        value = dates::to_iso(sql, value, format);
    }
    let padded =
        field.read_as.as_ref().is_some_and(|declared| matches!(declared.kind, Kind::Text { padded: true, .. }));
    value = match (&field.read_as, field.length) {
        (_, Some(length)) => value.cut(length, padded),
        (Some(declared), None) if declared.kind.is_text() => value.textual(),
        (Some(declared), None) => value.into(declared, false),
        (None, None) => value,
    };
    let is_joined = job.is_key(field)
        || job.target.scope.iter().chain(&job.target.shard_by).any(|fragment| fragment.mentions(name))
        || table.unique_indexes().any(|index| index.columns.contains(name))
        || catalog.references_from(&table.name).any(|key| key.columns.contains(name))
        || catalog.references_to(&table.name).any(|key| key.referenced.contains(name));
    let mut value = value.into(&field.column, is_joined);
    if field.is_default {
        value.misfits.clear();
    }
    value
}

impl Sync<'_> {
    fn raw(&self, fragment: &Fragment) -> String {
        over_source(self.sql, self.job, fragment)
    }

    /// The source column that a field copies without any conversion.
    pub fn plain_column<'f>(&self, field: &'f Field) -> Option<&'f str> {
        field.value.as_column().filter(|name| self.value(field).text == self.sql.name(name))
    }

    fn plain_columns<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> Option<Vec<&'f str>> {
        fields.map(|field| self.plain_column(field)).collect()
    }

    pub fn is_source_indexed_on<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> bool {
        let shards = &self.job.source.shards;
        self.plain_columns(fields).is_some_and(|columns| shards.len() == 1 && shards[0].table.is_indexed_on(&columns))
    }

    pub fn is_source_unique_on<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> bool {
        let shards = &self.job.source.shards;
        self.plain_columns(fields).is_some_and(|columns| shards.len() == 1 && shards[0].table.is_unique_on(&columns))
    }

    /// One shard's rows, or the query's, after the filter.
    pub fn shard_rows(&self, shard: usize) -> Select {
        let (sql, source) = (self.sql, &self.job.source);
        let (from, label) = match (&source.query, source.shards.get(shard)) {
            (Some(query), _) => (sql.derived(&query.text(&sql.dialect), "q"), None),
            (None, shard) => shard
                .map(|shard| (sql.table(&shard.table.name), Some(sql.text(&shard.label))))
                .expect("a source has a query or a table"),
        };
        Select::from(from)
            .filter(source.filter.iter().map(|filter| over_table(sql, source.title(), filter, label.as_deref())))
    }

    pub fn shard_count(&self) -> usize {
        self.job.source.shards.len().max(1)
    }

    /// The source's rows under their own column names. Each shard is filtered by itself, so its indexes serve.
    pub fn base(&self, only_window: bool, needs: impl Fn(&Column) -> bool) -> Select {
        let (sql, source) = (self.sql, &self.job.source);
        let range = self.source_range();
        let rows =
            |shard| self.shard_rows(shard).filter(self.in_window(shard).filter(|_| only_window)).filter(range.clone());
        if source.shards.len() < 2 {
            return rows(0);
        }
        let columns = if source.open {
            vec!["s.*".into()]
        } else {
            sql.names(source.columns.iter().filter(|column| needs(column)).map(|column| &column.name))
        };
        let shard = |at: usize| {
            let mut rows = rows(at)
                .columns(columns.clone())
                .column(format!("{} AS rowsync_origin", sql.text(&source.shards[at].label)));
            if source.open {
                rows.from = sql.aliased(&rows.from, "s");
            }
            sql.select(
                &rows.columns(
                    self.in_window(at)
                        .filter(|_| !only_window && self.ranks_beyond_window())
                        .map(|fresh| format!("{} AS rowsync_fresh", one_if(fresh))),
                ),
            )
        };
        Select::from(sql.derived(&sql.union("UNION ALL", &(0..source.shards.len()).map(shard).collect_vec()), "shards"))
    }

    /// `rows` with `columns`, under `alias`; the table itself if that says the same.
    fn relation(&self, rows: Select, columns: Vec<String>, alias: &str) -> String {
        let is_table = self.job.source.shards.len() == 1 && rows.conditions.is_empty() && !rows.distinct;
        let is_plain = |column: &String| self.job.fields.iter().any(|field| *column == self.sql.name(field.name()));
        if is_table && columns.iter().all(is_plain) {
            self.sql.aliased(&rows.from, alias)
        } else {
            self.sql.derived(&self.sql.select(&rows.columns(columns)), alias)
        }
    }

    fn field_columns<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> Vec<String> {
        fields.map(|field| named(&self.value(field).text, &self.sql.name(field.name()))).collect()
    }

    /// The key of every source row, for finding the target rows that the source lacks.
    pub fn source_keys(&self, alias: &str) -> String {
        let mut rows = self.base(false, |column| self.job.key_fields().any(|field| field.value.mentions(&column.name)));
        // DISTINCT makes the server store the keys once and index them, instead of scanning for each row.
        rows.distinct = !self.is_source_indexed_on(self.job.key_fields());
        self.relation(rows, self.field_columns(self.job.key_fields()), alias)
    }

    /// The op column as text that compares exactly.
    pub fn op_text(&self) -> Option<String> {
        let text = self.sql.spell("to_text", &[&self.sql.name(&self.job.op.as_ref()?.column.name)]);
        Some(self.sql.dialect.convert("as_bytes", &[&text]))
    }

    pub fn op_is<'v>(&self, values: impl IntoIterator<Item = &'v String>) -> String {
        match (self.op_text(), self.sql.texts(values)) {
            (Some(op), values) if !values.is_empty() => format!("{op} IN ({values})"),
            _ => self.sql.spell("never", &[]),
        }
    }

    /// The rows that this run compares: those in the watermark's window, without ignored ops.
    pub fn read_rows(&self, only_window: bool, all_columns: bool) -> Select {
        let job = self.job;
        let needs = |column: &Column| {
            let mut fragments =
                job.fields.iter().map(|field| &field.value).chain(job.dedupe.iter().map(|term| &term.value));
            all_columns
                || job.op.as_ref().is_some_and(|op| op.column.name == column.name)
                || fragments.any(|fragment| fragment.mentions(&column.name))
        };
        self.base(only_window, needs).filter(job.op.iter().map(|op| self.op_is(op.upsert.iter().chain(&op.delete))))
    }

    /// Conditions under which one of `fields` does not fit, each with the reason as text.
    pub fn misfits<'f>(&self, fields: impl Iterator<Item = &'f Field>) -> Vec<(String, String)> {
        let sql = self.sql;
        fields
            .flat_map(|field| {
                let (raw, name) = (self.raw(&field.value), field.name());
                let shown = sql.spell(
                    "cut",
                    &[&show(sql, &raw, &Column { not_null: true, ..field.value_type.clone() }), SHOWN_CHARACTERS],
                );
                let is_null = (field.column.not_null && !field.value_type.not_null).then(|| {
                    (format!("{raw} IS NULL"), sql.text(&format!("{name} is NULL, but the column is NOT NULL")))
                });
                let others = self.value(field).misfits.iter().map(move |(condition, why)| {
                    (
                        condition.clone(),
                        sql.message(&[&format!("{name} \""), &format!("\" {why}")], std::slice::from_ref(&shown)),
                    )
                });
                is_null.into_iter().chain(others)
            })
            .collect()
    }

    /// Why a row does not fit. Of a row that asks for a delete, only the key has to.
    pub fn reason(&self) -> Option<String> {
        let (key, others) = (
            self.misfits(self.job.key_fields()),
            self.misfits(self.job.fields.iter().filter(|field| !self.job.is_key(field))),
        );
        let is_delete =
            self.job.op.iter().filter(|_| !others.is_empty()).map(|op| (self.op_is(&op.delete), "NULL".to_owned()));
        let branches: Vec<_> = key.into_iter().chain(is_delete).chain(others.clone()).collect();
        (!branches.is_empty()).then(|| case(&branches, None))
    }

    /// With `dedupe`, a row outside the watermark's window can beat one inside it.
    pub fn ranks_beyond_window(&self) -> bool {
        let (Some(mark), Some(first)) = (&self.job.watermark, self.job.dedupe.first()) else { return false };
        !(first.descending
            && first.value.as_column() == Some(&mark.column.name)
            && mark.column.not_null
            && self.shard_count() == 1)
    }

    /// Each key's first row gets 1. Ties break by the values that are copied, so the winner is always the same.
    fn rank(&self, key: &str) -> String {
        let (sql, job) = (self.sql, self.job);
        let term = |value: &str, descending| sql.spell(if descending { "descending" } else { "ascending" }, &[value]);
        let declared = job.dedupe.iter().flat_map(|order| {
            let value = self.raw(&order.value);
            let nulls = order.nulls_first.map(|first| term(&one_if(format!("{value} IS NULL")), first));
            nulls.into_iter().chain([term(&value, order.descending)])
        });
        let ties = job
            .fields
            .iter()
            .filter(|field| !field.is_default && field.value.columns().next().is_some() || field.value.uses_shard())
            .filter_map(|field| {
                let raw = self.raw(&field.value);
                match &field.value_type.kind {
                    Kind::Lob => None,
                    _ if job.is_key(field) && !field.column.loose => None,
                    kind if kind.is_number() || kind.is_dated() || *kind == Kind::Bool => Some(raw),
                    _ => Some(sql.dialect.convert("as_bytes", &[&raw])),
                }
            });
        let order = declared.chain(ties.chain(self.op_text()).map(|value| term(&value, false))).join(", ");
        let rank = format!("ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order})");
        // Keys that cannot be read are not duplicates of each other.
        case(
            &self.misfits(job.key_fields()).into_iter().map(|(condition, _)| (condition, "1".into())).collect_vec(),
            Some(&rank),
        )
    }

    /// Every row that this run reads and that wins its key, under `alias`.
    pub fn source_rows(&self, alias: &str, detail: Detail) -> Select {
        let (sql, job) = (self.sql, self.job);
        let beyond_window = self.ranks_beyond_window();
        let mut columns = self.field_columns(job.fields.iter());
        let mut conditions = Vec::new();
        columns.extend(job.op.iter().map(|op| format!("{} AS rowsync_deletes", one_if(self.op_is(&op.delete)))));
        columns.extend(
            self.reason().filter(|_| detail != Detail::None).map(|reason| format!("{reason} AS rowsync_reason")),
        );
        if detail == Detail::Everything {
            let members = if job.source.open {
                job.fields.iter().flat_map(|field| field.value.columns()).unique().collect_vec()
            } else {
                job.source.columns.iter().map(|column| column.name.as_str()).collect()
            };
            let members = members
                .iter()
                .map(|name| sql.spell("row_member", &[&sql.text(name), &self.row_member(name)]))
                .join(&sql.spell("row_separator", &[]));
            columns.push(format!("{} AS rowsync_row", sql.spell("row_text", &[&members])));
            columns.extend(job.watermark.iter().map(|mark| format!("{} AS rowsync_mark", sql.name(&mark.column.name))));
            columns.extend((self.shard_count() > 1).then(|| "rowsync_origin".into()));
        }
        if !job.dedupe.is_empty() {
            let key = job.key_fields().map(|field| &self.value(field).text).join(", ");
            columns.push(format!("{} AS rowsync_rank", self.rank(&key)));
            conditions.push(format!("{alias}.rowsync_rank = 1"));
            if let Some(fresh) = self.in_window(0).filter(|_| beyond_window) {
                let fresh = if self.shard_count() > 1 { "rowsync_fresh".into() } else { one_if(fresh) };
                columns.push(format!("MAX({fresh}) OVER (PARTITION BY {key}) AS rowsync_fresh"));
                conditions.push(format!("{alias}.rowsync_fresh = 1"));
            }
        }
        Select::from(self.relation(self.read_rows(!beyond_window, detail == Detail::Everything), columns, alias))
            .filter(conditions)
    }

    /// A source column in a form that JSON text can hold.
    fn row_member(&self, name: &str) -> String {
        let (sql, value) = (self.sql, self.sql.name(name));
        match crate::schema::find_column(&self.job.source.columns, name).filter(|_| sql.dialect.spells("to_charset")) {
            Some(column) if column.kind.has_collation() => sql.spell("to_text", &[&value]),
            Some(column) if matches!(column.kind, Kind::Binary { .. } | Kind::Bit | Kind::Other) => {
                show(sql, &value, &Column { not_null: true, ..column.clone() })
            }
            _ => value,
        }
    }

    /// Why `reject` sets the row `alias` aside, as an expression that is NULL for a good row.
    /// `seen` are the syncs whose rows are being judged already, further out.
    pub fn rejection(&self, alias: &str, seen: &[usize]) -> Option<String> {
        self.job.reject.as_ref()?;
        let orphaned = self.orphan_reasons(alias, seen);
        match (self.reason(), orphaned.is_empty()) {
            (None, true) => None,
            (None, false) => Some(case(&orphaned, None)),
            (Some(_), true) => Some(format!("{alias}.rowsync_reason")),
            (Some(_), false) => Some(format!("COALESCE({alias}.rowsync_reason, {})", case(&orphaned, None))),
        }
    }

    /// Something that is NULL whenever `text` is, and that is safe to test for it.
    fn presence(&self, text: &str) -> String {
        self.sql.dialect.convert("presence_of_text", &[text])
    }

    /// The source rows that are not rejected, whatever their op.
    pub fn accepted(&self, alias: &str, seen: &[usize]) -> Select {
        let rejection = self.rejection(alias, seen);
        self.source_rows(alias, if rejection.is_some() { Detail::Reason } else { Detail::None })
            .filter(rejection.map(|reason| format!("{} IS NULL", self.presence(&reason))))
    }

    pub fn rejected(&self, detail: Detail) -> Option<(Select, String)> {
        if let Some(stored) = self.rejects.get() {
            return Some((Select::from(self.sql.aliased(stored, "s")), "s.rowsync_reason".into()));
        }
        let reason = self.rejection("s", &[])?;
        Some((self.source_rows("s", detail).filter([format!("{} IS NOT NULL", self.presence(&reason))]), reason))
    }

    /// The source rows that ask for an insert or an update.
    pub fn offered(&self, alias: &str, seen: &[usize]) -> Select {
        match self.job.mode {
            Mode::Append => self.without_conflicts(alias, seen),
            _ => self.accepted(alias, seen).filter(self.job.op.iter().map(|_| format!("{alias}.rowsync_deletes = 0"))),
        }
    }

    /// `rows` for looking up by `fields`, one outer row at a time.
    pub fn for_lookup<'f>(&self, rows: Select, alias: &str, fields: impl Iterator<Item = &'f Field>) -> Select {
        let sql = self.sql;
        let needs_copy = sql.dialect.spells("materialize")
            && !self.is_source_indexed_on(fields)
            && (!self.can(Can::HashJoins) || self.job.dedupe.is_empty());
        if needs_copy {
            Select::from(sql.derived(&sql.stored(&rows.column(format!("{alias}.*"))), alias))
        } else {
            rows
        }
    }

    pub fn has_bad_key(&self) -> Option<String> {
        let conditions: Vec<_> =
            self.misfits(self.job.key_fields()).into_iter().map(|(condition, _)| (condition, "1".to_owned())).collect();
        (!conditions.is_empty()).then(|| any_of(&[format!("{} = 1", case(&conditions, Some("0")))]))
    }
}

pub fn one_if(condition: String) -> String {
    case(&[(condition, "1".into())], Some("0"))
}
