//! Sends a plan to the server: the lock, the transaction, retries and cleaning up.

mod batches;
mod control;
mod lock;
mod ranges;
mod report;
mod steps;
mod workers;

use std::time::{Duration, Instant};

pub use batches::Throttle;
pub use control::Control;
use report::Tally;
pub use report::{Cascade, Explained, Report, RowChange, SyncReport, ValueChange};

use crate::{
    db::Connection,
    error::{Error, ErrorKind, Result},
    plan::{LogEntry, Program},
    sql::{Statement, null, number, text},
};

const DUPLICATE_ADVICE: &str = "two rows would share a unique value: correct the source, or use `mode: overwrite` to replace \
    the other row. If the rows only swap values, the index has no column that can hold a spare value meanwhile";

pub struct Runner<'a> {
    control: &'a Control<'a>,
    program: &'a Program,
    main: &'a mut Connection,
    workers: Vec<Connection>,
    replicas: Vec<(String, Connection)>,
    /// Holds a lock that lasts only as long as its transaction.
    lock_holder: Option<Connection>,
    tallies: Vec<Tally>,
    warnings: Vec<String>,
    /// A refusal does not stop a count, because the counts show what was refused.
    is_counting: bool,
    refusal: Option<Error>,
    has_uncommitted: bool,
    is_partly_committed: bool,
}

impl<'a> Runner<'a> {
    pub fn new(control: &'a Control<'a>, program: &'a Program, main: &'a mut Connection) -> Self {
        let tallies = vec![Tally::default(); program.syncs.len()];
        Self {
            control,
            program,
            main,
            workers: Vec::new(),
            replicas: Vec::new(),
            lock_holder: None,
            tallies,
            warnings: Vec::new(),
            is_counting: false,
            refusal: None,
            has_uncommitted: false,
            is_partly_committed: false,
        }
    }

    pub async fn count(mut self) -> Result<Report> {
        let (control, program) = (self.control, self.program);
        self.is_counting = true;
        let counting = async {
            control.prepare(self.main, program).await?;
            self.steps(&program.setup).await?;
            self.steps(&program.work_setup).await?;
            self.steps(&program.body).await
        };
        let counted =
            tokio::select! { counted = counting => counted, never = control.cancel_on_stop() => match never {} };
        self.clean_up().await;
        let refusal = self.refusal.take();
        let report = self.finish(false).await;
        match (counted, refusal) {
            (Ok(()), refusal) => Ok(Report { refusal, ..report }),
            (Err(error), refusal) => Err(refusal.unwrap_or(error)),
        }
    }

    pub async fn run(mut self) -> Result<Report> {
        let (control, program) = (self.control, self.program);
        control.prepare(self.main, program).await?;
        self.lock().await?;
        let started = Instant::now();
        let mut outcome =
            tokio::select! { outcome = self.sync() => outcome, never = control.cancel_on_stop() => match never {} };
        if outcome.is_err() {
            self.roll_back().await;
        }
        self.clean_up().await;
        if outcome.is_ok() {
            let after = tokio::select! { after = self.steps(&program.post_sql) => after, never = control.cancel_on_stop() => match never {} };
            outcome = after.map_err(|error| {
                Error::new(ErrorKind::Partial, format!("the synced rows are committed, but post_sql failed: {error}"))
            });
        }
        let outcome = outcome.map_err(|error| self.explain(error));
        self.log(started.elapsed(), outcome.as_ref().err()).await;
        let report = self.finish(true).await;
        outcome.map(|()| report)
    }

    async fn sync(&mut self) -> Result<()> {
        let program = self.program;
        self.steps(&program.pre_sql).await?;
        self.steps(&program.setup).await?;
        let mut attempt = 0;
        loop {
            let Err(error) = self.transaction().await else { return Ok(()) };
            self.roll_back().await;
            if self.is_partly_committed || !self.control.should_retry(&error, &mut attempt).await {
                return Err(error);
            }
            self.tallies.fill(Tally::default());
            // A step may have changed a setting for the one that failed.
            self.main.apply(self.control.printer, &program.settings).await?;
        }
    }

