//! Runs steps side by side on several connections, each whole or in key ranges.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::{
    Control, Runner,
    instant::{Snapshot, send},
    ranges::Ranges,
};
use crate::{
    db::{Connection, Row},
    error::Result,
    plan::{Action, Bounds, Sharing, Step},
    sql::{Expr, all},
};

struct Task<'a> {
    step: &'a Step,
    hints: &'a [String],
    snapshot: Option<&'a Snapshot<'a>>,
    /// Shared by the steps of one sync, which all cut its tables alike.
    ranges: &'a Mutex<Ranges>,
    /// The position of the next range, unless all are handed out.
    next: Cell<Option<usize>>,
    found: RefCell<Result<Vec<Row>>>,
    started: Cell<Option<Instant>>,
    time: Cell<Duration>,
}

impl Task<'_> {
    /// The next range that no connection has taken. A whole statement is one range without bounds.
    async fn take(&self, connection: &mut Connection, control: &Control<'_>) -> Result<Option<Bounds>> {
        let mut ranges = self.ranges.lock().await;
        let Some(position) = self.next.take() else { return Ok(None) };
        let Sharing::Ranges(split) = &self.step.sharing else {
            control.show(&self.step.purpose);
            return Ok(Some(Bounds::default()));
        };
        control.show(&format!("{}: {} rows", self.step.purpose, position as u64 * split.rows));
        let bounds = ranges.get(position, connection, split, control.printer).await?;
        self.next.set(bounds.through.is_some().then_some(position + 1));
        Ok(Some(bounds))
    }

    async fn advance(&self, connection: &mut Connection, control: &Control<'_>) -> Result<Option<Vec<Row>>> {
        let Some(bounds) = self.take(connection, control).await? else { return Ok(None) };
        let within = |columns: &[Expr]| match &self.step.sharing {
            Sharing::Ranges(split) => split.within(&bounds, columns, &control.printer.dialect),
            _ => all([]),
        };
        let mut attempt = 0;
        loop {
            control.check_stop()?;
            control.start_statement();
            let printing = control.printer.printing().hints(self.hints).range(&within);
            match send(connection, self.snapshot, self.step, printing, &self.step.statement()).await {
                // A range that changes the target commits by itself, so it can be tried again by itself.
                Err(error) if !self.step.writes().is_empty() && control.should_retry(&error, &mut attempt).await => {}
                found => return found.map(Some),
            }
        }
    }
}

impl Runner<'_> {
    /// The rows that each step returned, and its time. Work is handed out in order, so the steps before one that fails are complete.
    pub(super) async fn side_by_side(&mut self, steps: &[Step]) -> Vec<(Result<Vec<Row>>, Duration)> {
        while self.workers.len() + 1 < self.workers_allowed {
            // A server that allows no more connections still gets the work done, by fewer.
            let Ok(mut worker) = self.control.connect(self.program).await else { break };
            if self.is_unlogged && self.control.pause_log(&mut worker).await.is_err() {
                break;
            }
            self.workers.push(worker);
        }
        self.has_read_source |= steps.iter().any(|step| step.reads_source);
        let ranges: HashMap<_, _> = steps.iter().map(|step| (step.sync, Mutex::default())).collect();
        let task = |step| Task {
            step,
            hints: self.program.hints(step),
            snapshot: self.snapshot.as_ref(),
            ranges: &ranges[&step.sync],
            next: Some(0).into(),
            found: Ok(Vec::new()).into(),
            started: Cell::default(),
            time: Cell::default(),
        };
        let tasks: Vec<_> = steps.iter().map(task).collect();
        let (control, is_counting) = (self.control, self.is_counting);
        let (is_over, has_written) = (Cell::new(false), Cell::new(false));
        let work = async |connection: &mut Connection| {
            for task in &tasks {
                while !is_over.get() {
                    let started = task.started.get().unwrap_or_else(Instant::now);
                    task.started.set(Some(started));
                    let Some(found) = task.advance(connection, control).await.transpose() else { break };
                    task.time.set(started.elapsed());
                    let refuses = matches!(task.step.action, Action::Guard(_)) && !is_counting;
                    is_over.set(is_over.get() || found.as_ref().map_or(true, |rows| refuses && !rows.is_empty()));
                    // A statement that failed may have been cut off after its commit.
                    let may_be_committed = found.as_ref().err().is_none_or(|error| error.origin.connection_lost);
                    has_written.set(has_written.get() || !task.step.writes().is_empty() && may_be_committed);
                    match (&mut *task.found.borrow_mut(), found) {
                        (Ok(rows), Ok(more)) => rows.extend(more),
                        (all @ Ok(_), error) => *all = error,
                        (Err(_), _) => {}
                    }
                }
            }
        };
        join_all([&mut *self.main].into_iter().chain(&mut self.workers).map(work)).await;
        self.is_partly_committed |= has_written.get();
        tasks.into_iter().map(|task| (task.found.into_inner(), task.time.get())).collect()
    }
}
