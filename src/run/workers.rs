//! Runs steps side by side on several connections, each whole or in key ranges.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::{Control, Runner, ranges::Cursor};
use crate::{
    db::{Connection, Row},
    error::Result,
    plan::{Action, Sharing, Step},
    sql::Expr,
};

struct Task<'a> {
    step: &'a Step,
    hints: &'a [String],
    cursor: Mutex<Cursor>,
    found: RefCell<Result<Vec<Row>>>,
}

impl Task<'_> {
    /// The next statement that no connection has taken.
    async fn take(&self, connection: &mut Connection, control: &Control<'_>) -> Result<Option<String>> {
        let mut cursor = self.cursor.lock().await;
        let printing = control.printer.printing().hints(self.hints);
        match &self.step.sharing {
            _ if cursor.is_done => Ok(None),
            Sharing::Ranges(split) => {
                control.show(&format!("{}: {} rows", self.step.purpose, cursor.handed_out * split.rows));
                let bounds = cursor.next(connection, split, control.printer).await?;
                let within = |columns: &[Expr]| split.within(&bounds, columns, &control.printer.dialect);
                Ok(Some(printing.range(&within).statement(&self.step.statement())))
            }
            _ => {
                control.show(&self.step.purpose);
                cursor.is_done = true;
                Ok(Some(printing.statement(&self.step.statement())))
            }
        }
    }

    async fn advance(&self, connection: &mut Connection, control: &Control<'_>) -> Result<Option<Vec<Row>>> {
        let Some(statement) = self.take(connection, control).await? else { return Ok(None) };
        let mut attempt = 0;
        loop {
            control.check_stop()?;
            control.start_statement();
            match connection.fetch(&statement).await {
                // A range that changes the target commits by itself, so it can be tried again by itself.
                Err(error) if !self.step.writes().is_empty() && control.should_retry(&error, &mut attempt).await => {}
                found => return found.map(Some),
            }
        }
    }
}

impl Runner<'_> {
    /// The rows that each step returned. Work is handed out in order, so the steps before one that fails are complete.
    pub(super) async fn side_by_side(&mut self, steps: &[Step]) -> Vec<Result<Vec<Row>>> {
        while self.workers.len() + 1 < self.control.workers {
            // A server that allows no more connections still gets the work done, by fewer.
            let Ok(worker) = self.control.connect(self.program).await else { break };
            self.workers.push(worker);
        }
        let task = |step| Task {
            step,
            hints: self.program.hints(step),
            cursor: Mutex::default(),
            found: Ok(Vec::new()).into(),
        };
        let tasks: Vec<_> = steps.iter().map(task).collect();
        let (control, is_counting) = (self.control, self.is_counting);
        let (is_over, has_written) = (Cell::new(false), Cell::new(false));
        let work = async |connection: &mut Connection| {
            for task in &tasks {
                while !is_over.get() {
                    let Some(found) = task.advance(connection, control).await.transpose() else { break };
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
        tasks.into_iter().map(|task| task.found.into_inner()).collect()
    }
}