    async fn transaction(&mut self) -> Result<()> {
        let program = self.program;
        self.steps(&program.work_setup).await?;
        // Workers commit what they find, so the transaction starts after the last of their scans, to see it.
        let first = program
            .body
            .iter()
            .rposition(|step| step.sharing.is_shared() && self.control.workers > 1)
            .map_or(0, |last| last + 1);
        self.steps(&program.body[..first]).await?;
        self.begin().await?;
        self.steps(&program.body[first..]).await?;
        self.commit().await
    }

    async fn begin(&mut self) -> Result<()> {
        self.main.execute(self.control.printer.dialect.spell.begin.text()).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.control.check_stop()?;
        self.control.is_committing.set(true);
        let committed = self.main.execute(self.control.printer.dialect.spell.commit.text()).await;
        self.control.is_committing.set(false);
        self.has_uncommitted = false;
        committed.map_err(|error| match self.is_lost(&error) {
            true => Error::new(ErrorKind::Partial, format!("the connection was lost during the commit, so it is not known whether the rows were written: {error}"))
                .help("`rowsync plan` shows whether anything is left to do"),
            false => error,
        })
    }

    fn is_lost(&self, error: &Error) -> bool {
        error.origin.connection_lost || error.has_code_in(&self.control.printer.dialect.errors.lost)
    }

    async fn roll_back(&mut self) {
        // It fails only where there is no transaction left: none was open, or the connection is gone.
        let _ = self.main.execute(self.control.printer.dialect.spell.rollback.text()).await;
        self.has_uncommitted = false;
    }

    async fn clean_up(&mut self) {
        for statement in &self.program.cleanup {
            if let Err(error) = self.main.execute(&self.control.printer.statement(statement)).await {
                self.warnings.push(format!("a work table is left for the next run to clear: {error}"));
            }
        }
    }

    /// Says what a failure means for the rows.
    fn explain(&self, error: Error) -> Error {
        let errors = &self.control.printer.dialect.errors;
        match error.kind {
            ErrorKind::Partial => error,
            _ if self.is_partly_committed => {
                Error::new(ErrorKind::Partial, format!("{error}. Part of the changes is committed"))
                    .help("run it again to finish")
            }
            _ if error.has_code_in(&errors.busy) => {
                Error::new(ErrorKind::Busy, format!("another writer holds the database: {error}"))
                    .help("try again, or pass --wait")
            }
            _ if error.has_code_in(&errors.duplicate) => error.help(DUPLICATE_ADVICE),
            _ if error.has_code_in(&errors.denied) => error.help("`rowsync check` prints the GRANT that is missing"),
            _ => error,
        }
    }

    async fn log(&mut self, elapsed: Duration, error: Option<&Error>) {
        let (printer, spell) = (self.control.printer, &self.control.printer.dialect.spell);
        let was_written = error.is_none_or(|error| error.kind == ErrorKind::Partial);
        for (sync, tally) in self.program.syncs.iter().zip(&self.tallies) {
            let Some(log) = &sync.log else { continue };
            let entry = LogEntry {
                sync: &sync.name,
                started_at: spell
                    .subtract_seconds
                    .of([&spell.clock.of([]), &number(format!("{:.3}", elapsed.as_secs_f64()))]),
                finished_at: spell.clock.of([]),
                outcome: error.map_or("ok", |error| error.kind.status()),
                message: error.map_or_else(null, |error| text(error.message.replace('\0', ""))),
                counts: tally.counts(sync).map(|count| number(if was_written { count } else { 0 })),
            };
            if let Err(error) = self.main.execute(&printer.statement(&Statement::Write(entry.insert_into(log)))).await {
                self.warnings.push(format!("the log has no row for {}: {error}", sync.name));
            }
        }
    }

    async fn finish(mut self, has_run: bool) -> Report {
        self.unlock().await;
        for connection in self
            .workers
            .into_iter()
            .chain(self.lock_holder)
            .chain(self.replicas.into_iter().map(|(_, replica)| replica))
        {
            connection.close().await;
        }
        let syncs = self
            .tallies
            .into_iter()
            .zip(&self.program.syncs)
            .map(|(tally, sync)| tally.report(sync, has_run))
            .collect();
        Report { syncs, warnings: self.warnings, refusal: None }
    }
}
