//! Carries out steps.

use std::time::Instant;

use super::{Cascade, RowChange, Runner, ValueChange, instant::send};
use crate::{
    db::Row,
    error::{Error, ErrorKind, Result},
    plan::{Action, Cause, Fact, Guard, Op, REFUSAL_PREFIX, Step},
    sql::{Statement, text, word},
};

impl Runner<'_> {
    pub(super) async fn steps(&mut self, steps: &[Step]) -> Result<()> {
        let needs_no_turn = |step: &Step| step.sharing.is_shared() && step.first_load.is_none();
        for group in steps.chunk_by(|a, b| needs_no_turn(a) && needs_no_turn(b)) {
            match group {
                [step] => self.step(step).await?,
                shared => self.shared_steps(shared).await?,
            }
        }
        Ok(())
    }

    async fn shared_steps(&mut self, steps: &[Step]) -> Result<()> {
        for (step, (found, time)) in steps.iter().zip(self.side_by_side(steps).await) {
            step.sync.into_iter().for_each(|sync| self.tallies[sync].time += time);
            self.control.check_stop()?;
            let rows = found.map_err(|error| self.locate(step, error))?;
            self.take_in(step, &rows)?;
        }
        // One connection works inside the transaction.
        self.has_uncommitted |= self.main.is_in_transaction;
        Ok(())
    }

    async fn step(&mut self, mut step: &Step) -> Result<()> {
        let is_idle =
            |sync: usize| !step.needs.is_empty() && step.needs.iter().all(|op| self.tallies[sync].of(*op) == 0);
        if step.sync.is_some_and(is_idle) {
            return Ok(());
        }
        self.control.check_stop()?;
        if let Some(load) = &step.first_load
            && self.main.fetch(&self.control.printer.select(&load.any_row)).await?.is_empty()
        {
            step = &load.step;
        }
        if step.sharing.is_shared() && step.writes().is_empty() {
            return self.shared_steps(std::slice::from_ref(step)).await;
        }
        if step.sharing.is_shared() {
            // Each range commits by itself, and may need the parents that earlier steps wrote.
            let has_written = self.has_uncommitted;
            self.commit().await?;
            self.is_partly_committed |= has_written;
            self.shared_steps(std::slice::from_ref(step)).await?;
            return self.begin().await;
        }
        self.control.show(&step.purpose);
        self.control.start_statement();
        let started = Instant::now();
        let outcome = self.carry_out(step).await;
        step.sync.into_iter().for_each(|sync| self.tallies[sync].time += started.elapsed());
        self.control.check_stop()?;
        outcome.map_err(|error| self.locate(step, error))
    }

    /// A mask that fails would have the server tell its value. A step of no sync may copy any source.
    pub(super) fn discreet(&self, sync: Option<usize>, error: Error) -> Error {
        let (syncs, errors) = (&self.program.syncs, &self.control.printer.dialect.errors);
        let has_masks = sync.map_or_else(|| syncs.iter().any(|sync| sync.has_masks), |sync| syncs[sync].has_masks);
        let may_show_value = error.kind == ErrorKind::Failed && !error.has_code_in(&errors.denied);
        if has_masks && may_show_value { error.without_quoted() } else { error }
    }

    fn locate(&self, step: &Step, mut error: Error) -> Error {
        if error.kind == ErrorKind::Failed {
            error = self.discreet(step.sync, error);
            let sync = step.sync.map(|sync| format!("{}: ", self.program.syncs[sync].name)).unwrap_or_default();
            error.message = format!("{sync}{} (in the step \"{}\")", error.message, step.purpose);
        }
        error
    }

    /// Acts on the rows that a step has returned.
    fn take_in(&mut self, step: &Step, rows: &[Row]) -> Result<()> {
        if let Action::Guard(guard) = &step.action {
            return rows.first().map_or(Ok(()), |row| self.refuse(step, guard, row.get(0).unwrap_or(&step.purpose)));
        }
        if let (Action::Measure(Fact::RunId, _), [row]) = (&step.action, rows) {
            self.run_id = Some(row.count(0)?);
        }
        let Some(tally) = step.sync.map(|sync| &mut self.tallies[sync]) else { return Ok(()) };
        for row in rows {
            match &step.action {
                Action::Count(_) => *tally.ops.entry(row.text(0).to_owned()).or_default() += row.count(1)?,
                Action::CountChildren { table, are_deleted, .. } => {
                    let (action, rows) = (if *are_deleted { "deleted" } else { "detached" }, row.count(0)?);
                    tally.cascades.extend((rows > 0).then(|| Cascade { table: table.clone(), action, rows }));
                }
                Action::Sample { columns, .. } => tally.rows.push(row_change(row, columns)),
                Action::Measure(Fact::Watermark, _) => tally.watermark = row.get(0).map(str::to_owned),
                Action::Measure(Fact::FullComparison, _) => tally.full_comparison = row.get(0).map(str::to_owned),
                Action::Measure(Fact::TargetRows, _) => tally.target_rows = Some(row.count(0)?),
                Action::Measure(Fact::ChangedColumns(names), _) => {
                    for (at, name) in names.iter().enumerate() {
                        tally
                            .changed_columns
                            .extend(Some((name.clone(), row.count(at)?)).filter(|(_, rows)| *rows > 0));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A source that brings nothing new and lacks most rows is what a swap of the two sides looks like.
    fn advice(&self, step: &Step, guard: &Guard) -> Option<&'static str> {
        let brings_nothing =
            step.sync.is_some_and(|sync| self.tallies[sync].of(Op::Insert) + self.tallies[sync].of(Op::Update) == 0);
        match guard.cause {
            Cause::Data => None,
            Cause::EmptySource => Some(
                "check that source and target are not swapped. To empty the target, set `min_source_rows: 0` and `max_deletes: 100%`",
            ),
            Cause::DefaultDeleteLimit if brings_nothing && guard.ceiling.is_some() => Some(
                "the source has nothing that the target lacks: check that they are not swapped. If these rows should go, set `max_deletes`",
            ),
            Cause::CutFile => {
                Some("if the file is whole, end it with a line break, or set `final_newline: false` under `source`")
            }
            Cause::DefaultDeleteLimit => Some("if that is what you want, pass --allow-mass-delete"),
        }
    }

    fn refuse(&mut self, step: &Step, guard: &Guard, refusal: &str) -> Result<()> {
        if guard.cause == Cause::CutFile && step.sync.is_some_and(|sync| !self.arrivals[sync].ends_mid_line) {
            return Ok(());
        }
        let mut error =
            Error::new(ErrorKind::Refused, self.main.secrets.hide(refusal.trim_start_matches(REFUSAL_PREFIX)));
        error.help = self.advice(step, guard).map(str::to_owned);
        match step.sync.is_none_or(|sync| self.program.syncs[sync].is_exact) {
            _ if !self.is_counting => return Err(error),
            true => self.refusal = self.refusal.take().or(Some(error)),
            // What an inexact sync reads is not yet what its run will read.
            false => self.warnings.push(format!("unless earlier steps change this, the run is refused: {error}")),
        }
        Ok(())
    }

    async fn carry_out(&mut self, step: &Step) -> Result<()> {
        let printer = self.control.printer;
        self.has_read_source |= step.reads_source;
        let statement = match (&step.action, &step.batch, step.sync) {
            (Action::Write(write), Some(batch), _) => return self.write_in_batches(step, write, batch).await,
            (Action::Digest { subject, .. }, ..) => return self.take_digest(step, subject).await,
            (Action::Guard(guard @ Guard { ceiling: Some(ceiling), .. }), _, Some(sync)) => {
                Statement::Query(guard.query_given(ceiling, self.tallies[sync].sum(&ceiling.sum)).into())
            }
            _ => step.statement(),
        };
        let changes_rows = matches!(step.action, Action::Record(_) | Action::Fill(..) | Action::Hook { .. });
        self.has_uncommitted |= changes_rows || !step.writes().is_empty();
        self.is_partly_committed |= self.program.cannot_roll_back && !step.writes().is_empty();
        match &step.action {
            Action::Hook { verb, .. } if step.stands_alone() || ["call", "do"].contains(&verb.as_str()) => {
                return self.main.execute_alone(&printer.statement(&statement)).await;
            }
            Action::Hook { .. } => return self.main.execute(&printer.statement(&statement)).await,
            _ => {}
        }
        let printing = printer.printing().hints(self.program.hints(step));
        let rows = send(self.main, self.snapshot.as_ref(), step, printing, &statement).await?;
        if let (Statement::Assign(variable, _), Some(restore)) = (&statement, &printer.dialect.spell.restore_variable) {
            let value = text(rows.first().map_or("", |row| row.text(0)));
            self.main.repeat(&variable.name, printer.expr(&restore.of([&word(&variable.name), &value])));
        }
        self.take_in(step, &rows)
    }
}

fn row_change(row: &Row, columns: &[String]) -> RowChange {
    let changes = [
        (Op::Insert, "insert"),
        (Op::Revive, "insert"),
        (Op::ReviveElsewhere, "insert"),
        (Op::Update, "update"),
        (Op::Move, "update"),
        (Op::Delete, "delete"),
    ];
    let change = changes.iter().find(|(op, _)| op.letter() == row.text(0)).map_or("refuse", |(_, change)| change);
    let value = |at| row.get(at).map(str::to_owned);
    let columns = columns.iter().enumerate().map(|(at, column)| ValueChange {
        column: column.clone(),
        old: value(1 + 2 * at),
        new: value(2 + 2 * at),
    });
    RowChange { change, columns: columns.collect() }
}
