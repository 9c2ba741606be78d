//! One session on any engine: what it is, its settings, and whether a transaction is open.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Address, Batch, Cell, Row, Secrets, driver::Driver};
use crate::{
    dialect::{Can, Dialect, text_version},
    emit::Printer,
    error::{Error, ErrorKind, Result},
    sql::{text_literal, word},
};

pub struct Connection {
    /// `None` once it is abandoned.
    driver: Option<Driver>,
    /// By name, the statements that start every transaction, where settings last no longer than one.
    locals: IndexMap<String, String>,
    pub is_in_transaction: bool,
    pub secrets: Secrets,
}

impl Connection {
    pub async fn open(address: &Address) -> Result<Self> {
        let driver = Driver::connect(&address.options).await.map_err(|error| cannot_connect(address, error))?;
        let mut connection = Self {
            driver: Some(driver),
            locals: IndexMap::new(),
            is_in_transaction: false,
            secrets: address.secrets.clone(),
        };
        match connection.driver()? {
            Driver::MySql(_) => connection.execute("SET NAMES utf8mb4").await?,
            Driver::Postgres(_) => connection.restore_time_zone().await?,
            Driver::Sqlite(_) => {}
        }
        Ok(connection)
    }

    /// The driver insists on UTC, and then the session cannot see the zone that any other client would get.
    /// That is the role's or database's setting, else the configuration file's, which only some accounts
    /// may read, else the zone of the server's log, which initdb sets alike.
    async fn restore_time_zone(&mut self) -> Result<()> {
        let own = "SELECT (SELECT substr(c, 10) FROM pg_db_role_setting, unnest(setconfig) AS c WHERE c ILIKE 'timezone=%' \
                   AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) \
                   AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user)) ORDER BY setrole DESC, setdatabase DESC LIMIT 1), \
                   has_table_privilege('pg_file_settings', 'SELECT') AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE'), current_setting('log_timezone')";
        let found = self.fetch(own).await?.remove(0);
        let mut zone = std::env::var("PGTZ").ok().or(found.get(0).map(str::to_owned));
        if zone.is_none() && found.flag(1) {
            zone = self.fetch_one("SELECT setting FROM pg_file_settings WHERE lower(name) = 'timezone' AND applied ORDER BY seqno DESC").await?;
        }
        let zone = text_literal(zone.as_deref().unwrap_or(found.text(2)), &Dialect::load("postgres", None)?);
        self.execute(&format!("SET TimeZone = {zone}")).await
    }

    /// Asks the server what it is.
    pub async fn dialect(&mut self, address: &Address) -> Result<Dialect> {
        let (name, version) = match self.driver()? {
            Driver::Postgres(_) => ("postgres", self.fetch_one("SHOW server_version").await?.unwrap_or_default()),
            Driver::Sqlite(_) => ("sqlite", self.fetch_one("SELECT sqlite_version()").await?.unwrap_or_default()),
            Driver::MySql(_) => {
                // An OceanBase tenant can report any version, so its other variables decide.
                let rows = self
                    .fetch(
                        "SHOW VARIABLES WHERE variable_name IN ('version', 'version_comment', 'ob_compatibility_mode', 'pxc_strict_mode')",
                    )
                    .await?;
                let variable = |name: &str| {
                    rows.iter().find(|row| row.text(0) == name).map(|row| row.text(1).to_owned()).unwrap_or_default()
                };
                match variable("ob_compatibility_mode").to_lowercase().as_str() {
                    "oracle" | "1" => return Err(oracle_mode(address)),
                    "" if variable("version").contains("MariaDB") => ("mariadb", variable("version")),
                    "" if ["ENFORCING", "MASTER"].contains(&variable("pxc_strict_mode").as_str()) => {
                        ("xtradb-cluster", variable("version"))
                    }
                    "" if !variable("version_comment").contains("OceanBase") => ("mysql", variable("version")),
                    _ => ("oceanbase", variable("version_comment")),
                }
            }
        };
        Dialect::load(name, text_version(&version))
    }

    fn driver(&mut self) -> Result<&mut Driver> {
        self.driver.as_mut().ok_or_else(|| Error::new(ErrorKind::Failed, "the connection is closed"))
    }

    /// Logs the statement with its time.
    async fn send<T>(&mut self, sql: &str, work: impl AsyncFnOnce(&mut Driver) -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let outcome = work(self.driver()?).await;
        log::debug!("-- {:.1?}\n{};", started.elapsed(), self.secrets.hide(sql));
        outcome.map_err(|error| self.secrets.hide_in(error))
    }

    /// Closes the socket without waiting for the statement under way. The server then rolls back.
    pub fn abandon(&mut self) {
        self.driver = None;
    }

    /// Statements that are sent together are one transaction.
    fn with_locals(&self, sql: &str) -> String {
        self.locals.values().filter(|_| !self.is_in_transaction).map(String::as_str).chain([sql]).join(";\n")
    }

