//! Connections, and reading the catalog. Nothing else uses the drivers.

mod address;
mod catalog;
mod connection;
mod driver;
mod last_writes;
mod secrets;

pub use address::Address;
pub use connection::Connection;
pub use driver::Row;
pub use last_writes::LastWrites;
pub use secrets::{HIDDEN, Secrets};
