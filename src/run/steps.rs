//! Carries out steps.

use super::{Cascade, Row, RowChange, Runner, ValueChange};
use crate::{
    error::{Error, ErrorKind, Result},
    plan::{Action, Guard, Op, Step, Whole},
    emit::Select,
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
        for (step, found) in steps.iter().zip(self.side_by_side(steps).await) {
            self.context.check_stop()?;
            let rows = found.map_err(|error| self.locate(step, error))?;
            self.take_in(step, &rows)?;
        }
        // One connection works inside the transaction.
        self.has_uncommitted |= self.context.workers == 1;
        Ok(())
    }

    async fn step(&mut self, mut step: &Step) -> Result<()> {
        let is_idle =
            |sync: usize| !step.needs.is_empty() && step.needs.iter().all(|op| self.tallies[sync].of(*op) == 0);
        if step.sync.is_some_and(is_idle) {
            return Ok(());
        }
        self.context.check_stop()?;
        if let Some(load) = &step.first_load
            && self.main.fetch(&load.any_row).await?.is_empty()
        {
            step = &load.step;
        }
        if step.sharing.is_shared() && step.changes.is_none() {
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
        self.context.show(&step.purpose);
        self.context.start_statement();
        let outcome = self.carry_out(step).await;
        self.context.check_stop()?;
        outcome.map_err(|error| self.locate(step, error))
    }

    fn locate(&self, step: &Step, mut error: Error) -> Error {
        if error.kind == ErrorKind::Failed {
            let sync = step.sync.map(|sync| format!("{}: ", self.plan.syncs[sync].name)).unwrap_or_default();
            error.message = format!("{sync}{} (in the step \"{}\")", error.message, step.purpose);
        }
        error
    }

    pub(super) fn sql_of(&self, step: &Step) -> String {
        step.sql(self.context.sql, step.sync.map_or(&[][..], |sync| &self.plan.syncs[sync].hints))
    }

    /// Acts on the rows of a guard or a scan.
    fn take_in(&mut self, step: &Step, rows: &[Row]) -> Result<()> {
        for row in rows {
            if matches!(step.action, Action::Guard(_)) {
                return row.get(0).map_or(Ok(()), |refusal| self.refuse(step, refusal));
            }
            let ops = &mut self.tallies[step.sync.unwrap_or_default()].ops;
            *ops.entry(row.text(0).to_owned()).or_default() += row.count(1);
        }
        Ok(())
    }

    fn refuse(&mut self, step: &Step, refusal: &str) -> Result<()> {
        let error = Error::new(ErrorKind::Refused, refusal.trim_start_matches("rowsync: "));
        match step.sync.is_none_or(|sync| self.plan.syncs[sync].exact) {
            _ if !self.is_counting => return Err(error),
            true => self.refusal = self.refusal.take().or(Some(error)),
            // What an inexact sync reads is not yet what its run will read.
            false => self.warnings.push(format!("unless earlier steps change this, the run is refused: {error}")),
        }
        Ok(())
    }

    async fn carry_out(&mut self, step: &Step) -> Result<()> {
        let sync = step.sync.unwrap_or_default();
        let hints = step.sync.map_or(&[][..], |sync| &self.plan.syncs[sync].hints);
        match (&step.action, &step.batch) {
            (Action::Guard(guard), _) => {
                let refusals = self.main.fetch(&self.guard_query(guard, sync)).await?;
                self.take_in(step, &refusals)?;
            }
            (Action::Write(write), Some(batch)) => self.write_in_batches(step, write, batch, hints).await?,
            (Action::Write(_) | Action::Hook(_), _) => {
                self.has_uncommitted = true;
                self.is_partly_committed |= self.plan.cannot_roll_back && step.changes.is_some();
                self.main.execute(&self.sql_of(step)).await?;
            }
            (Action::Statement(_) | Action::Assign { .. }, _) => self.main.execute(&self.sql_of(step)).await?,
            (Action::Scan(scan), _) => {
                let counts = self.main.fetch(scan).await?;
                // It may have filled a work table, which a rollback would empty.
                self.has_uncommitted = true;
                self.take_in(step, &counts)?;
            }
            (Action::Reach { sql: query, table, deletes }, _) => {
                let rows = self.main.fetch(query).await?[0].count(0);
                let cascade =
                    Cascade { table: table.clone(), action: if *deletes { "deleted" } else { "detached" }, rows };
                self.tallies[sync].cascades.extend((rows > 0).then_some(cascade));
            }
            (Action::Sample { sql: query, columns }, _) => {
                let rows = self.main.fetch(query).await?;
                self.tallies[sync].rows.extend(rows.iter().map(|row| row_change(row, columns)));
            }
        }
        Ok(())
    }

    /// The guard's query, with the counts that the run has already.
    fn guard_query(&self, guard: &Guard, sync: usize) -> String {
        let sql = self.context.sql;
        let mut rows = guard.query();
        let n = self.tallies.get(sync).map_or(0, |tally| tally.sum(&guard.counted));
        if !guard.counted.is_empty() {
            rows.from = sql.derived(&sql.select(&Select::value(format!("{n} AS n"))), "c");
        }
        if let Some(Whole { rows: whole, enough }) = guard.whole.clone().filter(|whole| whole.enough.is_finite()) {
            let first_rows = sql.select(&whole.clone().column("1 AS n").limit((n as f64 * enough) as u64 + 1));
            let (all, bounded) = (sql.count(whole), sql.count(Select::from(sql.derived(&first_rows, "w"))));
            rows.conditions.iter_mut().for_each(|condition| *condition = condition.replace(&all, &bounded));
        }
        sql.select(&rows)
    }
}

fn row_change(row: &Row, columns: &[String]) -> RowChange {
    let changes = [
        (Op::Insert, "insert"),
        (Op::Revive, "insert"),
        (Op::Return, "insert"),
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
