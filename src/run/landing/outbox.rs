//! Gathers rows into batches, and holds the source up while the loaders are behind.

use tokio::sync::mpsc::Sender;

use super::cells::Passing;
use crate::{
    bind::FLAW,
    db::{Batch, Cell},
    error::{Error, ErrorKind, Result},
    plan::{Delivery, Way},
    run::Control,
};

pub struct Outbox<'a> {
    pub control: &'a Control<'a>,
    pub delivery: &'a Delivery,
    passings: Vec<Passing<'a>>,
    has_flaws: bool,
    empty: Batch,
    batch: Batch,
    loaders: Sender<Batch>,
    pub rows: u64,
    pub bytes: usize,
}

impl<'a> Outbox<'a> {
    pub fn new(control: &'a Control<'a>, delivery: &'a Delivery, empty: Batch, loaders: Sender<Batch>) -> Self {
        let (far, here) = (&*delivery.outside.dialect, &control.printer.dialect);
        let passings = delivery.columns.iter().map(|column| Passing::new(column, far, here)).collect();
        let has_flaws = delivery.table.column(FLAW).is_some();
        Self { control, delivery, passings, has_flaws, batch: empty.clone(), empty, loaders, rows: 0, bytes: 0 }
    }

    /// A row that the source's server has sent.
    pub async fn add_sent(&mut self, cells: &mut [Cell<'_>]) -> Result<()> {
        self.add_with_op(cells, "U").await
    }

    /// The same with what the feed of changes says of it, if the work table is one.
    pub async fn add_with_op(&mut self, cells: &mut [Cell<'_>], op: &str) -> Result<()> {
        let mut flaw = None;
        for (cell, passing) in cells.iter_mut().zip(&self.passings) {
            self.bytes += cell.len();
            match passing.pass(std::mem::take(cell)) {
                Ok(passed) => *cell = passed,
                Err(reason) => flaw = flaw.or(Some(reason)),
            }
        }
        let flaw = self.has_flaws.then(|| flaw.as_deref().map_or(Cell::Null, Cell::text));
        let op = matches!(self.delivery.way, Way::Differences(_)).then(|| Cell::text(op));
        let values = cells.iter_mut().take(self.passings.len()).map(|cell| -> Cell<'_> { std::mem::take(cell) });
        self.add(values.chain(flaw).chain(op)).await
    }

    /// A row with a cell for each column of the work table.
    pub async fn add<'c>(&mut self, row: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        self.batch.add(row);
        self.rows += 1;
        if self.batch.is_full() { self.flush().await } else { Ok(()) }
    }

    pub async fn flush(&mut self) -> Result<()> {
        let batch = std::mem::replace(&mut self.batch, self.empty.clone());
        if batch.is_empty() { Ok(()) } else { self.send(batch).await }
    }

    pub async fn send(&mut self, batch: Batch) -> Result<()> {
        self.show_progress("Reading", self.rows)?;
        self.loaders.send(batch).await.map_err(|_| Error::new(ErrorKind::Failed, "no connection takes the rows"))
    }

    /// Also starts the time anew that `statement_timeout` allows.
    pub fn show_progress(&self, doing: &str, rows: u64) -> Result<()> {
        let (label, megabytes) = (self.delivery.outside.label(), self.bytes as f64 / 1e6);
        self.control.show(&format!("{doing} {label}: {rows} rows, {megabytes:.1} MB"));
        self.control.start_statement();
        self.control.check_stop()
    }
}