    pub async fn execute(&mut self, sql: &str) -> Result<()> {
        self.execute_alone(&self.with_locals(sql)).await
    }

    /// For a statement that cannot be part of a transaction.
    pub async fn execute_alone(&mut self, sql: &str) -> Result<()> {
        self.send(sql, async |driver| driver.execute(sql).await).await
    }

    pub async fn fetch(&mut self, sql: &str) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each(sql, |row| rows.push(row)).await.map(|()| rows)
    }

    pub async fn for_each(&mut self, sql: &str, take: impl FnMut(Row)) -> Result<()> {
        let sql = self.with_locals(sql);
        self.send(&sql, async |driver| driver.for_each(&sql, take).await).await
    }

    /// Hands each row to `take` as it arrives, and reads no further until that returns.
    pub async fn stream(&mut self, sql: &str, take: impl AsyncFnMut(&mut [Cell<'_>]) -> Result<()>) -> Result<()> {
        let sql = self.with_locals(sql);
        // A list of keys is no less data than the rows are.
        let shown = sql.split_inclusive(" IN (").next().filter(|_| sql.len() > 4000).unwrap_or(&sql);
        self.send(shown, async |driver| driver.stream(&sql, take).await).await
    }

    pub fn new_batch(&mut self, table: String, columns: String) -> Result<Batch> {
        Ok(Batch::new(self.driver()?, table, columns))
    }

    /// Commits the batch. Its values are not logged.
    pub async fn load(&mut self, batch: Batch) -> Result<()> {
        let has_locals = !self.locals.is_empty();
        if has_locals {
            self.begin("BEGIN").await?;
        }
        self.send("-- a batch of rows", async |driver| driver.load(batch).await).await?;
        if has_locals { self.end("COMMIT").await } else { Ok(()) }
    }

    pub async fn begin(&mut self, command: &str) -> Result<()> {
        self.is_in_transaction = true;
        let sql = [command].into_iter().chain(self.locals.values().map(String::as_str)).join(";\n");
        self.execute_alone(&sql).await
    }

    /// Commits or rolls back.
    pub async fn end(&mut self, command: &str) -> Result<()> {
        self.is_in_transaction = false;
        self.execute_alone(command).await
    }

    pub async fn apply(&mut self, printer: &Printer, settings: &[(String, String)]) -> Result<()> {
        let spelled = |(name, value): &(String, String)| {
            printer.expr(&printer.dialect.spell.setting.of([&word(name), &word(value)]))
        };
        if printer.dialect.can(Can::TransactionalSession) {
            self.locals.extend(settings.iter().map(|setting| (setting.0.clone(), spelled(setting))));
        } else if !settings.is_empty() {
            self.execute(&settings.iter().map(spelled).join(";\n")).await?;
        }
        Ok(())
    }

    /// Starts each later transaction with `statement`, in the place of any earlier one of that name.
    pub fn repeat(&mut self, name: &str, statement: String) {
        self.locals.insert(name.to_owned(), statement);
    }

    /// The first value of the first row.
    pub async fn fetch_one(&mut self, sql: &str) -> Result<Option<String>> {
        Ok(self.fetch(sql).await?.first().and_then(|row| row.get(0)).map(str::to_owned))
    }

    /// The names and type names of a query's columns, without running it.
    pub async fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        if self.locals.is_empty() {
            return self.send(sql, async |driver| driver.describe(sql).await).await;
        }
        // A pooler keeps its client on one server only for a transaction.
        self.begin("BEGIN").await?;
        let described = self.send(sql, async |driver| driver.describe(sql).await).await;
        self.end("ROLLBACK").await.and(described)
    }

    pub async fn stop_on(&mut self, stop: Arc<AtomicBool>) -> Result<()> {
        self.driver()?.stop_on(stop).await
    }

    pub async fn close(self) {
        if let Some(driver) = self.driver {
            driver.close().await;
        }
    }
}

fn cannot_connect(address: &Address, mut error: Error) -> Error {
    if error.message.contains("Oracle tenant") {
        return oracle_mode(address);
    }
    error.message = format!("cannot connect to {}: {}", address.label, error.message);
    match error.origin.code.as_deref() {
        Some("1045" | "1130" | "1227" | "1698") => error.help(format!(
            "check the user and the password ({} keeps it off the command line). On OceanBase, the user is user@tenant#cluster, \
             and this host must be on the tenant's allowlist (ob_tcp_invited_nodes)", address.password_variable
        )),
        _ => error,
    }
}

fn oracle_mode(address: &Address) -> Error {
    Error::invalid(format!("{} is an OceanBase tenant in Oracle mode, to which rowsync cannot connect", address.label)).help(format!(
        "print the script and pipe it to the vendor's client: rowsync sql SPEC --dialect oceanbase-oracle --schema tables.sql | obclient -h HOST -P PORT -u '{}' -p",
        address.user
    ))
}
