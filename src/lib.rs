//! rowsync makes one table follow another inside one database. It compiles a YAML spec into
//! set-based SQL, then prints that SQL or runs it. No table row travels to the client.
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
//! Every function blocks. From async code, call it through `spawn_blocking`.

mod bind;
mod db;
mod commands;
mod dialect;
mod error;
mod emit;
mod plan;
mod schema;
mod sql;
mod run;
mod spec;

pub use commands::{Findings, Offline, Options, PlanOptions, Progress, SqlOptions, check, init, plan, run, sql, undo};
pub use error::{Error, ErrorKind, Result};
pub use emit::Format;
pub use run::{Cascade, Explained, Report, RowChange, SyncReport, ValueChange};
pub use spec::{Mode, Spec, Strategy};
