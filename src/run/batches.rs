//! `commit_every` and `throttle`: a write in batches, with a wait after each commit.

use std::time::Duration;

use super::{Address, Connection, Runner};
use crate::{
    error::{Error, ErrorKind, Result},
    plan::{Batch, Step},
    emit::{Select, Write},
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
    pub(super) async fn write_in_batches(
        &mut self,
        step: &Step,
        write: &Write,
        batch: &Batch,
        hints: &[String],
    ) -> Result<()> {
        let sql = self.context.sql;
        let (mut after, mut written) = (0, 0);
        loop {
            self.context.start_statement();
            let numbers = Select {
                order_by: vec!["s.rowsync_n".into()],
                ..batch.rows.clone().column("s.rowsync_n").filter([format!("s.rowsync_n > {after}")]).limit(batch.size)
            };
            let bounds = self
                .main
                .fetch(
                    &sql.select(
                        &Select::from(sql.derived(&sql.select(&numbers), "b"))
                            .column("MAX(b.rowsync_n)")
                            .column("COUNT(*)"),
                    ),
                )
                .await?;
            let (through, rows) = (bounds[0].count(0), bounds[0].count(1));
            if rows == 0 {
                return Ok(());
            }
            let statement =
                sql.write(&write.only_where([format!("s.rowsync_n BETWEEN {} AND {through}", after + 1)]), hints);
            let mut attempt = 0;
            // A batch can be tried again by itself only if its transaction holds nothing else.
            while let Err(error) = self.main.execute(&statement).await {
                if self.has_uncommitted || !self.context.should_retry(&error, &mut attempt).await {
                    return Err(error);
                }
                self.roll_back().await;
                self.begin().await?;
            }
            self.commit().await?;
            self.is_partly_committed = true;
            (after, written) = (through, written + rows);
            self.context.show(&format!("{}: {written} rows committed", step.purpose));
            if let Some(throttle) = step.sync.and_then(|sync| self.context.throttles.get(sync)) {
                self.wait_for(throttle).await?;
            }
            self.begin().await?;
        }
    }

    async fn wait_for(&mut self, throttle: &Throttle) -> Result<()> {
        let context = self.context;
        context.sleep(throttle.pause).await?;
        if let Some((most, query)) =
            throttle.max_threads_running.zip(context.sql.dialect.try_spell("threads_running", &[]))
        {
            while let Some(running) = self
                .main
                .fetch(&query)
                .await?
                .first()
                .map(|row| row.count(row.values.len() - 1))
                .filter(|running| *running > most)
            {
                context.show(&format!("Waiting: the server runs {running} statements"));
                context.sleep(POLL).await?;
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
            while replica_lag(&mut self.replicas[place].1, context, at).await?.is_none_or(|lag| lag > most) {
                context.show(&format!("Waiting: the replica {} is behind or stopped", address.label));
                context.sleep(POLL).await?;
            }
        }
        Ok(())
    }
}

/// `None` while replication is stopped.
async fn replica_lag(
    replica: &mut Connection,
    context: &super::Context<'_>,
    position: usize,
) -> Result<Option<Duration>> {
    let dialect = &context.sql.dialect;
    let query = dialect.spell(
        if dialect.can(crate::dialect::Can::ReplicaStatus) { "replica_status" } else { "legacy_replica_status" },
        &[],
    );
    let rows = replica.fetch(&query).await?;
    let row = rows
        .first()
        .ok_or_else(|| Error::new(ErrorKind::Failed, format!("throttle.replicas[{position}] is not a replica")))?;
    let lag =
        row.names.iter().position(|name| name.to_lowercase().starts_with("seconds_behind")).and_then(|at| row.get(at));
    Ok(lag.and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok()))
}
