//! The statements that change the target. Each checks its condition again, because the tables may have moved.

use itertools::Itertools;

use super::{Action, Batch, FirstLoad, Op, Sharing, Step, sync::Sync};
use crate::{
    bind::Field,
    dialect::Can,
    emit::{Assignment, Branch, Join, Select, Touched, Write, any_of, case},
    schema::{Origin, Table},
    spec::Mode,
};

/// One table of the target, with its position if the target is sharded.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub table: &'a Table,
    position: Option<usize>,
}

impl Destination<'_> {
    pub fn is_in(self, column: &str) -> Option<String> {
        self.position.map(|position| format!("s.{column} = {position}"))
    }
}

impl<'a> Sync<'a> {
    pub fn destinations(&self) -> impl Iterator<Item = Destination<'a>> + use<'a> {
        let sharded = self.job.is_sharded();
        self.job
            .target
            .tables
            .iter()
            .enumerate()
            .map(move |(at, table)| Destination { table, position: sharded.then_some(at) })
    }

    /// Where writes cannot hash, a target without an index is scanned once, and looks each of its rows up.
    fn target_leads(&self) -> bool {
        self.can(Can::ForcedJoinOrder) && !self.is_target_indexed() && self.planner.catalog.origin != Origin::Spec
    }

    /// The rows `t` of `table` whose keys are in `relation`.
    /// A work table drives the join, so that no unchanged row is read or locked.
    pub fn driven(&self, table: &Table, relation: Option<String>, conditions: Vec<String>) -> Touched {
        let leads = self.target_leads();
        let is_forced = leads || self.can(Can::ForcedJoinOrder) && self.work.get().is_some();
        let driver = relation.map(|relation| Join {
            keyword: if is_forced { "STRAIGHT_JOIN" } else { "JOIN" },
            ..Join::inner(relation, self.same_key("s", "t"))
        });
        Touched { leads, ..self.touched(table, "t", driver, conditions) }
    }

    /// The source rows `s`, ready to be joined to the target in a write.
    pub fn for_joining(&self, rows: Select) -> Select {
        let is_looked_up = self.target_leads() && self.work.get().is_none();
        if is_looked_up { self.for_lookup(rows, "s", self.job.key_fields()) } else { rows }
    }

    fn batched(&self, purpose: String, to: Destination, ops: &[Op], write: Write) -> Step {
        let batch = self
            .job
            .spec
            .commit_every
            .zip(self.staged_rows("s", ops))
            .map(|(size, rows)| Batch { rows, size: size.get() });
        Step { batch, ..self.write(purpose, to.table, write).needs(ops) }
    }

    pub fn copy(&self, field: &Field) -> Assignment {
        Assignment { column: self.sql.name(field.name()), value: self.sql.column("s", field.name()) }
    }

    /// What `op` writes to a row that exists.
    pub fn assignments(&self, op: Op) -> Vec<Assignment> {
        let job = self.job;
        let is_written =
            |field: &&Field| field.updated || op == Op::Revive && !job.is_key(field) && !field.column.always_numbered;
        let resets = job.resets.iter().map(|column| {
            let value = self.sql.dialect.try_spell("default", &[]).unwrap_or_else(|| {
                format!("({})", column.default.as_ref().and_then(|default| default.sql()).unwrap_or("NULL"))
            });
            Assignment { column: self.sql.name(&column.name), value }
        });
        job.fields
            .iter()
            .filter(is_written)
            .map(|field| self.copy(field))
            .chain(resets)
            .chain(self.tracked_assignments(op))
            .collect()
    }

    pub fn inserted_values(&self) -> Vec<Assignment> {
        self.job
            .fields
            .iter()
            .filter(|field| !field.is_default)
            .map(|field| self.copy(field))
            .chain(self.tracked_assignments(Op::Insert))
            .collect()
    }

    pub fn overriding(&self) -> Option<String> {
        self.sql
            .dialect
            .try_spell("override_identity", &[])
            .filter(|_| self.job.fields.iter().any(|field| field.column.always_numbered))
    }

    /// The ops by which rows change their shard.
    pub fn moves(&self) -> Vec<Op> {
        [Op::Move, Op::Return].into_iter().filter(|op| self.applies(*op)).collect()
    }

