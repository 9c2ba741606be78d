//! One sync while it is planned, and the conditions that all of its steps share.

use std::cell::{Cell, OnceCell, RefCell};

use itertools::Itertools;

use super::{Action, Guard, Op, Planner, Step, compare, convert::Value};
use crate::{
    bind::{BoundSync, Field},
    dialect::Can,
    emit::{Join, Select, Sql, Touched, Write, all_of, any_of},
    schema::{Column, Kind, Table, TableName, same_name},
    spec::{Mode, Operation},
};

pub struct Sync<'a> {
    pub planner: &'a Planner<'a>,
    pub sql: &'a Sql,
    pub job: &'a BoundSync,
    pub index: usize,
    /// For each field, its value over the source's columns.
    pub values: Vec<Value<'a>>,
    pub staged: bool,
    /// Why it is staged, or is not.
    pub reason: String,
    /// The work table, once the steps so far have filled it.
    pub work: OnceCell<String>,
    /// The keys that `on_referenced: keep` spares, once they are known.
    pub kept: OnceCell<String>,
    /// The work table with the rejected rows, once it is filled.
    pub rejects: OnceCell<String>,
    /// The query that is being built reads one range of the source.
    pub is_source_ranged: Cell<bool>,
    pub backups: OnceCell<Vec<super::backup::Backup<'a>>>,
    /// The child rows that deletes reach, between the guards that find them and the writes that remove them.
    pub reach: RefCell<Vec<super::reach::Reached<'a>>>,
}

impl<'a> Sync<'a> {
    pub fn new(planner: &'a Planner<'a>, index: usize) -> Self {
        let (sql, job) = (planner.sql, &planner.jobs[index]);
        let values =
            job.fields.iter().map(|field| super::source::field_value(sql, job, planner.catalog, field)).collect();
        Self {
            planner,
            sql,
            job,
            index,
            values,
            staged: false,
            reason: String::new(),
            rejects: OnceCell::new(),
            is_source_ranged: Cell::new(false),
            work: OnceCell::new(),
            kept: OnceCell::new(),
            backups: OnceCell::new(),
            reach: RefCell::default(),
        }
    }

    pub fn can(&self, capability: Can) -> bool {
        self.sql.dialect.can(capability)
    }

