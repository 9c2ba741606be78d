//! Turns bound syncs into a program: guards, the change set, and the writes that it drives.
//!
//! Each module uses only those named before it here: `program`, `context`, `values`, `links`, `tables`, `target`,
//! `source`, `changes`, `locks`, `references`, `guards`, `writes`, `state`, and then the ones that put the steps together.

mod changes;
mod context;
mod copies;
mod deliveries;
mod digests;
mod guards;
mod inspect;
mod instant;
mod links;
mod locks;
mod measures;
mod program;
mod references;
mod schedule;
mod session;
mod source;
mod state;
mod strategy;
mod tables;
mod target;
mod values;
mod watched;
mod wave;
mod writes;

pub use context::{Context, Form, Frame, Intent, Settings};
pub use deliveries::masked_rows;
pub use program::*;
pub use schedule::compile;
pub use state::{COUNTS, Undo, capture, log, row::table_beside as state_table, status, undo};
pub use tables::create;
pub use watched::{Watched, watched};