    pub fn deletes(&self) -> Vec<Step> {
        let mut steps = self.cascade();
        for to in self.destinations() {
            steps.extend(
                self.applies(Op::Delete)
                    .then_some(Op::Delete)
                    .into_iter()
                    .chain(self.moves())
                    .map(|op| self.delete(to, op)),
            );
        }
        steps.extend(self.recheck_deletes().filter(|_| self.job.mode != Mode::Reload));
        steps
    }

    fn delete(&self, to: Destination, op: Op) -> Step {
        let (job, name) = (self.job, self.sql.label(&to.table.name));
        let (relation, mut conditions) = self.leaving_writes(&[op]);
        if op != Op::Delete {
            conditions = vec![self.has_op("s", &[op])];
        }
        conditions.extend(to.is_in("rowsync_from").filter(|_| relation.is_some()));
        let rows = self.driven(to.table, relation, conditions);
        let which = match job.mode {
            _ if op != Op::Delete => "that move to another shard",
            _ if job.key.is_empty() => "that the reload replaces",
            Mode::Changes => "that the source marks as deleted",
            Mode::Overwrite => "whose unique values other rows take over",
            _ => "that the source lacks",
        };
        let (purpose, write) = match job.mode {
            Mode::History => (
                format!("Close the versions in {name} {which}"),
                Write::Update { rows, set: self.tracked_assignments(op) },
            ),
            _ if job.soft_deletes && op == Op::Delete => (
                format!("Mark as deleted the rows of {name} {which}"),
                Write::Update { rows, set: self.tracked_assignments(op) },
            ),
            _ => (format!("Delete the rows of {name} {which}"), self.children_first(rows)),
        };
        let mut step = self.batched(purpose, to, &[op], write);
        // A row that has left one shard must reach the next in the same transaction.
        if self.finds(Op::Move) || self.orders_by_depth() {
            step.batch = None;
        }
        step
    }

    /// Rewrites the rows that exist: `Update` those that differ, `Revive` those that were soft-deleted.
    fn update(&self, to: Destination, op: Op) -> Step {
        let name = self.sql.label(&to.table.name);
        let incoming = self.for_joining(self.incoming("s", &[op])).filter(to.is_in("rowsync_shard"));
        let (purpose, condition, set) = match op {
            Op::Revive => (
                format!("Revive the rows of {name} that are back in the source"),
                vec![self.is_dead("t")],
                self.assignments(op),
            ),
            _ => {
                let condition = [self.is_live("t"), self.is_open("t"), vec![any_of(&self.differs("s", "t"))]].concat();
                match self.job.mode {
                    Mode::History => {
                        (format!("Close the versions in {name} that differ"), condition, self.tracked_assignments(op))
                    }
                    _ => (format!("Update the rows of {name} that differ"), condition, self.assignments(op)),
                }
            }
        };
        let rows =
            self.driven(to.table, Some(incoming.from), [incoming.conditions, self.in_scope("t"), condition].concat());
        self.batched(purpose, to, &[op], Write::Update { rows, set })
    }

    /// `only_new` looks for each key in the target first.
    fn insert(&self, to: Destination, ops: &[Op], mut values: Vec<Assignment>, only_new: bool) -> Step {
        let name = self.sql.label(&to.table.name);
        let mut rows = self.incoming("s", ops).filter(to.is_in("rowsync_shard"));
        if only_new && !self.job.key.is_empty() {
            let (join, is_new) = self.join_target(self.table_as(to.table, "t"));
            let looks_up = self.staged && self.is_large() && self.is_target_indexed() && self.job.spec.hints.is_empty();
            let hint = self.sql.dialect.try_spell("lookup_hint", &[]).filter(|_| looks_up);
            rows = Select { hint, ..rows.join(join).filter([is_new]) };
        }
        self.parents_first(&mut rows, &mut values);
        let (columns, values): (Vec<_>, Vec<_>) = values.into_iter().map(|item| (item.column, item.value)).unzip();
        let purpose = match ops {
            [Op::Move | Op::Return] => format!("Insert into {name} the rows that move there"),
            _ if self.job.mode == Mode::History => format!("Open a version in {name} for each new or changed row"),
            _ => format!("Insert the new rows into {name}"),
        };
        let step = self.batched(
            purpose,
            to,
            ops,
            Write::Insert {
                table: self.sql.table(&to.table.name),
                columns,
                overriding: self.overriding(),
                rows: rows.columns(values),
            },
        );
        if self.orders_by_depth() { Step { batch: None, ..step } } else { step }
    }