    pub fn value(&self, field: &Field) -> &Value<'a> {
        &self.values[self.job.fields.iter().position(|own| own.name() == field.name()).expect("a field of this sync")]
    }

    pub fn target_label(&self) -> String {
        let tables = &self.job.target.tables;
        self.labels(tables.iter().map(|table| &**table))
    }

    pub fn source_label(&self) -> String {
        let shards = &self.job.source.shards;
        if shards.is_empty() { "the query".into() } else { self.labels(shards.iter().map(|shard| &*shard.table)) }
    }

    fn labels<'t>(&self, tables: impl Iterator<Item = &'t Table>) -> String {
        let labels: Vec<_> = tables.map(|table| self.sql.label(&table.name)).collect();
        if let [first, _, .., last] = &labels[..] { format!("{first} … {last}") } else { labels.join(" and ") }
    }

    /// The kinds of change that this sync writes.
    pub fn applied(&self) -> Vec<Op> {
        let ops = [
            (Op::Insert, Operation::Insert),
            (Op::Revive, Operation::Insert),
            (Op::Update, Operation::Update),
            (Op::Move, Operation::Update),
            (Op::Return, Operation::Insert),
            (Op::Delete, Operation::Delete),
        ];
        ops.into_iter()
            .filter(|(op, operation)| self.job.applies(*operation) && self.finds(*op))
            .map(|(op, _)| op)
            .collect()
    }

    pub fn applies(&self, op: Op) -> bool {
        self.applied().contains(&op)
    }

    /// Whether the change set can hold `op`.
    pub fn finds(&self, op: Op) -> bool {
        let job = self.job;
        let touches_known_rows = job.mode != Mode::Append && !job.key.is_empty();
        match op {
            Op::Revive => touches_known_rows && job.soft_deletes,
            Op::Update => touches_known_rows && job.fields.iter().any(|field| field.compared),
            Op::Move => touches_known_rows && job.is_sharded(),
            Op::Return => self.finds(Op::Move) && job.soft_deletes,
            Op::Delete => {
                self.looks_for_missing()
                    || job.mode == Mode::Changes
                    || job.mode == Mode::Overwrite && !self.other_unique_keys().is_empty()
            }
            Op::HeldOutside => job.target.scope.is_some() && !job.key.is_empty(),
            Op::LandsOutside => job.target.scope.is_some() && self.can_foresee_scope(),
            Op::NoShard => job.is_sharded(),
            _ => true,
        }
    }

    pub fn looks_for_missing(&self) -> bool {
        match &self.job.watermark {
            Some(mark) if mark.refresh_mirrors => {
                self.planner.settings.full_refresh || mark.full_refresh_every.is_some()
            }
            _ => self.job.deletes_missing(),
        }
    }

    /// The target, for reading. A sharded one is the union of its shards, and a plan also reads one that is not there yet.
    pub fn target(&self, alias: &str) -> String {
        let (sql, target) = (self.sql, &self.job.target);
        let is_pending = self.planner.only_reads() && !(target.missing.is_empty() && target.additions.is_empty());
        if !self.job.is_sharded() && !is_pending {
            return self.table_as(self.job.table(), alias);
        }
        let shard = |(position, table): (usize, &std::rc::Rc<Table>)| {
            let is_missing = is_pending && target.missing.contains(&table.name);
            let value = |column: &Column| match is_missing
                || is_pending && target.additions.iter().any(|added| added.name == column.name)
            {
                true => format!("{} AS {}", self.null_of(column), sql.name(&column.name)),
                false => sql.name(&column.name),
            };
            let rows = if is_missing {
                Select::default().filter([sql.spell("never", &[])])
            } else {
                Select::from(sql.table(&table.name))
            };
            sql.select(
                &rows
                    .columns(self.job.table().columns.iter().map(value))
                    .column(format!("{position} AS rowsync_shard")),
            )
        };
        sql.derived(&sql.union("UNION ALL", &target.tables.iter().enumerate().map(shard).collect_vec()), alias)
    }

    pub fn null_of(&self, column: &Column) -> String {
        match column.kind.has_collation() && self.sql.dialect.spells("to_charset") {
            true => Value::new(self.sql, "NULL".into(), &Column::default()).into(column, true).text,
            false if column.declared.is_empty() => "NULL".into(),
            false => self.sql.spell("typed", &["NULL", &column.declared]),
        }
    }

    pub fn table_as(&self, table: &Table, alias: &str) -> String {
        self.sql.aliased(&self.sql.table(&table.name), alias)
    }

    pub fn is_target_indexed(&self) -> bool {
        self.job.target.tables.iter().all(|table| table.is_indexed_on(&self.job.key_names()))
    }

    /// `LEFT JOIN` from the rows `s` to `target` as `t`, and the condition that holds when there is no match.
    pub fn join_target(&self, target: String) -> (Join, String) {
        let (sql, job) = (self.sql, self.job);
        let filled_key = job.key_fields().find(|field| !self.can_match_null(field)).map(Field::name);
        let marker = filled_key
            .or_else(|| job.table().columns.iter().find(|column| column.not_null).map(|column| column.name.as_str()));
        let on = [self.same_key("s", "t"), self.is_open("t")].concat();
        // Without an index or a hash join, only a stored copy gets an index of its own.
        // The same servers need one to make a constant marker NULL.
        let needs_copy = !self.can(Can::HashJoins) && (marker.is_none() || !self.is_target_indexed());
        match marker {
            Some(marker) if !needs_copy => (Join::left(target, on), format!("{} IS NULL", sql.column("t", marker))),
            _ => {
                let rows = Select::from(target).column("t.*").column("1 AS rowsync_found");
                let rows = if needs_copy { sql.stored(&rows) } else { sql.select(&rows) };
                (Join::left(sql.derived(&rows, "t"), on), "t.rowsync_found IS NULL".into())
            }
        }
    }

    pub fn can_match_null(&self, key: &Field) -> bool {
        !key.column.not_null && !self.value(key).of.not_null
    }

    /// Conditions that hold when two rows have the same key.
    pub fn same_key(&self, a: &str, b: &str) -> Vec<String> {
        self.job
            .key_fields()
            .map(|field| {
                let is_computed_date = b != "t" && field.column.kind.is_dated() && self.plain_column(field).is_none();
                let (a, b) = (self.sql.column(a, field.name()), self.sql.column(b, field.name()));
                let a = if is_computed_date { self.sql.dialect.convert("no_affinity", &[&a]) } else { a };
                if !self.can_match_null(field) {
                    return format!("{b} = {a}");
                }
                let is_same_type =
                    field.column.kind != Kind::Unknown && same_name(&field.value_type.declared, &field.column.declared);
                let across_types = self
                    .sql
                    .dialect
                    .try_spell("same_key_across_types", &[&b, &a])
                    .filter(|_| !is_same_type || field.value.as_column().is_none());
                across_types.unwrap_or_else(|| self.sql.spell("same_key", &[&b, &a]))
            })
            .collect()
    }

    /// Conditions that hold when two rows of one shape agree on `columns`.
    pub fn same_values(&self, columns: &[&Column], a: &str, b: &str) -> Vec<String> {
        let same = |column: &&Column| {
            let (a, b) = (self.sql.column(a, &column.name), self.sql.column(b, &column.name));
            if column.not_null { format!("{a} = {b}") } else { self.sql.spell("same_key", &[&a, &b]) }
        };
        columns.iter().map(same).collect()
    }

    /// Whether any of `fields` differs between the incoming row `s` and the target row `t`.
    pub fn differences<'f>(&self, fields: impl Iterator<Item = &'f Field>, s: &str, t: &str) -> Vec<String> {
        fields
            .map(|field| {
                let (a, b) = (self.sql.column(s, field.name()), self.sql.column(t, field.name()));
                let mut stored = self.value(field).of.clone();
                // Two explicit collations in one comparison would clash.
                stored.loose |= self.value(field).text.contains(" COLLATE ");
                let is_collated = self.value(field).text.contains(" COLLATE ")
                    && self.sql.dialect.spells("utf8_as_bytes")
                    && field.column.kind.is_text();
                if is_collated {
                    self.sql
                        .spell("distinct", &[&self.sql.spell("as_bytes", &[&a]), &self.sql.spell("as_bytes", &[&b])])
                } else {
                    compare::differ(self.sql, (&a, &stored), (&b, &field.column))
                }
            })
            .collect()
    }

    pub fn differs(&self, s: &str, t: &str) -> Vec<String> {
        self.differences(self.job.fields.iter().filter(|field| field.compared), s, t)
    }

    pub fn in_scope(&self, alias: &str) -> Vec<String> {
        self.job.target.scope.iter().map(|scope| scope.print(|name, _| self.sql.column(alias, name), None)).collect()
    }

    /// The rows that deletes and limits are about: in scope, not soft-deleted, and the open version.
    pub fn is_current(&self, alias: &str) -> Vec<String> {
        [self.in_scope(alias), self.is_live(alias), self.is_open(alias)].concat()
    }

    pub fn current_rows(&self) -> Select {
        Select::from(self.target("t")).filter(self.is_current("t"))
    }

    pub fn not_true(&self, conditions: &[String]) -> String {
        let condition = all_of(conditions);
        match condition.strip_prefix("EXISTS ") {
            Some(_) if conditions.len() == 1 => format!("NOT {condition}"),
            _ => self.sql.spell("not_true", &[&condition]),
        }
    }

    pub fn has_op(&self, alias: &str, ops: &[Op]) -> String {
        match ops {
            [] => self.sql.spell("never", &[]),
            [only] => format!("{alias}.rowsync_op = {}", only.literal()),
            _ => format!("{alias}.rowsync_op IN ({})", ops.iter().map(|op| op.literal()).join(", ")),
        }
    }

    /// Whether the target row `t` is written because of the incoming row `s`.
    pub fn is_rewritten(&self, s: &str, t: &str) -> String {
        let changed = if self.applies(Op::Update) { self.differs(s, t) } else { Vec::new() };
        let reasons = [self.applies(Op::Revive).then(|| self.is_dead(t)).into_iter().collect(), changed].concat();
        if reasons.is_empty() { self.sql.spell("never", &[]) } else { any_of(&reasons) }
    }

    /// The row's key as text, such as `id = 7`.
    pub fn show_key(&self, alias: &str) -> String {
        let labels: Vec<_> = self
            .job
            .key_fields()
            .enumerate()
            .map(|(at, field)| format!("{}{} = ", if at > 0 { ", " } else { "" }, field.name()))
            .collect();
        let values: Vec<_> = self
            .job
            .key_fields()
            .map(|field| compare::show(self.sql, &self.sql.column(alias, field.name()), &field.column.values_as("")))
            .collect();
        if values.is_empty() {
            "'no key'".into()
        } else {
            self.sql.message(&labels.iter().map(String::as_str).collect_vec(), &values)
        }
    }

    pub fn step(&self, purpose: impl Into<String>, action: Action) -> Step {
        Step { sync: Some(self.index), ..Step::new(purpose, action) }
    }

    /// A refusal's text, with `values` between its `pieces`.
    pub fn refusal(&self, pieces: &[&str], values: &[String]) -> String {
        let first = format!("rowsync: {}: {}", self.job.name, pieces[0]);
        self.sql.message(&[&[first.as_str()], &pieces[1..]].concat(), values)
    }

    /// Refuses the run with `message` if `rows` has any row.
    pub fn guard(&self, purpose: impl Into<String>, rows: Select, message: &str) -> Step {
        self.step(purpose, Action::Guard(Guard::new(rows, message.to_owned())))
    }

    pub fn write(&self, purpose: impl Into<String>, table: &Table, write: Write) -> Step {
        self.step(purpose, Action::Write(write)).changes(&table.name)
    }

    /// The rows of one of rowsync's own tables that meet `conditions`.
    pub fn own_rows(&self, table: &TableName, alias: &'static str, conditions: Vec<String>) -> Touched {
        Touched::matching(self.sql.table(table), alias, conditions)
    }

    /// The rows of `table` that `driver` picks, or all that meet `conditions`.
    pub fn touched(
        &self,
        table: &Table,
        alias: &'static str,
        driver: Option<Join>,
        conditions: Vec<String>,
    ) -> Touched {
        let identity = table.identity().map_or(vec!["rowid".into()], |columns| self.sql.names(columns));
        Touched { table: self.sql.table(&table.name), alias, driver, leads: false, conditions, identity }
    }
}
