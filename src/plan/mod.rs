//! Turns jobs into steps: guards, the change set, and the writes that it drives.

mod backup;
mod changes;
mod convert;
mod dates;
mod guards;
mod inspect;
mod keep;
mod parents;
mod records;
mod references;
mod scan;
mod session;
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
    catalog::{Catalog, Column, TableName},
    dialect::Can,
    error::{At, Error, Result},
    job::{Hook, Job},
    render::{Select, Sql, parenthesized},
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
    jobs: &'a [Job],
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
    jobs: &[Job],
    surroundings: &Surroundings,
    settings: &Settings,
) -> Result<Plan> {
    with_planner(sql, catalog, jobs, settings, |planner| planner.assemble(surroundings))
}

pub fn undo(sql: &Sql, catalog: &Catalog, jobs: &[Job], settings: &Settings) -> Result<Undo> {
    with_planner(sql, catalog, jobs, settings, |planner| planner.undo())
}

fn with_planner<T>(
    sql: &Sql,
    catalog: &Catalog,
    jobs: &[Job],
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
    let strategies: Vec<_> =
        jobs.iter().map(|job| planner.choose_strategy(job).at(&job.path)).collect::<Result<_>>()?;
    planner.syncs.get_or_init(|| {
        syncs.alloc_extend(
            strategies
                .into_iter()
                .enumerate()
                .map(|(index, (staged, reason))| Sync::new(planner, index, staged, reason)),
        )
    });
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
            Action::Statement(text) | Action::Hook(Hook { sql: text, .. }) => text.clone(),
            Action::Scan { sql: text, .. } | Action::Reach { sql: text, .. } | Action::Sample { sql: text, .. } => {
                text.clone()
            }
            Action::Assign { name, query } => sql.assign(name, query),
            Action::Guard(guard) => sql.select(&guard.query()),
            Action::Write(write) => sql.write(write, hints),
        }
    }
}

