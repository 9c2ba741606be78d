//! Connections, and reading the catalog. Nothing else uses the drivers.

mod address;
mod catalog;
mod connection;

pub use address::Address;
pub use connection::{Connection, Row};
