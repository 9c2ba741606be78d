//! The ways from a spec to changed rows. Each must leave the same rows.

use rowsync::{Error, Format, Offline, Options, PlanOptions, Report, RunOptions, Spec, SqlOptions, Strategy};

use crate::support::{Client, Database, statements_of};

pub const ROUTES: [&str; 10] =
    ["run", "staged", "script", "staged-script", "statements", "offline", "procedure", "single", "plain", "saved"];
/// `run` with the sources behind a `source_url`: the same database, or a copy of the case on another engine.
#[allow(dead_code)]
pub const OUTSIDE_ROUTES: [&str; 2] = ["remote", "foreign"];
/// Parts the checks from the writes, as the route `plain` prints them.
const THEN: &str = "-- then\n";

pub enum Failure {
    /// With its exit code.
    Rowsync(Error),
    Server(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rowsync(error) => {
                write!(f, "exit {}: {error} {}", error.kind.exit_code(), error.help.as_deref().unwrap_or_default())
            }
            Self::Server(message) => f.write_str(message),
        }
    }
}

pub struct Route<'a> {
    pub name: &'a str,
    pub database: &'a Database,
    pub spec: &'a Spec,
    /// Revert the last run instead of syncing.
    pub undo: bool,
}

impl Route<'_> {
    pub fn exists(name: &str, engine: &str) -> bool {
        engine != "sqlite" || !["procedure", "single"].contains(&name)
    }

    pub fn is_printed(&self) -> bool {
        !["run", "staged", "saved", "remote", "foreign"].contains(&self.name)
    }

    pub fn options(&self, given: &Options) -> Options {
        let strategy = self.name.starts_with("staged").then_some(Strategy::Staged).or(given.strategy);
        Options { url: Some(self.database.url.clone()), strategy, ..given.clone() }
    }

    pub fn plan(&self, options: &Options) -> Result<Report, Error> {
        rowsync::plan(self.spec, &self.options(options), &PlanOptions { rows: 3, ..PlanOptions::default() })
    }

    pub fn run(&self, options: &Options) -> Result<Report, Error> {
        match self.name {
            _ if self.undo => rowsync::undo(self.spec, &self.options(options)),
            "saved" => self.save_and_run(options),
            _ => rowsync::run(self.spec, &self.options(options)),
        }
    }

    /// The run gets no option but the URL, since the plan has them.
    fn save_and_run(&self, options: &Options) -> Result<Report, Error> {
        let file = Some(self.database.folder.path().join("plan.json"));
        let html = Some(self.database.folder.path().join("plan.html"));
        let shown = PlanOptions { out: file.clone(), html, rows: 2, ..PlanOptions::default() };
        rowsync::plan(self.spec, &self.options(options), &shown)?.refusal.map_or(Ok(()), Err)?;
        rowsync::run_with(self.spec, &self.database.options(), &RunOptions { plan: file, ..RunOptions::default() })
    }

    pub fn print(&self, options: &Options) -> Result<String, Error> {
        let database = self.database;
        let format = match self.name {
            "statements" => Format::Statements,
            "procedure" => Format::Procedure,
            "single" => Format::Single,
            "plain" => Format::Plain,
            _ => Format::Script,
        };
        let offline = match self.name {
            "offline" => Offline {
                dialect: Some(database.engine.into()),
                schema: Some(database.file("dump.sql", database.dump())),
                server_version: Some(database.version()),
            },
            _ => Offline::default(),
        };
        let print = |format| {
            let printing = SqlOptions { format, offline: offline.clone(), undo: self.undo, ..SqlOptions::default() };
            rowsync::sql(self.spec, &self.options(options), &printing)
        };
        let printed = print(format)?;
        Ok(if format == Format::Plain { print(Format::Checks)? + THEN + &printed } else { printed })
    }

    /// Each statement has a connection of its own, and the first row that a check returns is a refusal.
    fn send_plain(&self, printed: &str) -> Result<(), String> {
        let (checks, writes) = printed.split_once(THEN).unwrap();
        for statement in statements_of(checks).chain(statements_of(writes)) {
            let rows = Client::connect(&self.database.url).try_query(statement)?;
            rows.into_iter().flatten().flatten().next().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Sends what `print` gave, as its kind of host would.
    pub fn send(&self, printed: &str) -> Result<(), String> {
        let host = || Client::connect(&self.database.url);
        match self.name {
            "statements" => {
                let host = host();
                let sent = serde_json::from_str::<Vec<String>>(printed)
                    .unwrap()
                    .iter()
                    .try_for_each(|statement| host.try_query(statement).map(drop));
                host.close();
                sent
            }
            "plain" => self.send_plain(printed),
            "single" => host().try_query(printed).map(drop),
            "procedure" => {
                self.database.run_script(printed, true).and_then(|()| host().try_query("CALL rowsync_job()").map(drop))
            }
            _ => self.database.run_script(printed, true),
        }
    }

    pub fn sync(&self, options: &Options) -> Result<Option<Report>, Failure> {
        if !self.is_printed() {
            return self.run(options).map(Some).map_err(Failure::Rowsync);
        }
        self.send(&self.print(options).map_err(Failure::Rowsync)?).map(|()| None).map_err(Failure::Server)
    }
}
