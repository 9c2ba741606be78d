//! What rowsync keeps in the database: watermarks, backups, rejected rows and the log.
//! Its tables, and the hashes in them, are released formats.

pub mod backup;
mod fingerprint;
pub mod log;
pub mod rejects;
mod undo;
pub mod watermark;

pub use log::LogEntry;
pub use undo::{Undo, undo};
