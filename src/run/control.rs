//! What all connections of one run share: where to connect, whom to tell, and when to stop.

use std::{
    cell::{Cell, RefCell},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use super::{Approved, Throttle};
use crate::{
    db::{Address, Connection},
    emit::Printer,
    error::{Error, ErrorKind, Result},
    plan::Program,
    sql::number,
};

const STOP_POLL: Duration = Duration::from_millis(50);
/// How long a cancelled statement may take to end.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRIES: u32 = 5;

pub struct Control<'a> {
    pub printer: &'a Printer,
    pub address: &'a Address,
    pub workers: usize,
    pub wait: Duration,
    /// For each sync.
    pub throttles: Vec<Throttle>,
    /// For each sync, if a saved plan is run.
    pub approved: &'a [Approved],
    pub progress: Option<&'a (dyn Fn(&str) + Send + Sync)>,
    pub stop: Arc<AtomicBool>,
    /// The server's ids of this run's connections.
    pub connection_ids: RefCell<Vec<String>>,
    /// A commit is under way, which a cancellation would leave in doubt.
    pub is_committing: Cell<bool>,
    /// Not every engine can time a write out by itself, so the run keeps the time too.
    pub statement_timeout: Option<Duration>,
    pub statement_started: Cell<Option<Instant>>,
    /// The run is to stop, because it was told to or a statement took too long.
    pub is_stopping: Arc<AtomicBool>,
}

impl Control<'_> {
    pub fn show(&self, message: &str) {
        if let Some(progress) = self.progress {
            progress(message);
        }
    }

    pub fn start_statement(&self) {
        self.statement_started.set(Some(Instant::now()));
    }

    pub fn check_stop(&self) -> Result<()> {
        match (self.stop.load(Ordering::Relaxed), self.is_stopping.load(Ordering::Relaxed)) {
            (true, _) => Err(Error::new(ErrorKind::Failed, "interrupted")),
            (_, true) => Err(Error::new(ErrorKind::Failed, "a statement took longer than statement_timeout")),
            _ => Ok(()),
        }
    }

    pub async fn sleep(&self, duration: Duration) -> Result<()> {
        self.statement_started.set(None);
        let end = Instant::now() + duration;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check_stop()?;
            tokio::time::sleep(left.min(STOP_POLL)).await;
        }
        self.check_stop()
    }

    /// Ends once the run is to stop.
    pub async fn stopped(&self) -> Error {
        loop {
            match self.check_stop() {
                Ok(()) => tokio::time::sleep(STOP_POLL).await,
                Err(error) => return error,
            }
        }
    }

    /// Waits a little longer each time, and says whether to try again.
    pub async fn should_retry(&self, error: &Error, attempt: &mut u32) -> bool {
        *attempt += 1;
        let is_transient = error.has_code_in(&self.printer.dialect.errors.retry);
        if is_transient && *attempt <= RETRIES {
            self.show(&format!("Trying again: {}", error.message));
            return self.sleep(Duration::from_millis(50 << *attempt)).await.is_ok();
        }
        false
    }

    pub async fn connect(&self, program: &Program) -> Result<Connection> {
        let mut connection = Connection::open(self.address).await?;
        self.prepare(&mut connection, program).await?;
        Ok(connection)
    }

    pub async fn prepare(&self, connection: &mut Connection, program: &Program) -> Result<()> {
        connection.apply(self.printer, &program.settings).await?;
        if let Some(use_schema) = &program.use_schema {
            connection.execute(&self.printer.statement(use_schema)).await?;
        }
        if let Some(query) = &self.printer.dialect.spell.connection_id {
            let id = connection.fetch_one(query.text()).await?;
            self.connection_ids.borrow_mut().extend(id);
        }
        connection.stop_on(self.is_stopping.clone()).await
    }

    /// The outcome of `work`, or the reason to stop if that could not be made to end.
    pub async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! { outcome = work => Ok(outcome), error = self.cancel_on_stop() => Err(error) }
    }

    /// Once the run is to stop, cancels its statements on the server, again and again.
    /// It returns only if that has no effect, as when a load balancer leads the request to another proxy.
    async fn cancel_on_stop(&self) -> Error {
        let (mut canceller, mut stopped_at) = (None, None);
        loop {
            tokio::time::sleep(STOP_POLL).await;
            let running = self.statement_started.get().map(|started| started.elapsed());
            let is_overdue = running.zip(self.statement_timeout).is_some_and(|(running, timeout)| running > timeout);
            if self.is_committing.get() || !is_overdue && self.check_stop().is_ok() {
                continue;
            }
            self.is_stopping.store(true, Ordering::Relaxed);
            let Some(cancel) = &self.printer.dialect.spell.cancel else { continue };
            if let (true, Err(error)) =
                (stopped_at.get_or_insert_with(Instant::now).elapsed() > PATIENCE, self.check_stop())
            {
                return error;
            }
            if canceller.is_none() {
                canceller = Connection::open(self.address).await.ok();
            }
            let ids = self.connection_ids.borrow().clone();
            for id in ids {
                if let Some(canceller) = canceller.as_mut().filter(|_| !self.is_committing.get()) {
                    // The statement may have ended by itself; if not, the next round tries again.
                    let _ = canceller.execute(&self.printer.expr(&cancel.of([&number(id)]))).await;
                }
            }
        }
    }
}