    /// `step` takes the place of another while the target is empty.
    pub fn while_empty(&self, step: impl FnOnce() -> Step) -> Option<Box<FirstLoad>> {
        (self.has_empty_target() && !self.staged && self.unfilled_column().is_none()).then(|| {
            let any_row = self.sql.select(&Select::from(self.target("t")).column("1").limit(1));
            Box::new(FirstLoad { any_row, step: step() })
        })
    }

    fn first_load(&self, to: Destination) -> Option<Box<FirstLoad>> {
        self.while_empty(|| {
            let sharing = self.load_split().map_or(Sharing::Main, Sharing::Ranges);
            let insert = || self.insert(to, &[Op::Insert], self.inserted_values(), false);
            self.with_source_range(sharing.is_ranged(), insert).shared(sharing)
        })
    }

    fn updates(&self, to: Destination) -> Vec<Step> {
        [Op::Revive, Op::Update].into_iter().filter(|op| self.applies(*op)).map(|op| self.update(to, op)).collect()
    }

    /// Updates wait for all inserts when they may point at rows that are not there yet.
    fn updates_late(&self) -> bool {
        !self.job.place.late_keys.is_empty() && self.job.mode != Mode::History
    }

    pub fn inserting_ops(&self) -> Vec<Op> {
        [Op::Insert, Op::Update]
            .into_iter()
            .filter(|&op| self.applies(op) && (op == Op::Insert || self.job.mode == Mode::History))
            .collect()
    }

    /// A column that makes every insert fail, since no trigger can fill it either.
    pub fn unfilled_column(&self) -> Option<&str> {
        self.job.unfilled_columns().find(|_| !self.job.table().has_triggers()).map(|column| column.name.as_str())
    }

    pub fn upserts(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let moved = |op| {
            let carried = self.carried_columns().into_iter().map(|column| Assignment {
                column: self.sql.name(&column.name),
                value: self.sql.column("s", &column.name),
            });
            let values = self
                .tracked_assignments(op)
                .into_iter()
                .chain(self.job.fields.iter().map(|field| self.copy(field)))
                .chain(carried);
            values.unique_by(|item| item.column.clone()).collect_vec()
        };
        for to in self.destinations() {
            steps.extend(self.parking(to));
            steps.extend(
                self.moves().into_iter().map(|op| Step { batch: None, ..self.insert(to, &[op], moved(op), true) }),
            );
        }
        for to in self.destinations() {
            if let Some(mut combined) = self.combined_upsert(to) {
                combined.last_mut().expect("it has a step that inserts").first_load = self.first_load(to);
                steps.extend(combined);
                continue;
            }
            steps.extend(if self.updates_late() { Vec::new() } else { self.updates(to) });
            let opens = self.inserting_ops();
            // Some engines refuse an insert that omits such a column even if it has no rows. A guard speaks instead.
            steps.extend((!opens.is_empty() && self.unfilled_column().is_none()).then(|| Step {
                first_load: self.first_load(to),
                ..self.insert(to, &opens, self.inserted_values(), true)
            }));
        }
        steps
    }

    /// What has to wait until every table of the wave has its new rows.
    pub fn late_writes(&self) -> Vec<Step> {
        let mut steps: Vec<_> =
            self.destinations().filter(|_| self.updates_late()).flat_map(|to| self.updates(to)).collect();
        steps.extend(self.link());
        for to in self.destinations().filter(|_| self.applies(Op::Insert)) {
            let table = self.sql.table(&to.table.name);
            let advances = self
                .job
                .fields
                .iter()
                .filter(|field| field.column.numbered)
                .filter_map(|field| self.advance_sequence(&table, &table, field));
            // A batched run that died may have left no row to insert, and only this to do.
            let is_batched = self.planner.jobs.iter().any(|job| job.spec.commit_every.is_some());
            let ops: &[_] = if is_batched { &[] } else { &[Op::Insert, Op::Move, Op::Return] };
            steps.extend(advances.map(|advance| {
                self.step("Advance the sequence past the copied ids", Action::Statement(advance)).needs(ops)
            }));
        }
        steps
    }

    pub fn advance_sequence(&self, table: &str, rows: &str, field: &Field) -> Option<String> {
        self.sql.dialect.try_spell(
            "advance_sequence",
            &[rows, &self.sql.name(field.name()), &self.sql.text(table), &self.sql.text(field.name())],
        )
    }

