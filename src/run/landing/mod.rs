//! Brings the rows of files and of other servers into work tables, before the transaction and in bounded memory.

mod cells;
mod differences;
mod file;
mod outbox;

use std::time::{Duration, Instant};

use futures_util::future::{try_join, try_join_all};
use itertools::Itertools;
use tokio::sync::{Mutex, mpsc};

use super::{Control, Runner, Tally};
use crate::{
    db::{Connection, CsvFile},
    dialect::{Can, Purpose},
    emit::Printer,
    error::{Error, Result},
    plan::{Delivery, Op, Program, Way},
    schema::{Catalog, Column},
    sql::{Expr, Select, any, identifier, list, number, table, text},
};
use outbox::Outbox;

pub enum Feed {
    Server(Box<SourceServer>),
    File(Box<CsvFile>),
    /// A file that this command has no need of.
    Unread,
}

pub struct SourceServer {
    pub url: String,
    pub label: String,
    pub connection: Connection,
    pub printer: Printer,
}

/// What the deliveries of one sync have found.
#[derive(Clone, Default)]
pub struct Arrival {
    pub ends_mid_line: bool,
    /// The rows of the source, where the work table has only those that differ.
    rows_compared: Option<u64>,
    time: Duration,
}

impl Arrival {
    pub fn add_to(&self, tally: &mut Tally) {
        tally.time += self.time;
        if let (Some(read), Some(compared)) = (tally.ops.get_mut(&Op::Read.letter()), self.rows_compared) {
            *read = compared;
        }
    }
}

impl SourceServer {
    /// Its error codes must not be taken for those of the target.
    pub fn blame(&self, error: Error) -> Error {
        match error.origin.code.is_some() || error.origin.connection_lost {
            true => Error::new(error.kind, format!("the source on {} has failed: {error}", self.label)),
            false => error,
        }
    }

    /// Takes the snapshot and touches each table at once, because a later TRUNCATE would show through it.
    async fn begin(&mut self, queries: impl Iterator<Item = Select>) -> Result<()> {
        let (printer, dialect) = (&self.printer, &self.printer.dialect);
        let begin = dialect.spell.begin_reading.as_ref().expect("a dialect that connects can read");
        let touches = queries.map(|rows| printer.select(&rows.limit(0))).join(";\n");
        self.connection.apply(printer, &dialect.settings_for(Purpose::Sending)).await?;
        self.connection.begin(begin.text()).await?;
        self.connection.execute(&touches).await
    }

    /// Returns the number of rows.
    async fn send(&mut self, rows: &Select, outbox: &mut Outbox<'_>) -> Result<u64> {
        let (sql, before) = (self.printer.select(rows), outbox.rows);
        let sent = self.connection.stream(&sql, async |cells| outbox.add_sent(cells).await).await;
        sent.map(|()| outbox.rows - before).map_err(|error| self.blame(error))
    }

    /// A literal that is no later than `start`, which the target's server gave for a value like `of`.
    fn not_after(&self, start: &str, of: &Column) -> Option<Expr> {
        if of.kind.is_number() {
            return start.parse::<f64>().is_ok_and(f64::is_finite).then(|| number(start));
        }
        let time = cells::calendar_time(start)?;
        match self.printer.dialect.spell.not_after.as_ref().filter(|_| of.kind.is_zoned()) {
            Some(not_after) => Some(not_after.of([&number(time.and_utc().timestamp())])),
            None => Some(text(time.format("%F %T").to_string())),
        }
    }
}

/// Sends one delivery's rows to `outbox`. `target` is the main connection, unless that is loading them.
async fn produce(
    delivery: &Delivery,
    rows: Select,
    feed: &mut Feed,
    target: Option<&mut Connection>,
    mut outbox: Outbox<'_>,
) -> Result<Arrival> {
    let mut arrival = Arrival::default();
    match (feed, &delivery.way, target) {
        (Feed::File(csv), Way::File { cells, masking }, _) => {
            file::send(csv, cells, masking.as_ref(), &mut outbox).await?;
            arrival.ends_mid_line = csv.ends_mid_line;
        }
        (Feed::Server(source), Way::Differences(comparison), Some(target)) => {
            arrival.rows_compared = Some(differences::send(comparison, source, target, &mut outbox).await?);
        }
        (Feed::Server(source), Way::Whole | Way::Since { .. }, _) => drop(source.send(&rows, &mut outbox).await?),
        _ => unreachable!("a delivery is planned for its feed"),
    }
    outbox.flush().await.map(|()| arrival)
}

impl Control<'_> {
    /// A connection that writes times in UTC, and out of the sight of replicas if the account may see to that.
    async fn connect_loader(&self, program: &Program) -> Result<Connection> {
        let mut loader = self.connect(program).await?;
        loader.apply(self.printer, &self.printer.dialect.settings_for(Purpose::Landing)).await?;
        let _ = self.pause_log(&mut loader).await;
        Ok(loader)
    }
}