fn hook_steps(key: &str, hooks: &[Hook]) -> Vec<Step> {
    hooks.iter().map(|hook| Step::new(format!("The spec's {key}"), Action::Hook(hook.clone()))).collect()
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

    fn assemble(&self, surroundings: &Surroundings) -> Result<Plan> {
        let (sql, settings) = (self.sql, self.settings);
        let mut plan =
            Plan { settings: surroundings.settings.clone(), use_schema: self.schema_to_use(), ..Plan::default() };
        self.check_printable(surroundings)?;
        for sync in self.syncs().iter().filter(|_| !self.only_reads()) {
            plan.setup.extend(sync.reshape_target().at(&sync.job.path)?);
        }
        plan.setup.extend(surroundings.setup.clone());
        plan.body.extend(surroundings.prologue.clone());
        self.uses_variables.set(!surroundings.prologue.is_empty());
        let backed_up: Vec<_> =
            self.syncs().iter().filter(|sync| sync.job.is_backed_up() && !self.only_reads()).collect();
        plan.body.extend(
            (!backed_up.is_empty()).then(|| self.assign("Number this run", "run", backup::latest_run(&backed_up, 1))),
        );
        for wave in 0..=self.jobs.last().map_or(0, |job| job.place.wave) {
            self.add_wave(wave, &mut plan);
        }
        plan.body.extend(surroundings.epilogue.clone());
        if settings.single_statement {
            plan.body = self.syncs()[0].into_single(plan.body).at(&self.jobs[0].path)?;
        } else if !self.only_reads() {
            plan.lock = self.lock();
            (plan.pre_sql, plan.post_sql) =
                (hook_steps("pre_sql", &surroundings.pre_sql), hook_steps("post_sql", &surroundings.post_sql));
        }
        if self.uses_now.get() {
            plan.body.insert(
                0,
                self.assign("Take the one instant that this run uses", "now", Select::value(sql.spell("now", &[]))),
            );
        }
        if let Some(create) = sql.dialect.try_spell("variable_table", &[]).filter(|_| self.uses_variables.get()) {
            plan.work_setup.push(Step::new("Make a place for variables", Action::Statement(create)));
            plan.cleanup.push(sql.spell("drop_temporary_table", &["rowsync_variable"]));
        }
        plan.cannot_roll_back =
            self.jobs.iter().flat_map(|job| &job.target.tables).any(|table| table.non_transactional.is_some());
        plan.targets = self.jobs.iter().flat_map(|job| &job.target.tables).map(|table| table.name.clone()).collect();
        self.note_rights(&mut plan);
        plan.setup.extend(self.created.take().into_iter().flat_map(|(_, steps)| steps));
        self.provide_work_tables(&mut plan);
        plan.settings = self.session_settings(&plan);
        plan.syncs = self.syncs().iter().map(|sync| sync.describe(!surroundings.pre_sql.is_empty())).collect();
        Ok(plan)
    }

    fn check_printable(&self, surroundings: &Surroundings) -> Result<()> {
        for job in self.jobs.iter().filter(|_| self.settings.intent == Intent::Print) {
            if job.spec.commit_every.is_some() {
                let error = Error::invalid("`commit_every` needs a loop, which printed SQL does not have");
                return Err(error.help("use `rowsync run`, or remove `commit_every`").at("commit_every").at(&job.path));
            }
            if job.log.is_some() {
                self.sql.dialect.require(Can::Variables, "`log`").at("log").at(&job.path)?;
            }
        }
        if !self.settings.single_statement {
            return Ok(());
        }
        self.sql
            .dialect
            .require(Can::SingleStatementGuards, "--format single")
            .map_err(|error| Error { help: error.help.clone().or(single::refuse("").help), ..error })?;
        let job = &self.jobs[0];
        let obstacles = [
            (!surroundings.prologue.is_empty(), "an undo takes several steps"),
            (self.jobs.len() > 1, "the spec has several syncs (--only picks one)"),
            (
                [&surroundings.pre_sql, &surroundings.post_sql, &job.pre_sql, &job.post_sql]
                    .iter()
                    .any(|hooks| !hooks.is_empty()),
                "pre_sql and post_sql are statements of their own",
            ),
            (!surroundings.settings.is_empty(), "`settings` are statements of their own"),
            (
                job.watermark.is_some() || job.reject.is_some() || job.log.is_some(),
                "`watermark`, `reject` and `log` write to a second table",
            ),
            (
                !job.target.missing.is_empty() || !job.target.additions.is_empty(),
                "the target has to be created or altered first",
            ),
        ];
        obstacles
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(()), |(_, why)| Err(single::refuse(why).at(&job.path)))
    }

    /// Compares and guards every sync of the wave, then writes parents first and deletes children first.
    fn add_wave(&self, wave: usize, plan: &mut Plan) {
        let steps = &mut plan.body;
        let syncs = self.syncs();
        let starting = || syncs.iter().filter(|sync| sync.job.place.wave == wave);
        let ending = || syncs.iter().filter(|sync| sync.job.place.last_wave == wave);
        let deleting = || {
            syncs.iter().rev().filter(|sync| {
                wave == if sync.job.place.deletes_late { sync.job.place.last_wave } else { sync.job.place.wave }
            })
        };
        for sync in starting() {
            steps.extend(hook_steps("pre_sql", &sync.job.pre_sql).into_iter().filter(|_| !self.only_reads()));
            steps.extend([sync.open_window(), sync.source_guards(), sync.scan()].concat());
        }
        for sync in deleting() {
            steps.extend([sync.find_kept(), sync.delete_guards(), sync.reference_guards()].concat());
        }
        for sync in starting() {
            steps.extend(
                [
                    sync.change_guards(),
                    Vec::from_iter(sync.orphan_guard()),
                    sync.referenced_change_guards(),
                    sync.hold_marks(),
                ]
                .concat(),
            );
        }
        if self.only_reads() {
            steps.extend(
                ending()
                    .filter(|_| self.settings.sample_rows > 0)
                    .flat_map(|sync| sync.samples(self.settings.sample_rows)),
            );
            for (ddl, fill) in ending().filter_map(|sync| Some(sync.store_comparison(self.settings.into.as_ref()?))) {
                plan.setup.extend(ddl);
                steps.extend(fill);
            }
            return;
        }
        steps.extend(starting().flat_map(|sync| sync.log().into_iter().chain(sync.set_aside())));
        steps.extend(starting().flat_map(Sync::back_up));
        steps.extend(deleting().flat_map(Sync::back_up_children));
        for sync in starting() {
            steps.extend(if sync.job.place.deletes_late { Vec::new() } else { sync.deletes() });
            steps.extend(sync.upserts());
        }
        steps.extend(ending().flat_map(Sync::late_writes));
        steps.extend(deleting().flat_map(|sync| sync.unlink().into_iter().chain(sync.uproot())));
        steps.extend(deleting().filter(|sync| sync.job.place.deletes_late).flat_map(Sync::deletes));
        for sync in ending() {
            steps.extend(sync.recheck_deletes().filter(|_| sync.job.mode == Mode::Reload));
            steps.extend(
                sync.recheck_scope()
                    .into_iter()
                    .chain(sync.finish_backup())
                    .chain(sync.store_marks())
                    .chain(sync.finish_log()),
            );
            steps.extend(hook_steps("post_sql", &sync.job.post_sql));
        }
    }
}

impl Sync<'_> {
    /// The DDL of `create` and `new_columns: add`.
    fn reshape_target(&self) -> Result<Vec<Step>> {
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

    fn describe(&self, has_pre_sql: bool) -> SyncPlan {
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
