//! Sends a plan to the server: the lock, the transaction, retries and cleaning up.

mod approval;
mod batches;
mod control;
mod instant;
mod landing;
mod lock;
mod ranges;
mod report;
mod steps;
mod work_tables;
mod workers;

pub use approval::{Approved, stale};
pub use batches::Throttle;
pub use control::Control;
use instant::Snapshot;
pub use landing::{Feed, SourceServer};
use report::Tally;
pub use report::{Cascade, Explained, Margin, Report, RowChange, SyncReport, ValueChange};

use crate::{
    db::{Connection, LastWrites},
    dialect::Can,
    error::{Error, ErrorKind, Result},
    plan::Program,
};

const DUPLICATE_ADVICE: &str = "two rows would share a unique value: correct the source, or use `mode: overwrite` to replace \
    the other row. If the rows only swap values, the index has no column that can hold a spare value meanwhile";

pub struct Runner<'a> {
    control: &'a Control<'a>,
    program: &'a Program,
    /// Gives the program that copies the sources first, for when they do not stand still.
    copying: Option<&'a dyn Fn() -> Option<&'a Program>>,
    main: &'a mut Connection,
    feeds: &'a mut [Feed],
    /// For each sync.
    arrivals: Vec<landing::Arrival>,
    workers: Vec<Connection>,
    /// The main connection counts as one.
    workers_allowed: usize,
    snapshot: Option<Snapshot<'a>>,
    witness: Option<LastWrites>,
    /// Since the witness was last asked.
    has_read_source: bool,
    has_work_tables: bool,
    /// Replicas do not see the work tables.
    is_unlogged: bool,
    replicas: Vec<(String, Connection)>,
    /// Holds a lock that lasts only as long as its transaction.
    lock_holder: Option<Connection>,
    tallies: Vec<Tally>,
    run_id: Option<u64>,
    warnings: Vec<String>,
    /// A refusal does not stop a count, because the counts show what was refused.
    is_counting: bool,
    refusal: Option<Error>,
    has_uncommitted: bool,
    is_partly_committed: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        control: &'a Control<'a>,
        program: &'a Program,
        main: &'a mut Connection,
        feeds: &'a mut [Feed],
    ) -> Self {
        let tallies = vec![Tally::default(); program.syncs.len()];
        Self {
            control,
            program,
            main,
            feeds,
            arrivals: vec![landing::Arrival::default(); program.syncs.len()],
            copying: None,
            workers: Vec::new(),
            workers_allowed: control.workers,
            snapshot: None,
            witness: None,
            has_read_source: false,
            has_work_tables: false,
            is_unlogged: false,
            replicas: Vec::new(),
            lock_holder: None,
            tallies,
            run_id: None,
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
        control.prepare(self.main, program).await?;
        if !program.deliveries.is_empty() {
            self.lock().await?;
        }
        let counting = async {
            self.steps(&program.setup).await?;
            self.land().await?;
            self.steps(&program.work_setup).await?;
            self.steps(&program.body).await
        };
        let counted = control.until_stopped(counting).await.unwrap_or_else(|error| self.abandon(error));
        self.clean_up().await;
        self.drop_landed().await;
        let refusal = self.refusal.take();
        let report = self.finish(false).await;
        match (counted, refusal) {
            (Ok(()), refusal) => Ok(Report { refusal, ..report }),
            (Err(error), refusal) => Err(refusal.unwrap_or(error)),
        }
    }

    /// A failure after the lock is taken comes as the report's refusal, with the counts until then.
    pub async fn run(mut self, copying: Option<&'a dyn Fn() -> Option<&'a Program>>) -> Result<Report> {
        self.copying = copying;
        let (control, program) = (self.control, self.program);
        control.prepare(self.main, program).await?;
        self.lock().await?;
        let mut outcome = control.until_stopped(self.sync()).await.unwrap_or_else(|error| self.abandon(error));
        if outcome.is_err() {
            self.roll_back().await;
        }
        self.clean_up().await;
        self.drop_landed().await;
        outcome = outcome.and(self.unmake_targets().await);
        if outcome.is_ok() {
            let after =
                control.until_stopped(self.steps(&program.post_sql)).await.unwrap_or_else(|error| self.abandon(error));
            outcome = after.map_err(|error| {
                Error::new(ErrorKind::Partial, format!("the synced rows are committed, but post_sql failed: {error}"))
            });
        }
        let refusal = outcome.err().map(|error| self.explain(error));
        Ok(Report { refusal, ..self.finish(true).await })
    }

    async fn sync(&mut self) -> Result<()> {
        let program = self.program;
        self.steps(&program.pre_sql).await?;
        self.steps(&program.setup).await?;
        self.land().await?;
        self.choose_way().await?;
        let mut attempt = 0;
        loop {
            let Err(error) = self.transaction().await else { return Ok(()) };
            self.roll_back().await;
            // What went wrong may come from reading two instants.
            let has_moved = self.control.check_stop().is_ok() && self.have_sources_moved().await.unwrap_or(false);
            let may_repeat = error.kind != ErrorKind::Partial && (!self.is_partly_committed || self.program.can_repeat);
            let may_copy = has_moved && may_repeat && self.switch_to_copies().await?;
            if !may_copy && (self.is_partly_committed || !self.control.should_retry(&error, &mut attempt).await) {
                return Err(error);
            }
            if self.is_partly_committed {
                self.warnings
                    .push("the source was written during the load, so the counts are those of a second pass".into());
            }
            self.tallies.fill(Tally::default());
            // A step may have changed a setting for the one that failed.
            self.main.apply(self.control.printer, &self.program.settings).await?;
        }
    }

    async fn transaction(&mut self) -> Result<()> {
        self.share_snapshot().await?;
        let (program, printer) = (self.program, self.control.printer);
        let (early, late) = program.body.split_at(program.steps_before_transaction(self.workers_allowed));
        let holds_tables = early.is_empty() && printer.dialect.can(Can::TransactionalSession);
        if holds_tables {
            self.begin().await?;
        }
        if !self.has_work_tables {
            self.make_work_tables().await?;
        }
        self.has_work_tables = false;
        let found = self.steps(early).await;
        self.resume_log().await.and(found)?;
        if !holds_tables {
            self.begin().await?;
        }
        self.steps(late).await?;
        for statement in program.cleanup.iter().filter(|_| holds_tables) {
            self.main.execute(&printer.statement(statement)).await?;
        }
        self.commit().await
    }

    async fn begin(&mut self) -> Result<()> {
        self.main.begin(self.control.printer.dialect.spell.begin.text()).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.check_witness().await?;
        self.check_approved_counts()?;
        self.control.check_stop()?;
        if self.program.is_dry {
            return self.main.end(self.control.printer.dialect.spell.rollback.text()).await;
        }
        self.control.is_committing.set(true);
        let committed = self.main.end(self.control.printer.dialect.spell.commit.text()).await;
        self.control.is_committing.set(false);
        self.has_uncommitted = false;
        committed.map_err(|error| match self.is_lost(&error) {
            true => Error::new(ErrorKind::Partial, format!("the connection was lost during the commit, so it is not known whether the rows were written: {error}"))
                .help("`rowsync plan` shows whether anything is left to do"),
            false => error,
        })
    }

    /// Closes the connections whose statements could not be cancelled.
    fn abandon(&mut self, error: Error) -> Result<()> {
        self.is_partly_committed |= self.program.loads_in_ranges();
        self.workers.iter_mut().chain([&mut *self.main]).for_each(Connection::abandon);
        Err(error)
    }

    fn is_lost(&self, error: &Error) -> bool {
        error.origin.connection_lost || error.has_code_in(&self.control.printer.dialect.errors.lost)
    }

    async fn roll_back(&mut self) {
        // It fails only where there is no transaction left: none was open, or the connection is gone.
        let _ = self.main.end(self.control.printer.dialect.spell.rollback.text()).await;
        self.has_uncommitted = false;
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
        self.tallies.iter_mut().zip(&self.arrivals).for_each(|(tally, arrival)| arrival.add_to(tally));
        let syncs = self
            .tallies
            .into_iter()
            .zip(&self.program.syncs)
            .map(|(tally, sync)| tally.report(sync, has_run))
            .collect();
        Report { run_id: self.run_id, syncs, warnings: self.warnings, ..Report::default() }
    }
}
