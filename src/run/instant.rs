//! Holds a run to one instant of its sources: by a snapshot that its connections share, or by a witness.

use std::time::Duration;

use super::Runner;
use crate::{
    db::{Connection, LastWrites, Row},
    emit::Printing,
    error::{Error, ErrorKind, Result},
    plan::{Instant, Step},
    schema::TableName,
    sql::{Statement, number, text},
};

const GRANT_ADVICE: &str = "with the right to CREATE TEMPORARY TABLES, a run copies such sources first";

/// A snapshot that any connection can read through.
pub struct Snapshot<'a> {
    id: String,
    tables: &'a [TableName],
}

/// Sends the statement of `step`. Outside a transaction, it reads the sources through `snapshot`.
pub async fn send<'p>(
    connection: &mut Connection,
    snapshot: Option<&Snapshot<'p>>,
    step: &Step,
    printing: Printing<'p>,
    statement: &Statement,
) -> Result<Vec<Row>> {
    let (printer, spell) = (printing.printer(), &printing.printer().dialect.spell);
    match (snapshot.filter(|_| step.reads_source && !connection.is_in_transaction), &spell.as_of, &spell.use_snapshot) {
        (Some(snapshot), Some(as_of), _) => {
            let as_of = printer.expr(&as_of.of([&number(&snapshot.id)]));
            connection.fetch(&printing.after_tables(snapshot.tables, as_of).statement(statement)).await
        }
        (Some(snapshot), _, Some(begin)) => {
            let rows = match connection.begin(&printer.expr(&begin.of([&text(&snapshot.id)]))).await {
                Ok(()) => connection.fetch(&printing.statement(statement)).await,
                Err(error) => Err(error),
            };
            let ended = connection.end(if rows.is_ok() { &spell.commit } else { &spell.rollback }.text()).await;
            rows.and_then(|rows| ended.map(|()| rows))
        }
        _ => connection.fetch(&printing.statement(statement)).await,
    }
}

impl<'a> Runner<'a> {
    /// Takes the snapshot for the workers, or else does without them.
    pub(super) async fn share_snapshot(&mut self) -> Result<()> {
        let (program, spell) = (self.program, &self.control.printer.dialect.spell);
        let (Instant::Shared { tables, .. }, Some(take)) = (&program.instant, &spell.take_snapshot) else {
            return Ok(());
        };
        // An exported snapshot lasts as long as the transaction that took it.
        match if spell.use_snapshot.is_some() { self.lock_holder.as_mut() } else { Some(&mut *self.main) } {
            Some(holder) => self.snapshot = holder.fetch_one(take.text()).await?.map(|id| Snapshot { id, tables }),
            None => self.workers_allowed = 1,
        }
        Ok(())
    }

    async fn last_writes(&mut self) -> Result<Option<LastWrites>> {
        let Instant::Witnessed(tables) = &self.program.instant else { return Ok(None) };
        LastWrites::read(self.main, self.control.printer, tables).await
    }

    /// Reads the sources themselves if nobody writes them, and else a copy.
    pub(super) async fn choose_way(&mut self) -> Result<()> {
        if !matches!(self.program.instant, Instant::Witnessed(_)) {
            return Ok(());
        }
        self.witness = self.last_writes().await?;
        let pause = self.witness.as_ref().map_or(Duration::ZERO, |witness| witness.time_to_settle);
        // A small source is copied sooner than its last write can be told from a new one.
        let is_worth_waiting = self.program.has_large_source || self.copying.is_none();
        let is_quiet = match pause.is_zero() {
            true => self.witness.is_some(),
            false => is_worth_waiting && self.has_settled(pause).await?,
        };
        if is_quiet || self.switch_to_copies().await? {
            return Ok(());
        }
        if !is_worth_waiting {
            self.has_settled(pause).await?;
        }
        if self.witness.is_none() {
            self.warnings.push(format!("the server does not tell whether the sources stood still: {GRANT_ADVICE}"));
        }
        Ok(())
    }

    /// Waits for the witness to settle. It is dropped if the server no longer vouches for it then.
    async fn has_settled(&mut self, pause: Duration) -> Result<bool> {
        self.control.sleep(pause).await?;
        let now = self.last_writes().await?.map(|now| now.times);
        self.witness.take_if(|_| now.is_none());
        Ok(self.witness.as_ref().is_some_and(|before| Some(&before.times) == now.as_ref()))
    }

    pub(super) async fn have_sources_moved(&mut self) -> Result<bool> {
        if self.witness.is_none() {
            return Ok(false);
        }
        let now = self.last_writes().await?;
        Ok(now.map(|now| now.times).as_ref() != self.witness.as_ref().map(|before| &before.times))
    }

    /// Fails if a source has been written since the witness was taken.
    pub(super) async fn check_witness(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_read_source) && self.have_sources_moved().await? {
            let error = Error::new(ErrorKind::Refused, "a source was written while it was read");
            return Err(error.help(GRANT_ADVICE));
        }
        Ok(())
    }

    /// Goes on with the program that copies the sources first, if there is one.
    pub(super) async fn switch_to_copies(&mut self) -> Result<bool> {
        let Some(copying) = self.copying.take().and_then(|compile| compile()) else { return Ok(false) };
        self.clean_up().await;
        let plain = std::mem::replace(&mut self.program, copying);
        match self.make_work_tables().await {
            Err(error) if error.has_code_in(&self.control.printer.dialect.errors.denied) => {
                let warnings = self.warnings.len();
                self.clean_up().await;
                // What could not be made cannot be dropped either.
                self.warnings.truncate(warnings);
                self.program = plain;
                Ok(false)
            }
            made => {
                self.witness = None;
                self.main.apply(self.control.printer, &copying.settings).await?;
                made.map(|()| true)
            }
        }
    }
}
