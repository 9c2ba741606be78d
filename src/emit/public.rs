//! A program as the library hands it out: plain data with its SQL as text.

use serde::{Deserialize, Serialize};

use super::{Printer, layout::fold};
use crate::{
    plan::{Action, Delivery, Program, Step, Way},
    spec::Strategy,
    sql::{Statement, word},
};

/// What a run would send, step by step. The runner skips the steps that have nothing to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The engine, such as `MySQL`.
    pub dialect: String,
    /// In the order in which they run.
    pub syncs: Vec<PlannedSync>,
    /// Session variables, each with its value as SQL.
    pub settings: Vec<(String, String)>,
    pub steps: Vec<PlannedStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedSync {
    pub name: String,
    /// One line on what it does to which tables.
    pub description: String,
    pub strategy: Strategy,
    pub strategy_reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedStep {
    pub phase: Phase,
    pub kind: StepKind,
    /// The name of its sync, if it has one.
    pub sync: Option<String>,
    pub purpose: String,
    /// For a step that runs in key ranges, the statement over all of them.
    pub sql: String,
    pub hazards: Vec<Hazard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    BeforeTransaction,
    Transaction,
    AfterCommit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// A query that refuses the run if it returns a row.
    Guard,
    /// Finds or counts changes.
    Compare,
    /// Changes the user's rows.
    Write,
    /// The user's own `pre_sql` or `post_sql`.
    Hook,
    /// Anything else: tables, variables and records of rowsync's own.
    Housekeeping,
}

/// What a reviewer should know about a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "hazard", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hazard {
    DeletesRows {
        table: String,
    },
    /// The sync's writes fire these.
    FiresTriggers {
        triggers: Vec<String>,
    },
    /// A failure after it leaves part of the changes committed.
    CommitsInBatches,
    /// A target keeps what is written to it, whatever happens next.
    CannotRollBack,
    /// Foreign keys are not checked until a later step, and rowsync proves the links itself.
    RestsForeignKeyChecks,
    AltersTable {
        table: String,
    },
    /// SQL that rowsync has not written.
    RunsUserSql,
}

fn hazards(step: &Step, program: &Program, printer: &Printer) -> Vec<Hazard> {
    let rest = printer.dialect.spell.rest_key_checks.as_ref().map(|rest| rest.of([]));
    let mut hazards = Vec::from_iter(match &step.action {
        Action::Hook { .. } => Some(Hazard::RunsUserSql),
        Action::Execute(Statement::AddColumn(table, _)) => {
            Some(Hazard::AltersTable { table: table.label(&printer.home) })
        }
        Action::Execute(Statement::Command(command)) if Some(command) == rest.as_ref() => {
            Some(Hazard::RestsForeignKeyChecks)
        }
        _ => None,
    });
    let deletes = step.writes().iter().filter(|write| write.deletes());
    hazards.extend(deletes.map(|write| Hazard::DeletesRows { table: write.table().label(&printer.home) }));
    if !step.writes().is_empty() {
        let triggers =
            step.sync.map(|sync| program.syncs[sync].triggers.clone()).filter(|triggers| !triggers.is_empty());
        let loads_in_batches = step.first_load.as_ref().is_some_and(|load| load.step.sharing.is_shared());
        hazards.extend(triggers.map(|triggers| Hazard::FiresTriggers { triggers }));
        hazards.extend((step.batch.is_some() || loads_in_batches).then_some(Hazard::CommitsInBatches));
        hazards.extend(program.cannot_roll_back.then_some(Hazard::CannotRollBack));
    }
    hazards
}

fn delivery_steps(delivery: &Delivery, printer: &Printer) -> Vec<Step> {
    let (outside, work) = (&delivery.outside, delivery.table.name.label(&printer.home));
    let which = match delivery.way {
        Way::Differences(_) => "the rows whose digests differ",
        Way::Since { .. } => "the rows past the watermark",
        _ => "the rows",
    };
    let query = match outside.is_file {
        true => "-- rowsync reads the file, and inserts its rows".into(),
        false => {
            format!("-- On the source's server:\n{}", Printer::new((*outside.dialect).clone()).select(&delivery.rows))
        }
    };
    let fill =
        Step::execute(format!("Bring {which} from {} into {work}", outside.label()), Statement::Command(word(query)));
    let create = delivery.create.iter().map(|create| Step::execute("Make a work table", create.clone()));
    create.chain([fill]).map(|step| step.of_sync(delivery.sync)).collect()
}

impl Plan {
    pub(crate) fn of(program: &Program, printer: &Printer) -> Self {
        let describe = |phase, step: &Step| PlannedStep {
            phase,
            kind: match step.action {
                Action::Guard(_) => StepKind::Guard,
                Action::Fill(..)
                | Action::Count(_)
                | Action::CountChildren { .. }
                | Action::Sample { .. }
                | Action::Digest { .. } => StepKind::Compare,
                Action::Write(_) | Action::WriteTogether(_) => StepKind::Write,
                Action::Hook { .. } => StepKind::Hook,
                Action::Execute(_) | Action::Record(_) | Action::Measure(..) | Action::Report(_) => {
                    StepKind::Housekeeping
                }
            },
            sync: step.sync.map(|sync| program.syncs[sync].name.clone()),
            purpose: step.purpose.clone(),
            sql: fold(
                &printer.printing().hints(program.hints(step)).statement(&step.statement()),
                &printer.dialect.lexicon,
            ),
            hazards: hazards(step, program, printer),
        };
        let drops = program.cleanup.iter().chain(program.deliveries.iter().map(|delivery| &delivery.drop));
        let cleanup = drops.map(|drop| Step::execute("Drop a work table", drop.clone())).collect();
        let deliveries = program.deliveries.iter().flat_map(|delivery| delivery_steps(delivery, printer)).collect();
        let phases = [
            (Phase::BeforeTransaction, &program.pre_sql),
            (Phase::BeforeTransaction, &program.setup),
            (Phase::BeforeTransaction, &program.before_deliveries),
            (Phase::BeforeTransaction, &deliveries),
            (Phase::BeforeTransaction, &program.work_setup),
            (Phase::Transaction, &program.body),
            (Phase::AfterCommit, &cleanup),
            (Phase::AfterCommit, &program.post_sql),
        ];
        let syncs = program.syncs.iter().map(|sync| PlannedSync {
            name: sync.name.clone(),
            description: sync.description.clone(),
            strategy: sync.strategy,
            strategy_reason: sync.reason.clone(),
        });
        Self {
            dialect: printer.dialect.title.clone(),
            syncs: syncs.collect(),
            settings: program.settings.clone(),
            steps: phases.iter().flat_map(|(phase, steps)| steps.iter().map(|step| describe(*phase, step))).collect(),
        }
    }

    /// Every hazard, with its step.
    pub fn hazards(&self) -> impl Iterator<Item = (&PlannedStep, &Hazard)> {
        self.steps.iter().flat_map(|step| step.hazards.iter().map(move |hazard| (step, hazard)))
    }
}
