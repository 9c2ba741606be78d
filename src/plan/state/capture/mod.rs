//! Change capture. Triggers append keys to a log. A run claims the entries that it can see, compares those keys,
//! and deletes exactly those entries when it commits, so one that commits late waits for the next run.
//!
//! All of it is SQL, for printed scripts. Where that finds the log unreliable, it claims every key instead.

mod triggers;

use itertools::Itertools;
pub use triggers::{CaptureTrigger, Duty, trigger_prefix, triggers};

use super::{
    fingerprint,
    row::{self, FORMAT, STATE},
};
use crate::{
    bind::Capture,
    dialect::Can,
    plan::{
        Action, Context, Fact, Op, Step, WorkTable,
        changes::{ChangeSet, Changes},
        references::{CHILD, Reach},
        source::{Detail, Filling, OWN, Reads, S, keys_in},
        tables::{self, with_primary_key, work_table},
        target::T,
    },
    schema::Table,
    sql::*,
};

/// What a proof starts with, unless it is a reason to compare every row.
pub const PROVEN: char = '=';
pub const NO_PROOF: &str = "the catalog does not list the tables";
pub const FIRST_RUN: &str = "it is the first run, or the last one was undone or cut short";
pub const EMPTY_TARGET: &str = "the target is empty";
const FLAGGED: &str = "a foreign key has changed rows whose keys could not be noted";
const ENTRY: RowId = RowId::known("e");

/// One sync's capture.
#[derive(Clone, Copy)]
pub struct Log<'a> {
    changes: Changes<'a>,
    capture: &'a Capture,
}

fn state_id(log: &TableName, target: &TableName) -> Expr {
    text(if log.schema == target.schema { log.name.clone() } else { log.to_string() })
}

fn flags(entries: &TableName) -> Select {
    entries.aliased(ENTRY).rows().filter([ENTRY.own(Capture::EVERYTHING).equals(1)])
}

impl<'a> Log<'a> {
    pub fn of(changes: Changes<'a>) -> Option<Self> {
        Some(Self { changes, capture: changes.sync.capture.as_ref().filter(|capture| capture.has_log)? })
    }

    /// The same, unless nothing is claimed because nothing is written.
    pub fn written(changes: Changes<'a>) -> Option<Self> {
        Self::of(changes).filter(|_| !changes.cx.only_reads())
    }

    pub fn narrows(self) -> bool {
        self.capture.full_because.is_none()
    }

    fn variable(self, role: &str) -> Variable {
        Variable { name: format!("{role}_{}", self.changes.index + 1), declared: "text".into() }
    }

    fn assign(self, purpose: &str, role: &str, value: Expr) -> Step {
        Step::execute(purpose, Statement::Assign(self.variable(role), Select::value(value)))
    }

    /// Why every row is compared, or NULL.
    pub fn full_because(self) -> Expr {
        self.capture.full_because.as_ref().map_or_else(|| Expr::from(&self.variable("full")), text)
    }

    fn is_full(self) -> Expr {
        self.changes.cx.spell.presence_of_text.of([&self.full_because()]).is_not_null()
    }

    fn state_id(self) -> Expr {
        state_id(&self.capture.log.name, &self.changes.sync.table().name)
    }

    fn state(self) -> Select {
        row::find(self.changes, self.state_id())
    }

    fn mapping(self) -> Expr {
        fingerprint::captured_mapping(self.changes.sync, self.changes.cx.dialect)
    }

    fn has_flags(self) -> bool {
        let is_flag = |trigger: &CaptureTrigger| matches!(trigger.duty, Duty::FlagDelete | Duty::FlagUpdate(_));
        triggers(self.changes.cx, self.changes.sync, self.capture).iter().any(is_flag)
    }

    fn flagged_in(self, entries: &TableName) -> Expr {
        case([(flags(entries).exists(), text(FLAGGED))], None)
    }

    /// Why the log cannot stand for all rows, given the proof, or NULL if it can.
    fn doubt(self, proof: &Expr) -> Expr {
        let spell = self.changes.cx.spell;
        let period = self.capture.full_refresh_every;
        let oldest = spell.subtract_seconds.of([&spell.clock.of([]), &number(period.as_secs())]);
        let is_due = format!("the last one is more than {} old", humantime::format_duration(period));
        let is_stored = all([STATE.own("format_version").equals(FORMAT), STATE.own("mapping").is_not_null()]);
        let stale = [
            (STATE.own("mapping").unequals(self.mapping()), text("the spec or its variables have changed")),
            (
                STATE.own("mark").equals(proof).not_true(),
                text("a table or a trigger was truncated, swapped or altered"),
            ),
            (STATE.own("refreshed_at").at_most(oldest), text(is_due)),
            (self.changes.target.current_rows().not_exists(), text(EMPTY_TARGET)),
        ];
        let judged = self.state().filter([is_stored]).column(case(stale, Some(text("")))).scalar();
        let unproven = (proof.like(format!("{PROVEN}%")).negated(), proof.clone());
        case([unproven], Some(call("NULLIF", [judged.or_else(FIRST_RUN), text("")])))
    }

