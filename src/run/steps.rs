//! Carries out one step.

use super::{Cascade, Row, RowChange, Runner, ValueChange};
use crate::{
    error::{Error, ErrorKind, Result},
    plan::{Action, Guard, Op, Step, Whole},
    render::Select,
};

impl Runner<'_> {
    pub(super) async fn step(&mut self, step: &Step) -> Result<()> {
        let is_idle =
            |sync: usize| !step.needs.is_empty() && step.needs.iter().all(|op| self.tallies[sync].of(*op) == 0);
        if step.sync.is_some_and(is_idle) {
            return Ok(());
        }
        self.context.check_stop()?;
        self.context.show(&step.purpose);
        self.context.start_statement();
        let outcome = self.carry_out(step).await;
        self.context.check_stop()?;
        outcome.map_err(|mut error| {
            if error.kind == ErrorKind::Failed {
                let sync = step.sync.map(|sync| format!("{}: ", self.plan.syncs[sync].name)).unwrap_or_default();
                error.message = format!("{sync}{} (in the step \"{}\")", error.message, step.purpose);
            }
            error
        })
    }

    async fn carry_out(&mut self, step: &Step) -> Result<()> {
        let sql = self.context.sql;
        let sync = step.sync.unwrap_or_default();
        let hints = step.sync.map_or(&[][..], |sync| &self.plan.syncs[sync].hints);
        match (&step.action, &step.batch) {
            (Action::Guard(guard), _) => self.guard(guard, sync).await?,
            (Action::Write(write), Some(batch)) => self.write_in_batches(step, write, batch, hints).await?,
            (Action::Write(_) | Action::Hook(_), _) => {
                self.has_uncommitted = true;
                self.is_partly_committed |= self.plan.cannot_roll_back && step.changes.is_some();
                self.main.execute(&step.sql(sql, hints)).await?;
            }
            (Action::Statement(_) | Action::Assign { .. }, _) => self.main.execute(&step.sql(sql, &[])).await?,
            (Action::Scan { sql: scan, split }, _) => {
                let counts = match split {
                    Some(split) => self.scan_ranges(&step.purpose, scan, split).await?,
                    None => self.main.fetch(scan).await?,
                };
                // A scan that returns no counts has filled a work table, which a rollback would empty.
                self.has_uncommitted |= split.is_none();
                for row in counts {
                    *self.tallies[sync].ops.entry(row.text(0).to_owned()).or_default() += row.count(1);
                }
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

    async fn guard(&mut self, guard: &Guard, sync: usize) -> Result<()> {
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
        match self.main.fetch_one(&sql.select(&rows)).await? {
            Some(refusal) => Err(Error::new(ErrorKind::Refused, refusal.trim_start_matches("rowsync: "))),
            None => Ok(()),
        }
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
