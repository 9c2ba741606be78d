//! The command line. Help, the man page and completions all come from here.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};
use rowsync::{CaptureOptions, Mode, Offline, Options, PlanOptions, RunOptions, SqlOptions};

const EXIT_CODES: &str = "Exit codes:
  0  done
  1  the database or the connection failed; no synced row changed
  2  the command or the spec is wrong; nothing ran
  3  a guard refused the data, or a saved plan is stale; no synced row changed
  4  plan --exit-code found differences, or status a run that failed or is too old
  5  another run holds the target
  6  failed after part of the work was committed, or the commit's fate is unknown";

/// Makes one table follow another, with SQL compiled from a YAML spec
#[derive(Parser)]
#[command(name = "rowsync", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Show each statement that is sent, with its time
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct OnSpec {
    /// The YAML spec
    pub spec: PathBuf,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show rowsync at work on a small SQLite database
    Demo {
        /// Where to write the database and the spec
        #[arg(default_value = "rowsync-demo")]
        dir: PathBuf,
    },
    /// Print a commented spec for two tables or two schemas
    Init {
        /// The table or schema to follow
        #[arg(long)]
        source: String,
        /// The table or schema to change
        #[arg(long)]
        target: String,
        /// The mode of the syncs
        #[arg(long, value_enum, default_value_t = Mode::Mirror)]
        mode: Mode,
        /// The database. Default: DATABASE_URL
        #[arg(long)]
        url: Option<String>,
        /// The server that has the source, if that is another
        #[arg(long, value_name = "URL")]
        source_url: Option<String>,
    },
    /// Report every problem that can be found without reading rows
    Check {
        #[command(flatten)]
        on: OnSpec,
        #[command(flatten)]
        offline: Offline,
    },
    /// Count what a run would do
    Plan {
        #[command(flatten)]
        on: OnSpec,
        #[command(flatten)]
        shown: PlanOptions,
        /// Exit with 4 if there are differences
        #[arg(long)]
        exit_code: bool,
    },
    /// Print the SQL, and change nothing
    Sql {
        #[command(flatten)]
        on: OnSpec,
        #[command(flatten)]
        printing: SqlOptions,
    },
    /// Make the targets follow their sources
    Run {
        #[command(flatten)]
        on: OnSpec,
        #[command(flatten)]
        way: RunOptions,
    },
    /// Show each sync's last run, its watermark or backlog, and what undo would revert
    Status {
        #[command(flatten)]
        on: OnSpec,
        /// Exit with 4 if a last run is older than this, such as 26h
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        max_age: Option<Duration>,
    },
    /// Revert the last run that changed anything, for syncs with `backup`
    Undo(OnSpec),
    /// Make or drop the triggers and logs of syncs with `capture`
    Capture {
        action: CaptureAction,
        #[command(flatten)]
        on: OnSpec,
        #[command(flatten)]
        way: CaptureOptions,
    },
    /// Print shell completions, the man page, or the JSON Schema of a spec
    Generate { what: Generated },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CaptureAction {
    Install,
    Remove,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Man,
    Schema,
}
