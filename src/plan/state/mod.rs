//! What rowsync keeps in the database: watermarks, captures, backups, rejected rows and the log.
//! Its tables, and the hashes in them, are released formats.

pub mod backup;
pub mod capture;
pub mod counts;
mod fingerprint;
pub mod log;
pub mod rejects;
pub mod row;
pub mod status;
mod undo;
pub mod watermark;

pub use counts::COUNTS;
pub use undo::{Undo, undo};
