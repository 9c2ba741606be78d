//! Connections, files, and reading the catalog. Nothing else uses the drivers.

mod address;
mod bulk;
mod catalog;
mod connection;
mod csv_file;
mod driver;
mod last_writes;
mod secrets;

pub use address::Address;
pub use bulk::{Batch, Cell};
pub use connection::Connection;
pub use csv_file::{CsvFile, Record};
pub use driver::Row;
pub use last_writes::LastWrites;
pub use secrets::{HIDDEN, Secrets};