    /// The steps that come before the claim.
    pub fn open(self) -> Vec<Step> {
        let proof = Expr::from(&self.variable("proof"));
        // OceanBase would store nothing from a bare subquery with an aggregate.
        let take = Expr::from(Node::Subquery(Query::Given(word(&self.capture.proof)))).or_else(NO_PROOF);
        let judge = || self.assign("Find a reason to compare every row, if there is one", "full", self.doubt(&proof));
        let take = self.assign("See whether the triggers can have missed a change", "proof", take);
        [take].into_iter().chain(self.narrows().then(judge)).collect()
    }

    /// A full comparison needs its claim only to come first, which spares the copy a table that both share.
    pub fn before_copy(self) -> Vec<Step> {
        self.open().into_iter().chain((!self.narrows()).then(|| self.claim())).collect()
    }

    /// The work table for the claimed entries.
    fn claimed(self) -> WorkTable {
        let columns = self.capture.log.columns.iter().take(if self.narrows() { usize::MAX } else { 1 });
        let shape =
            Table { columns: columns.map(|column| column.values_as(&column.name)).collect(), ..Table::default() };
        // Otherwise the server would number the rows, which takes some a while to begin.
        let shape =
            if self.new_id().is_some() { with_primary_key(shape, vec![Capture::ENTRY_ID.into()]) } else { shape };
        work_table(self.changes.cx, self.changes.sync, ("work", "claimed"), shape, false)
    }

    /// The claim, for a statement that also copies the source.
    pub fn filling(self) -> Filling {
        let work = self.claimed();
        let origins = work.table.columns.iter().map(|column| Some(column.declared.clone())).collect();
        Filling { work, rows: self.capture.log.aliased(S).rows(), origins }
    }

    pub fn claim(self) -> Step {
        let Filling { work, rows, .. } = self.filling();
        let values = work.table.columns.iter().map(|column| Assignment::new(&column.name, S.column(&column.name)));
        tables::fill("Claim the keys that the triggers have noted", &work, values.collect(), rows)
    }

    /// The rows `OWN` of each shard, if `is_full` holds.
    fn whole_source(self, is_full: &Expr) -> impl Iterator<Item = Select> {
        let source = self.changes.source;
        (0..source.sync.source.shard_count()).map(move |shard| source.shard_rows(shard).filter([is_full.clone()]))
    }

    /// What the statement of `filling` reads of the source. It cannot read what it claims.
    pub fn reads_beside_claim(self) -> Reads {
        let (sync, log) = (self.changes.sync, &self.capture.log.name);
        let is_full = any([self.is_full()].into_iter().chain(self.has_flags().then(|| flags(log).exists())));
        let key = OWN.columns(sync.captured_key().map(|(_, column)| column));
        let all_keys = self.whole_source(&is_full).map(|rows| rows.columns(key.clone()));
        Reads::Noted(Query::union([keys_in(sync, log)].into_iter().chain(all_keys)))
    }

    fn new_id(self) -> Option<Assignment> {
        Some(Assignment::own(Capture::ENTRY_ID, self.changes.cx.spell.new_entry_id.as_ref()?.of([])))
    }

    /// A new entry for a `row` with the key's fields.
    fn entry_for(self, row: RowId) -> Vec<Assignment> {
        let key = self.changes.sync.captured_key().unique_by(|(_, column)| *column);
        let key = key.map(|(field, column)| Assignment::new(column, row.column(field.name())));
        self.new_id().into_iter().chain(key).collect()
    }

    /// The steps after the claim, and what is read from then on, if not all.
    pub fn complete_claim(self) -> Option<(Vec<Step>, Reads)> {
        let (changes, work) = (self.narrows().then_some(self.changes)?, self.claimed());
        let (name, is_full) = (&work.table.name, self.is_full());
        let mut steps = Vec::from_iter(self.has_flags().then(|| {
            let reason = self.full_because().or_else(self.flagged_in(name));
            self.assign("See whether a trigger asks to compare every row", "full", reason)
        }));
        let columns = self.capture.key_columns().iter();
        let key = columns.map(|column| Assignment::new(&column.name, OWN.column(&column.name)));
        let entry = self.new_id().into_iter().chain(key).collect_vec();
        for rows in self.whole_source(&is_full).filter(|_| changes.source.copy.is_none()) {
            steps.push(tables::fill("To compare every row, add the keys of the source", &work, entry.clone(), rows));
        }
        if changes.sync.deletes_missing() {
            let rows = changes.target.current_rows().filter([is_full]);
            steps.push(tables::fill(
                "To compare every row, add the keys of the target",
                &work,
                self.entry_for(T),
                rows,
            ));
        }
        steps.extend(tables::analyze(
            changes.cx,
            name,
            &changes.sync.captured_key().map(|(_, name)| name).collect_vec(),
        ));
        Some((steps, Reads::Noted(keys_in(changes.sync, name).into())))
    }

    fn note(self, purpose: &str, rows: Select, row: RowId) -> Step {
        Step::record(purpose, Insert::new(&self.capture.log.name, self.entry_for(row), rows))
    }

