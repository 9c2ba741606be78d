//! Sends a plan to the server: the lock, the transaction, retries and cleaning up.

mod batches;
mod context;
mod ranges;
mod report;
mod steps;
mod workers;

use std::time::{Duration, Instant};

pub use batches::Throttle;
pub use crate::db::{Address, Connection, Row};
pub use context::Context;
use report::Tally;
pub use report::{Cascade, Explained, Report, RowChange, SyncReport, ValueChange};

use crate::{
    error::{Error, ErrorKind, Result},
    plan::{Plan, log_entry},
};

/// A server frees the lock of a closed connection a moment later, not at once.
const LOCK_GRACE: Duration = Duration::from_secs(1);

pub struct Runner<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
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
    pub fn new(context: &'a Context<'a>, plan: &'a Plan, main: &'a mut Connection) -> Self {
        let tallies = vec![Tally::default(); plan.syncs.len()];
        Self {
            context,
            plan,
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
        let (context, plan) = (self.context, self.plan);
        self.is_counting = true;
        let counting = async {
            context.prepare(self.main, plan).await?;
            self.steps(&plan.setup).await?;
            self.steps(&plan.work_setup).await?;
            self.steps(&plan.body).await
        };
        let counted =
            tokio::select! { counted = counting => counted, never = context.cancel_on_stop() => match never {} };
        self.clean_up().await;
        let refusal = self.refusal.take().map(|refusal| self.explain(refusal));
        let report = self.finish(false).await;
        match (counted, refusal) {
            (Ok(()), refusal) => Ok(Report { refusal, ..report }),
            (Err(error), refusal) => Err(refusal.unwrap_or(error)),
        }
    }

    pub async fn run(mut self) -> Result<Report> {
        let (context, plan) = (self.context, self.plan);
        context.prepare(self.main, plan).await?;
        self.lock().await?;
        let started = Instant::now();
        let mut outcome =
            tokio::select! { outcome = self.sync() => outcome, never = context.cancel_on_stop() => match never {} };
        if outcome.is_err() {
            self.roll_back().await;
        }
        self.clean_up().await;
        if outcome.is_ok() {
            let after = tokio::select! { after = self.steps(&plan.post_sql) => after, never = context.cancel_on_stop() => match never {} };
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
        let plan = self.plan;
        self.steps(&plan.pre_sql).await?;
        self.steps(&plan.setup).await?;
        let mut attempt = 0;
        loop {
            let Err(error) = self.transaction().await else { return Ok(()) };
            self.roll_back().await;
            if self.is_partly_committed || !self.context.should_retry(&error, &mut attempt).await {
                return Err(error);
            }
            self.tallies.fill(Tally::default());
        }
    }

    async fn transaction(&mut self) -> Result<()> {
        let plan = self.plan;
        self.steps(&plan.work_setup).await?;
        // Workers commit what they find, so the transaction starts after the last of their scans, to see it.
        let first = plan
            .body
            .iter()
            .rposition(|step| step.sharing.is_shared() && self.context.workers > 1)
            .map_or(0, |last| last + 1);
        self.steps(&plan.body[..first]).await?;
        self.begin().await?;
        self.steps(&plan.body[first..]).await?;
        self.commit().await
    }

    async fn begin(&mut self) -> Result<()> {
        self.main.execute(&self.context.sql.spell("begin", &[])).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.context.check_stop()?;
        self.context.is_committing.set(true);
        let committed = self.main.execute(&self.context.sql.spell("commit", &[])).await;
        self.context.is_committing.set(false);
        self.has_uncommitted = false;
        committed.map_err(|error| match self.is_lost(&error) {
            true => Error::new(ErrorKind::Partial, format!("the connection was lost during the commit, so it is not known whether the rows were written: {error}"))
                .help("`rowsync plan` shows whether anything is left to do"),
            false => error,
        })
    }

    fn is_lost(&self, error: &Error) -> bool {
        error.origin.connection_lost
            || error.origin.code.as_ref().is_some_and(|code| self.context.sql.dialect.errors.lost.contains(code))
    }

    async fn roll_back(&mut self) {
        // It fails only where there is no transaction left: none was open, or the connection is gone.
        let _ = self.main.execute(&self.context.sql.spell("rollback", &[])).await;
        self.has_uncommitted = false;
    }

    async fn clean_up(&mut self) {
        for statement in &self.plan.cleanup {
            if let Err(error) = self.main.execute(statement).await {
                self.warnings.push(format!("a work table is left for the next run to clear: {error}"));
            }
        }
    }

    /// Says what a failure means for the rows.
    fn explain(&self, error: Error) -> Error {
        let errors = &self.context.sql.dialect.errors;
        let has_code = |codes: &[String]| error.origin.code.as_ref().is_some_and(|code| codes.contains(code));
        match error.kind {
            ErrorKind::Partial => error,
            _ if self.is_partly_committed => Error::new(ErrorKind::Partial, format!("{error}. Part of the changes is committed")).help("run it again to finish"),
            _ if has_code(&errors.busy) => Error::new(ErrorKind::Busy, format!("another writer holds the database: {error}")).help("try again, or pass --wait"),
            ErrorKind::Refused if ["max_deletes", "is empty"].iter().any(|cause| error.message.contains(cause)) => {
                error.help("if that is what you want, pass --allow-mass-delete")
            }
            _ if has_code(&errors.duplicate) => error.help(
                "two rows would share a unique value: correct the source, or use `mode: overwrite` to replace the other row. \
                 If the rows only swap values, the index has no column that can hold a spare value meanwhile",
            ),
            _ if has_code(&errors.denied) => error.help("`rowsync check` prints the GRANT that is missing"),
            _ => error,
        }
    }

    async fn lock(&mut self) -> Result<()> {
        let (context, lock) = (self.context, &self.plan.lock);
        if let Some(patience) = context
            .sql
            .dialect
            .try_spell("wait_for_writers", &[&context.wait.as_millis().to_string()])
            .filter(|_| !context.wait.is_zero())
        {
            self.main.execute(&patience).await?;
        }
        for statement in &lock.setup {
            match self.main.execute(statement).await {
                Err(error)
                    if error
                        .origin
                        .code
                        .as_ref()
                        .is_some_and(|code| context.sql.dialect.errors.denied.contains(code)) =>
                {
                    self.warnings.push(format!(
                        "this run holds no lock against other runs, because it may not use rowsync_lock: {error}"
                    ));
                    return Ok(());
                }
                outcome => outcome?,
            }
        }
        if lock.transactional {
            self.lock_holder = Some(context.connect(self.plan).await?);
        }
        let holder = self.lock_holder.as_mut().unwrap_or(self.main);
        let deadline = Instant::now() + context.wait.max(LOCK_GRACE);
        if lock.transactional {
            holder.execute(&context.sql.spell("begin", &[])).await?;
        }
        for attempt in &lock.attempts {
            while let Some(busy) = holder.fetch_one(&context.sql.select(&attempt.query())).await? {
                let busy = busy.trim_start_matches("rowsync: ");
                if Instant::now() >= deadline {
                    return Err(Error::new(ErrorKind::Busy, busy).help("try again, or pass --wait 10m"));
                }
                context.show(&format!("Waiting: {busy}"));
                context.sleep(Duration::from_millis(100)).await?;
            }
        }
        Ok(())
    }

    async fn log(&mut self, elapsed: Duration, error: Option<&Error>) {
        let sql = self.context.sql;
        for (sync, tally) in self.plan.syncs.iter().zip(&self.tallies) {
            let Some(log) = &sync.log else { continue };
            let clock = sql.spell("clock", &[]);
            let started = sql.spell("subtract_seconds", &[&clock, &format!("{:.3}", elapsed.as_secs_f64())]);
            let outcome = error.map_or("ok".into(), |error| format!("{:?}", error.kind).to_lowercase());
            let message = error.map_or("NULL".into(), |error| sql.text(&error.message.replace('\0', "")));
            let was_written = error.is_none_or(|error| error.kind == ErrorKind::Partial);
            let counts = tally.counts(sync).map(|count| if was_written { count } else { 0 }.to_string());
            let entry =
                log_entry(sql, log, [sql.text(&sync.name), started, clock, sql.text(&outcome), message], counts);
            if let Err(error) = self.main.execute(&sql.write(&entry, &[])).await {
                self.warnings.push(format!("the log has no row for {}: {error}", sync.name));
            }
        }
    }

    async fn finish(mut self, has_run: bool) -> Report {
        // Released by hand, because a server frees a closed connection's locks only a moment later.
        if let Some(holder) = &mut self.lock_holder {
            let _ = holder.execute(&self.context.sql.spell("rollback", &[])).await;
        }
        for statement in &self.plan.lock.release {
            let _ = self.main.execute(statement).await;
        }
        for connection in self
            .workers
            .into_iter()
            .chain(self.lock_holder)
            .chain(self.replicas.into_iter().map(|(_, replica)| replica))
        {
            connection.close().await;
        }
        let syncs =
            self.tallies.into_iter().zip(&self.plan.syncs).map(|(tally, sync)| tally.report(sync, has_run)).collect();
        Report { syncs, warnings: self.warnings, refusal: None }
    }
}