    /// Inserts and updates in one statement, as a DBA expects to read them, where that is safe.
    fn combined_upsert(&self, to: Destination) -> Option<Vec<Step>> {
        let job = self.job;
        if self.staged
            || job.mode == Mode::History
            || !self.applies(Op::Insert)
            || !self.applies(Op::Update)
            || self.updates_late()
        {
            return None;
        }
        let purpose =
            format!("Insert the new rows into {}, and update those that differ", self.sql.label(&to.table.name));
        let step = |write| self.write(&purpose, to.table, write).needs(&[Op::Insert, Op::Revive, Op::Update]);
        let table = self.sql.table(&to.table.name);
        let templates = &self.sql.dialect.templates;
        // MERGE takes rows in no set order, so an insert could come before the update that frees its unique value.
        if templates.contains_key("merge") && to.table.unique_indexes().all(|index| !index.partial) {
            let revive = Branch { conditions: vec![self.is_dead("t")], set: self.assignments(Op::Revive) };
            let update = Branch {
                conditions: [self.in_scope("t"), self.is_live("t"), vec![any_of(&self.differs("s", "t"))]].concat(),
                set: self.assignments(Op::Update),
            };
            let revives_apart = self.applies(Op::Revive) && !self.can(Can::MergeConditions);
            let updates =
                (self.applies(Op::Revive) && !revives_apart).then_some(revive).into_iter().chain([update]).collect();
            let insert = Some(Branch { conditions: Vec::new(), set: self.inserted_values() });
            let merge = Write::Merge {
                table,
                using: self.offered("s", &[]),
                on: self.same_key("s", "t"),
                delete: None,
                updates,
                insert,
                overriding: self.overriding(),
            };
            return Some(revives_apart.then(|| self.update(to, Op::Revive)).into_iter().chain([step(merge)]).collect());
        }
        let is_plain = job.target.scope.is_none()
            && to.table.unique_indexes().count() == 1
            && to.table.columns.iter().all(|column| !column.numbered || job.field(&column.name).is_some());
        (templates.contains_key("upsert") && is_plain && self.upsert_obstacle().is_none()).then(|| {
            let (rows, columns, update) = self.resulting_rows();
            vec![step(Write::Upsert { table, columns, rows, update })]
        })
    }

    /// Why an insert that turns into an update on a known key would not do the same as an update.
    pub fn upsert_obstacle(&self) -> Option<&'static str> {
        let (job, table) = (self.job, self.job.table());
        let key = job.key_names();
        let is_key = |index: &crate::schema::Index| {
            !index.partial
                && index.columns.len() == key.len()
                && index.columns.iter().all(|name| key.contains(&name.as_str()))
        };
        let obstacles = [
            (
                !table.unique_indexes().any(is_key) || job.key_fields().any(|field| self.can_match_null(field)),
                "no unique index on NOT NULL columns is known to match the key",
            ),
            (table.has_triggers(), "the target's insert triggers would fire for updated rows"),
            (job.unfilled_columns().next().is_some(), "a NOT NULL column without a default is not copied"),
            (
                !job.resets.is_empty() || job.soft_deletes && job.spec.update_columns.is_some(),
                "inserts and updates write different columns",
            ),
        ];
        obstacles.into_iter().find(|(applies, _)| *applies).map(|(_, obstacle)| obstacle)
    }

    /// Each new or changed row as it will be, the columns that this fills, and those of them that an update writes.
    pub fn resulting_rows(&self) -> (Select, Vec<String>, Vec<String>) {
        let comparison = self.comparison(Default::default());
        let arrives = any_of(
            &[Some(comparison.is_new), self.finds(Op::Revive).then(|| self.is_dead("t"))]
                .into_iter()
                .flatten()
                .collect_vec(),
        );
        let on_update = self.assignments(Op::Update);
        let fields = self.job.fields.iter().map(|field| self.copy(field));
        let tracked = self.tracked_assignments(Op::Insert).into_iter().map(|item| {
            match on_update.iter().find(|other| other.column == item.column) {
                Some(other) if other.value != item.value => {
                    Assignment { value: case(&[(arrives.clone(), item.value)], Some(&other.value)), ..item }
                }
                _ => item,
            }
        });
        let (columns, values): (Vec<_>, Vec<_>) = fields
            .chain(tracked)
            .map(|item| (item.column.clone(), crate::emit::named(&item.value, &item.column)))
            .unzip();
        let update = self
            .assignments(if self.finds(Op::Revive) { Op::Revive } else { Op::Update })
            .into_iter()
            .map(|item| item.column)
            .collect();
        (comparison.rows.columns(values), columns, update)
    }
}
