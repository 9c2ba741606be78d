//! Puts the steps of all syncs in order.

use super::sync::Sync;
use super::{Action, Intent, Plan, Planner, Step, Surroundings, backup, single};
use crate::{
    dialect::Can,
    error::{At, Error, Result},
    bind::Hook,
    emit::Select,
    spec::Mode,
};

fn hook_steps(key: &str, hooks: &[Hook]) -> Vec<Step> {
    hooks.iter().map(|hook| Step::new(format!("The spec's {key}"), Action::Hook(hook.clone()))).collect()
}

impl Planner<'_> {
    pub(super) fn assemble(&self, surroundings: &Surroundings) -> Result<Plan> {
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
            plan.body = self.syncs()[0].fold_into_one(plan.body).at(&self.jobs[0].path)?;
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
            steps.extend(sync.size_guard());
        }
        for sync in deleting() {
            steps.extend([sync.find_kept(), sync.delete_guards(), sync.reference_guards()].concat());
        }
        for sync in starting() {
            steps.extend(
                [
                    sync.change_guards(),
                    sync.rival_guards(),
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
        steps.extend(starting().flat_map(Sync::suspend_marks));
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
