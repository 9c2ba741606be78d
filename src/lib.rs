//! rowsync makes one table follow another. It compiles a YAML spec into set-based SQL, then prints that SQL or
//! runs it. Rows pass through the client only from a file or another server, and never gather there.
//!
//! ```no_run
//! use rowsync::{Options, PlanOptions, Spec, SqlOptions};
//!
//! let spec = Spec::load("products.yaml")?;
//! let options = Options { url: Some("mysql://etl@db.example.com/shop".into()), ..Options::default() };
//! if rowsync::plan(&spec, &options, &PlanOptions::default())?.has_changes() {
//!     println!("{}", rowsync::sql(&spec, &options, &SqlOptions::default())?);
//!     let report = rowsync::run(&spec, &options)?;
//!     println!("{} rows inserted", report.syncs[0].inserted);
//! }
//! # Ok::<(), rowsync::Error>(())
//! ```
//!
//! A spec can also be [built in code](SpecBuilder), and [`compile`] gives its steps and their hazards as data.
//! With `default-features = false`, the crate leaves out the command line and all that it needs.
//!
//! Every function blocks. From async code, call it through `spawn_blocking`.

// Unit tests share the support of the other tests, which knows this crate by its name.
#[cfg(test)]
extern crate self as rowsync;

mod bind;
mod commands;
mod db;
mod dialect;
mod emit;
mod error;
mod plan;
mod run;
mod schema;
mod spec;
mod sql;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use commands::demo;
pub use commands::{CaptureChange, CaptureOptions, capture_install, capture_remove};
pub use commands::{Findings, Offline, Options, PlanOptions, Progress, RunOptions, SqlOptions};
pub use commands::{LoggedRun, Status, SyncStatus, Undoable};
pub use commands::{check, compile, init, init_from, plan, run, run_with, sql, status, undo};
pub use emit::{Format, Hazard, Phase, Plan, PlannedStep, PlannedSync, StepKind};
pub use error::{Error, ErrorKind, Result};
pub use run::{Cascade, Explained, Margin, Report, RowChange, SyncReport, ValueChange};
pub use spec::{Mode, Spec, SpecBuilder, Strategy, SyncBuilder};