    /// What this run has claimed is deleted, and after a full comparison its proof is stored.
    pub fn close(self) -> Vec<Step> {
        let (changes, log, claim) = (self.changes, &self.capture.log.name, RowId::fresh("c"));
        let kind = if changes.cx.can(Can::ForcedJoinOrder) { JoinKind::Forced } else { JoinKind::Inner };
        let on = vec![ENTRY.own(Capture::ENTRY_ID).equals(claim.own(Capture::ENTRY_ID))];
        let entries = Touched {
            driver: Some(Join { kind, relation: self.claimed().table.aliased(claim), on }),
            by_primary_key: true,
            identity: vec![Name::own(Capture::ENTRY_ID)],
            ..Touched::matching(log, ENTRY, Vec::new())
        };
        let mut steps = vec![Step::record("Delete the claimed keys from the log", entries.delete())];
        if row::has_table(changes) {
            let proof = if self.capture.was_unproven { null() } else { Expr::from(&self.variable("proof")) };
            let set = [
                ("format_version", number(FORMAT)),
                ("mapping", self.mapping()),
                ("mark", proof),
                ("refreshed_at", changes.cx.spell.clock.of([])),
            ];
            let source = &changes.sync.source.shards[0].label;
            let store = row::update(changes, self.state().filter(self.narrows().then(|| self.is_full())), set);
            steps.push(row::make_room(changes, "Make room for the state of the capture", self.state_id(), source));
            steps.push(Step::record("Store what a full comparison has seen, to commit with the rows", store));
        }
        steps
    }
}

/// A full comparison would try a rejected row again, and so does the next run.
pub fn note_rejects(changes: Changes) -> Option<Step> {
    let (log, (rows, _)) = (Log::written(changes)?, changes.rejected(Detail::Reason)?);
    Some(log.note("Note the rejected keys for the next run", rows, S).needs(&[Op::Rejected]))
}

/// The same for the deletes that `on_referenced: keep` has called off.
pub fn note_kept(changes: Changes) -> Option<Step> {
    let (log, rows) = (Log::written(changes)?, changes.store.kept.as_ref()?.aliased(S).rows());
    Some(log.note("Note the kept keys for the next run", rows, S).needs(&[Op::Kept]))
}

/// The same for children that lose their parent, which only `reject` lets happen to a row of the source.
pub fn note_detached(changes: Changes, reach: &Reach) -> Vec<Step> {
    let note = |(table, rows): (TableName, Select)| {
        let logs = changes.writers(&table).filter(|writer| writer.sync.reject.is_some()).filter_map(Log::written);
        logs.map(move |log| {
            log.note("Note the children that lose their parent", rows.clone(), CHILD).needs(&[Op::Delete])
        })
    };
    let has_captures = changes.cx.syncs.iter().any(|sync| sync.capture.is_some());
    if has_captures { reach.changed_rows(changes).into_iter().flat_map(note).collect() } else { Vec::new() }
}

/// Makes the next run a full comparison.
pub fn distrust(changes: Changes, purpose: &str) -> Option<Step> {
    let log = Log::written(changes)?;
    Some(Step::record(purpose, row::update(changes, log.state(), [("mapping", null())])))
}

/// A full comparison that commits in batches may die half way.
pub fn suspend(changes: Changes) -> Option<Step> {
    let log = Log::written(changes).filter(|_| changes.cx.is_batched)?;
    let rows = log.state().filter(log.narrows().then(|| log.is_full()));
    Some(Step::record(
        "Distrust the log until this full comparison ends",
        row::update(changes, rows, [("mapping", null())]),
    ))
}

pub fn report(changes: Changes) -> Option<Step> {
    let reason = match &changes.sync.capture.as_ref().filter(|_| !changes.cx.is_printed())?.full_because {
        Some(reason) => text(reason),
        None => Log::written(changes)?.full_because(),
    };
    Some(Step::new("Tell why every row was compared", Action::Measure(Fact::FullComparison, Select::value(reason))))
}

/// A query for the reason to compare every row of a sync, given its proof, and for the length of its log.
pub fn foresee(cx: &Context, index: usize, proof: &str) -> Option<Select> {
    let sets = (0..=index).map(|index| ChangeSet::new(cx, index)).collect_vec();
    let log = Log::of(Changes::of(cx, &sets, index))?;
    let (doubt, name) = (log.doubt(&text(proof)), &log.capture.log.name);
    let reason = if log.has_flags() { doubt.or_else(log.flagged_in(name)) } else { doubt };
    Some(Select::value(reason).column(backlog(name).scalar()))
}

pub fn backlog(log: &TableName) -> Select {
    log.aliased(ENTRY).rows().column(count_all())
}

/// Deletes the state of `log`, which is beside `target`.
pub fn forget(log: &TableName, target: &TableName) -> Statement {
    let own = vec![STATE.own("id").equals(state_id(log, target))];
    Statement::Write(Touched::matching(&row::table_beside(target), STATE, own).delete())
}
