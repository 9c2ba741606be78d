//! Runs steps side by side on several connections, each whole or in key ranges.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::{Connection, Context, Row, Runner, ranges::Cursor};
use crate::{
    error::Result,
    plan::{Action, Sharing, Split, Step},
};

struct Task<'a> {
    step: &'a Step,
    sql: String,
    cursor: Mutex<Cursor>,
    found: RefCell<Result<Vec<Row>>>,
}

impl Task<'_> {
    /// The next statement that no connection has taken.
    async fn take(&self, connection: &mut Connection, context: &Context<'_>) -> Result<Option<String>> {
        let mut cursor = self.cursor.lock().await;
        match &self.step.sharing {
            _ if cursor.is_done => Ok(None),
            Sharing::Ranges(split) => {
                context.show(&format!("{}: {} rows", self.step.purpose, cursor.handed_out * split.rows));
                let range = cursor.next(connection, split, context.sql).await?;
                Ok(Some(Split::fill(&self.sql, |columns| range.condition(columns, split, context.sql))))
            }
            _ => {
                context.show(&self.step.purpose);
                cursor.is_done = true;
                Ok(Some(self.sql.clone()))
            }
        }
    }

    async fn advance(&self, connection: &mut Connection, context: &Context<'_>) -> Result<Option<Vec<Row>>> {
        let Some(statement) = self.take(connection, context).await? else { return Ok(None) };
        let mut attempt = 0;
        loop {
            context.check_stop()?;
            context.start_statement();
            match connection.fetch(&statement).await {
                // A range that changes the target commits by itself, so it can be tried again by itself.
                Err(error) if self.step.changes.is_some() && context.should_retry(&error, &mut attempt).await => {}
                found => return found.map(Some),
            }
        }
    }
}

impl Runner<'_> {
    /// The rows that each step returned. Work is handed out in order, so the steps before one that fails are complete.
    pub(super) async fn side_by_side(&mut self, steps: &[Step]) -> Vec<Result<Vec<Row>>> {
        while self.workers.len() + 1 < self.context.workers {
            // A server that allows no more connections still gets the work done, by fewer.
            let Ok(worker) = self.context.connect(self.plan).await else { break };
            self.workers.push(worker);
        }
        let task = |step| Task { step, sql: self.sql_of(step), cursor: Mutex::default(), found: Ok(Vec::new()).into() };
        let tasks: Vec<_> = steps.iter().map(task).collect();
        let (context, is_counting) = (self.context, self.is_counting);
        let (is_over, has_written) = (Cell::new(false), Cell::new(false));
        let work = async |connection: &mut Connection| {
            for task in &tasks {
                while !is_over.get() {
                    let Some(found) = task.advance(connection, context).await.transpose() else { break };
                    let refuses = matches!(task.step.action, Action::Guard(_)) && !is_counting;
                    is_over.set(is_over.get() || found.as_ref().map_or(true, |rows| refuses && !rows.is_empty()));
                    // A statement that failed may have been cut off after its commit.
                    let may_be_committed = found.as_ref().err().is_none_or(|error| error.origin.connection_lost);
                    has_written.set(has_written.get() || task.step.changes.is_some() && may_be_committed);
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
