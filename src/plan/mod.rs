//! Turns jobs into steps: guards, the change set, and the writes that it drives.

mod backup;
mod cascade;
mod changes;
mod compare;
mod convert;
mod dates;
mod guards;
mod inspect;
mod keep;
mod numbers;
mod orphans;
mod parents;
mod reach;
mod records;
mod references;
mod scan;
mod schedule;
mod session;
mod sharing;
mod single;
mod source;
mod step;
mod strategy;
mod sync;
mod track;
mod undo;
mod unique;
mod watermark;
mod work;
mod writes;

use std::cell::{Cell, OnceCell, RefCell};

pub use records::log_entry;
pub use step::*;
use sync::Sync;
pub use undo::Undo;

use crate::{
    bind::{BoundSync, Hook},
    dialect::Can,
    emit::{Select, Sql, parenthesized},
    error::{At, Error, Result},
    schema::{Catalog, Column, TableName},
    spec::{Mode, Strategy},
};

/// What a plan is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Counting, with SELECT rights alone.
    Count,
    Run,
    Print,
}

#[derive(Clone)]
pub struct Settings {
    pub intent: Intent,
    pub strategy: Option<Strategy>,
    pub workers: usize,
    pub full_refresh: bool,
    pub allow_mass_delete: bool,
    /// The transaction is rowsync's to begin, not a host's.
    pub owns_transaction: bool,
    pub may_create: bool,
    pub single_statement: bool,
    /// How many changed rows to fetch.
    pub sample_rows: u64,
    /// Where to store the comparison.
    pub into: Option<TableName>,
}

/// The parts of a spec that belong to the whole run.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub pre_sql: Vec<Hook>,
    pub post_sql: Vec<Hook>,
    pub settings: Vec<(String, String)>,
    /// Steps of rowsync's own: DDL, and the first and last of the transaction.
    pub setup: Vec<Step>,
    pub prologue: Vec<Step>,
    pub epilogue: Vec<Step>,
}

pub struct Planner<'a> {
    sql: &'a Sql,
    catalog: &'a Catalog,
    jobs: &'a [BoundSync],
    settings: &'a Settings,
    syncs: OnceCell<&'a [Sync<'a>]>,
    work_tables: RefCell<Vec<work::Requested>>,
    /// Tables that stay, with the steps that create them.
    created: RefCell<Vec<(TableName, Vec<Step>)>>,
    /// The hidden column that numbers the rows of a table, where the engine has one.
    row_id: Option<Column>,
    uses_now: Cell<bool>,
    uses_variables: Cell<bool>,
    is_recursive: Cell<bool>,
}

pub fn plan(
    sql: &Sql,
    catalog: &Catalog,
    jobs: &[BoundSync],
    surroundings: &Surroundings,
    settings: &Settings,
) -> Result<Plan> {
    with_planner(sql, catalog, jobs, settings, |planner| planner.assemble(surroundings))
}

pub fn undo(sql: &Sql, catalog: &Catalog, jobs: &[BoundSync], settings: &Settings) -> Result<Undo> {
    with_planner(sql, catalog, jobs, settings, |planner| planner.undo())
}

fn with_planner<T>(
    sql: &Sql,
    catalog: &Catalog,
    jobs: &[BoundSync],
    settings: &Settings,
    work: impl FnOnce(&Planner) -> Result<T>,
) -> Result<T> {
    // The planner and its syncs refer to each other, so both live in an arena that outlasts them.
    let (planners, syncs) = (typed_arena::Arena::new(), typed_arena::Arena::new());
    let planner: &Planner = planners.alloc(Planner {
        sql,
        catalog,
        jobs,
        settings,
        syncs: OnceCell::new(),
        work_tables: RefCell::default(),
        created: RefCell::default(),
        row_id: sql
            .dialect
            .can(Can::RowIds)
            .then(|| Column { not_null: true, ..Column::declare("rowid", "bigint", &sql.dialect) }),
        uses_now: Cell::default(),
        uses_variables: Cell::default(),
        is_recursive: Cell::default(),
    });
    let choose = |(index, job): (usize, &BoundSync)| {
        let mut sync = Sync::new(planner, index);
        (sync.staged, sync.reason) = planner.choose_strategy(job, sync.load_split().is_some()).at(&job.path)?;
        Ok(sync)
    };
    let chosen: Vec<_> = jobs.iter().enumerate().map(choose).collect::<Result<_>>()?;
    planner.syncs.get_or_init(|| syncs.alloc_extend(chosen));
    for sync in planner.syncs() {
        let backups = sync.backups().at(&sync.job.path)?;
        sync.backups.get_or_init(|| backups);
    }
    work(planner)
}

