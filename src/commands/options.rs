//! What a caller can ask for. The command line is these same structs.
//! Later releases add fields, so each but `Offline` is written as `Options { url, ..Options::default() }`.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use crate::{emit::Format, spec::Strategy};

/// No caller can name this type, so every struct that has it must be finished with `..default()`.
#[derive(Clone, Default)]
pub struct MoreToCome(());

/// Is told what a run is doing.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Options that every command on a spec takes.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Options {
    /// The database, such as mysql://user@host/db. Default: the spec's `url`, then DATABASE_URL
    #[cfg_attr(feature = "cli", arg(long))]
    pub url: Option<String>,
    /// Only the sync of this name (repeatable)
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub only: Vec<String>,
    /// Set a variable (repeatable)
    #[cfg_attr(feature = "cli", arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment))]
    pub vars: Vec<(String, String)>,
    /// Ignore watermarks and captures, and read everything
    #[cfg_attr(feature = "cli", arg(long))]
    pub full_refresh: bool,
    /// Lift the limit on deletes, and accept an empty source
    #[cfg_attr(feature = "cli", arg(long))]
    pub allow_mass_delete: bool,
    /// Wait this long for another run on the same target, such as 10m
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION", value_parser = humantime::parse_duration))]
    pub wait: Option<Duration>,
    /// How many connections compare large tables. Default: the processors here, from 2 to 4
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64)))]
    pub jobs: Option<u16>,
    /// How to find the changes. Default: the spec's `strategy`, else auto
    #[cfg_attr(feature = "cli", arg(long))]
    pub strategy: Option<Strategy>,
    /// Is told each step as it starts.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub progress: Option<Progress>,
    /// Set it to stop the statement on the server, roll back and clean up.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stop: Arc<AtomicBool>,
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub more_to_come: MoreToCome,
}

/// How to work without a connection.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Offline {
    /// Work offline, for mysql, mariadb, oceanbase, oceanbase-oracle, xtradb-cluster, postgres or sqlite
    #[cfg_attr(feature = "cli", arg(long))]
    pub dialect: Option<String>,
    /// Take the tables from this DDL, as a dump tool or SHOW CREATE TABLE prints it
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", requires = "dialect"))]
    pub schema: Option<PathBuf>,
    /// The server's version, such as 8.4. Default: SQL that runs on every supported version
    #[cfg_attr(feature = "cli", arg(long, value_name = "VERSION", requires = "dialect"))]
    pub server_version: Option<String>,
}

/// What `plan` shows besides the counts.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PlanOptions {
    /// Show up to N changed rows of each sync, as old → new
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, value_parser = clap::value_parser!(u64).range(..=10_000)))]
    pub rows: u64,
    /// Store every row in this table, flagged identical, changed, new or deleted
    #[cfg_attr(feature = "cli", arg(long, value_name = "TABLE"))]
    pub into: Option<String>,
    /// Show the server's plan for each step
    #[cfg_attr(feature = "cli", arg(long))]
    pub explain: bool,
    /// Save the plan, for `run --plan`
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub out: Option<PathBuf>,
    /// Write the plan as one page, for review
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub html: Option<PathBuf>,
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub more_to_come: MoreToCome,
}

/// Other ways to run.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct RunOptions {
    /// Run only what `plan --out` saved in this file
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub plan: Option<PathBuf>,
    /// Run every sync, report exact counts, and roll back
    #[cfg_attr(feature = "cli", arg(long))]
    pub dry_run: bool,
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub more_to_come: MoreToCome,
}

/// How `sql` prints.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct SqlOptions {
    /// The shape of the output
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub format: Format,
    /// Leave the transaction to the host, as dbt and Flyway need
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_transaction: bool,
    /// Leave a variable open, as '${NAME}' or as a parameter of the procedure (repeatable)
    #[cfg_attr(feature = "cli", arg(long = "param", value_name = "NAME"))]
    pub params: Vec<String>,
    /// Print the rollback script, which reverts the last run of syncs with `backup`
    #[cfg_attr(feature = "cli", arg(long))]
    pub undo: bool,
    /// On MySQL and MariaDB, first copy the sources by one statement, so that they are read at one instant
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "no_transaction"))]
    pub one_instant: bool,
    #[cfg_attr(feature = "cli", command(flatten))]
    pub offline: Offline,
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub more_to_come: MoreToCome,
}

#[cfg(feature = "cli")]
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}