impl Runner<'_> {
    pub(super) async fn land(&mut self) -> Result<()> {
        let (control, program) = (self.control, self.program);
        if program.deliveries.is_empty() {
            return Ok(());
        }
        self.steps(&program.before_deliveries).await?;
        let mut loaders = Vec::new();
        let landed = tokio::select! { landed = self.deliver_all(&mut loaders) => landed, error = control.stopped() => Err(error) };
        for feed in self.feeds.iter_mut() {
            match std::mem::replace(feed, Feed::Unread) {
                Feed::Server(source) if landed.is_ok() => source.connection.close().await,
                // One that is in the middle of a statement would finish it first.
                abandoned => drop(abandoned),
            }
        }
        for loader in loaders.into_iter().filter(|_| landed.is_ok()) {
            loader.close().await;
        }
        landed
    }

    async fn deliver_all(&mut self, loaders: &mut Vec<Connection>) -> Result<()> {
        let (control, program, printer) = (self.control, self.program, self.control.printer);
        if printer.dialect.can(Can::ParallelConnections) {
            loaders.push(control.connect_loader(program).await?);
            let is_large = program.deliveries.iter().any(|delivery| delivery.table.rows >= Some(Catalog::LARGE));
            while is_large && loaders.len() < control.workers {
                // A server that allows no more connections still gets the work done, by fewer.
                let Ok(loader) = control.connect_loader(program).await else { break };
                loaders.push(loader);
            }
        }
        for create in program.deliveries.iter().flat_map(|delivery| &delivery.create) {
            loaders.first_mut().unwrap_or(self.main).execute(&printer.statement(create)).await?;
        }
        for (at, feed) in self.feeds.iter_mut().enumerate() {
            let own = program.deliveries.iter().filter(|delivery| delivery.outside.feed == at);
            if let Feed::Server(source) = feed
                && own.clone().next().is_some()
            {
                control.start_statement();
                source.begin(own.map(|delivery| delivery.rows.clone())).await.map_err(|error| source.blame(error))?;
            }
        }
        for delivery in &program.deliveries {
            let name = &program.syncs[delivery.sync].name;
            let delivered =
                self.deliver(delivery, loaders).await.map_err(|error| self.discreet(Some(delivery.sync), error));
            delivered.map_err(|error| Error { message: format!("{name}: {error}"), ..error })?;
        }
        Ok(())
    }

    /// The query for the source's server, from the watermark on if there is one.
    async fn rows_to_send(&mut self, delivery: &Delivery) -> Result<Select> {
        let (Way::Since { start, value, of }, Feed::Server(source)) =
            (&delivery.way, &self.feeds[delivery.outside.feed])
        else {
            return Ok(delivery.rows.clone());
        };
        let start = self.main.fetch_one(&self.control.printer.select(start)).await?;
        let start = start.and_then(|start| source.not_after(&start, of));
        let is_unmarked = (!of.not_null).then(|| value.is_null());
        Ok(delivery.rows.clone().filter(start.map(|start| any([value.at_least(start)].into_iter().chain(is_unmarked)))))
    }

    async fn deliver(&mut self, delivery: &Delivery, loaders: &mut [Connection]) -> Result<()> {
        let (control, printer, started) = (self.control, self.control.printer, Instant::now());
        control.show(&format!("Reading {}", delivery.outside.label()));
        control.start_statement();
        let rows = self.rows_to_send(delivery).await?;
        let columns = list(delivery.table.columns.iter().map(|column| identifier(&column.name)));
        let empty = self.main.new_batch(printer.expr(&table(&delivery.table.name)), printer.expr(&columns))?;
        let (sender, batches) = mpsc::channel(1);
        let batches = Mutex::new(batches);
        let next = async || batches.lock().await.recv().await;
        let load = async |loader: &mut Connection| {
            while let Some(batch) = next().await {
                loader.load(batch).await?;
            }
            Ok::<_, Error>(())
        };
        let (target, writers) = match loaders {
            [] => (None, vec![&mut *self.main]),
            _ => (Some(&mut *self.main), loaders.iter_mut().collect()),
        };
        let (feed, outbox) = (&mut self.feeds[delivery.outside.feed], Outbox::new(control, delivery, empty, sender));
        let (arrival, _) =
            try_join(produce(delivery, rows, feed, target, outbox), try_join_all(writers.into_iter().map(load)))
                .await?;
        if let Some(analyze) = &delivery.analyze {
            self.main.execute(&printer.statement(analyze)).await?;
        }
        let time = self.arrivals[delivery.sync].time + started.elapsed();
        self.arrivals[delivery.sync] = Arrival { time, ..arrival };
        Ok(())
    }

    pub(super) async fn drop_landed(&mut self) {
        let (control, deliveries) = (self.control, &self.program.deliveries);
        if deliveries.is_empty() {
            return;
        }
        self.is_unlogged = control.pause_log(self.main).await.is_ok();
        let drops = deliveries.iter().map(|delivery| control.printer.statement(&delivery.drop)).join(";\n");
        let dropped = self.main.execute(&drops).await.and(self.resume_log().await);
        self.is_unlogged = false;
        self.warnings
            .extend(dropped.err().map(|error| format!("a work table is left for the next run to clear: {error}")));
    }
}