impl Step {
    /// The statement itself, as a run sends it.
    pub fn sql(&self, sql: &Sql, hints: &[String]) -> String {
        match &self.action {
            Action::Statement(text) => text.clone(),
            Action::Hook(hook) => hook.sql.text(&sql.dialect),
            Action::Scan(text) | Action::Reach { sql: text, .. } | Action::Sample { sql: text, .. } => text.clone(),
            Action::Assign { name, query } => sql.assign(name, query),
            Action::Guard(guard) => sql.select(&guard.query()),
            Action::Write(write) => sql.write(write, hints),
        }
    }
}

impl<'a> Planner<'a> {
    fn syncs(&self) -> &'a [Sync<'a>] {
        self.syncs.get().expect("set before planning starts")
    }

    fn only_reads(&self) -> bool {
        self.settings.intent == Intent::Count
    }

    fn variable(&self, name: &str, declared: &str) -> String {
        self.uses_variables.set(true);
        self.sql.spell("variable", &[name, declared])
    }

    fn assign(&self, purpose: impl Into<String>, name: &str, query: Select) -> Step {
        Step::new(purpose, Action::Assign { name: name.into(), query })
    }

    /// The run's one instant.
    fn now(&self) -> String {
        let is_one_transaction = self.settings.owns_transaction
            && self.jobs.iter().all(|job| job.spec.commit_every.is_none())
            && self.jobs.iter().all(|job| job.watermark.is_none());
        if self.settings.single_statement || self.sql.dialect.can(Can::StableNow) && is_one_transaction {
            return self.sql.spell("now", &[]);
        }
        self.uses_now.set(self.sql.dialect.can(Can::Variables));
        self.variable("now", &self.sql.spell("time_type", &[]))
    }

    fn recursive(&self, name: &str, columns: &str, definition: &str, query: &Select) -> String {
        self.is_recursive.set(true);
        format!(
            "{} {name} ({columns}) AS {}\n{}",
            self.sql.spell("recursive", &[]),
            parenthesized(definition),
            self.sql.select(query)
        )
    }
}

impl Sync<'_> {
    /// The DDL of `create` and `new_columns: add`.
    pub(super) fn reshape_target(&self) -> Result<Vec<Step>> {
        let (sql, target) = (self.sql, &self.job.target);
        let mut steps = Vec::new();
        for table in &target.tables {
            let name = sql.label(&table.name);
            if target.missing.contains(&table.name) {
                sql.dialect.require(Can::Variables, "`create`").at("create")?;
                self.planner.ensure_table(&format!("Create {name}"), table, Vec::new());
                continue;
            }
            for column in &target.additions {
                let alter =
                    sql.spell("add_column", &[&sql.table(&table.name), &self.planner.column_definition(column)]);
                if self.planner.settings.intent == Intent::Print && !sql.dialect.can(Can::AddColumnIfMissing) {
                    let error =
                        Error::invalid(format!("a script that adds `{}` to `{name}` could run only once", column.name));
                    return Err(error.help(format!("run this first, or use `rowsync run`: {alter}")).at("new_columns"));
                }
                steps.push(Step::new(format!("Add {} to {name}", column.name), Action::Statement(alter)));
            }
        }
        Ok(steps)
    }

    pub(super) fn describe(&self, has_pre_sql: bool) -> SyncPlan {
        let job = self.job;
        let deletes = match job.mode {
            Mode::History => "closes",
            _ if job.soft_deletes => "marks as deleted",
            _ => "deletes",
        };
        let verbs = [(Op::Insert, "inserts"), (Op::Update, "updates"), (Op::Delete, deletes)]
            .into_iter()
            .filter(|(op, _)| self.applies(*op))
            .map(|(_, verb)| verb);
        let key =
            if job.key.is_empty() { "without a key".into() } else { format!("by {}", job.key_names().join(", ")) };
        SyncPlan {
            name: job.name.clone(),
            summary: format!(
                "{} follows {} ({} {key}): {}",
                self.target_label(),
                self.source_label(),
                job.mode,
                verbs.collect::<Vec<_>>().join(", ")
            ),
            strategy: if self.staged { Strategy::Staged } else { Strategy::Direct },
            reason: self.reason.clone(),
            reported: self.reported(),
            exact: !has_pre_sql && job.pre_sql.is_empty() && !job.place.depends_on_earlier,
            hints: self.hints(),
            log: job.log.clone(),
        }
    }
}
