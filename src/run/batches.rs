//! `commit_every` and `throttle`: a write in batches, with a wait after each commit.

use std::time::Duration;

use itertools::Itertools;

use super::{Control, Runner};
use crate::{
    db::{Address, Connection},
    dialect::Can,
    error::{Error, ErrorKind, Result},
    plan::{Batch, Step},
    sql::{Expr, RowId, Select, Statement, Write, call, count_all},
};

const POLL: Duration = Duration::from_millis(250);

/// What to wait for between commits.
#[derive(Default)]
pub struct Throttle {
    pub pause: Duration,
    pub max_threads_running: Option<u64>,
    pub max_replica_lag: Option<Duration>,
    pub replicas: Vec<Address>,
}

impl Runner<'_> {
    /// The last row number and the size of the batch that follows the row `after`, if there is one.
    async fn next_batch(&mut self, batch: &Batch, after: u64) -> Result<Option<(u64, u64)>> {
        let (id, rows) = (RowId::fresh("b"), batch.rows.clone().column(batch.number.called("n")));
        let numbers = Select {
            order_by: vec![batch.number.clone()],
            ..rows.filter([batch.number.above(after)]).limit(batch.size)
        };
        let bounds = numbers.nested(id).columns([call("MAX", [id.own("n")]), count_all()]);
        let found = self.main.fetch(&self.control.printer.select(&bounds)).await?;
        found.first().filter(|row| row.get(0).is_some()).map(|row| Ok((row.count(0)?, row.count(1)?))).transpose()
    }

    pub(super) async fn write_in_batches(&mut self, step: &Step, write: &Write, batch: &Batch) -> Result<()> {
        let (mut after, mut written) = (0, 0);
        loop {
            self.control.start_statement();
            let Some((through, rows)) = self.next_batch(batch, after).await? else { return Ok(()) };
            let part = Statement::Write(write.only_where([batch.number.between(after + 1, through)]));
            let (printer, within) = (self.control.printer, |number: &[Expr]| number[0].between(after + 1, through));
            let print = |step: &Step| printer.printing().range(&within).statement(&step.statement());
            let part = printer.printing().hints(self.program.hints(step)).statement(&part);
            let statement =
                batch.before.iter().map(print).chain([part]).chain(batch.after.iter().map(print)).join(";\n");
            let mut attempt = 0;
            // A batch can be tried again by itself only if its transaction holds nothing else.
            while let Err(error) = self.main.execute(&statement).await {
                if self.has_uncommitted || !self.control.should_retry(&error, &mut attempt).await {
                    return Err(error);
                }
                self.roll_back().await;
                self.begin().await?;
            }
            self.commit().await?;
            self.is_partly_committed = true;
            (after, written) = (through, written + rows);
            self.control.show(&format!("{}: {written} rows committed", step.purpose));
            if let Some(throttle) = step.sync.and_then(|sync| self.control.throttles.get(sync)) {
                self.wait_for(throttle).await?;
            }
            self.begin().await?;
        }
    }

    async fn wait_for(&mut self, throttle: &Throttle) -> Result<()> {
        let control = self.control;
        control.sleep(throttle.pause).await?;
        if let Some((most, query)) =
            throttle.max_threads_running.zip(control.printer.dialect.spell.threads_running.as_ref())
        {
            while let Some(running) = last_count(self.main, query.text()).await?.filter(|running| *running > most) {
                control.show(&format!("Waiting: the server runs {running} statements"));
                control.sleep(POLL).await?;
            }
        }
        for (at, address) in throttle.replicas.iter().enumerate() {
            let Some(most) = throttle.max_replica_lag else { break };
            let place = match self.replicas.iter().position(|(label, _)| *label == address.label) {
                Some(place) => place,
                None => {
                    self.replicas.push((address.label.clone(), Connection::open(address).await?));
                    self.replicas.len() - 1
                }
            };
            while replica_lag(&mut self.replicas[place].1, control, at).await?.is_none_or(|lag| lag > most) {
                control.show(&format!("Waiting: the replica {} is behind or stopped", address.label));
                control.sleep(POLL).await?;
            }
        }
        Ok(())
    }
}

/// `None` while replication is stopped.
async fn replica_lag(replica: &mut Connection, control: &Control<'_>, position: usize) -> Result<Option<Duration>> {
    let dialect = &control.printer.dialect;
    let query = if dialect.can(Can::ReplicaStatus) {
        &dialect.spell.replica_status
    } else {
        &dialect.spell.legacy_replica_status
    };
    let rows = match query {
        Some(query) => replica.fetch(query.text()).await?,
        None => Vec::new(),
    };
    let row = rows
        .first()
        .ok_or_else(|| Error::new(ErrorKind::Failed, format!("throttle.replicas[{position}] is not a replica")))?;
    let lag =
        row.names.iter().position(|name| name.to_lowercase().starts_with("seconds_behind")).and_then(|at| row.get(at));
    Ok(lag.and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok()))
}

/// The last value of a query's first row.
async fn last_count(connection: &mut Connection, query: &str) -> Result<Option<u64>> {
    connection.fetch(query).await?.first().map(|row| row.count(row.values.len() - 1)).transpose()
}
