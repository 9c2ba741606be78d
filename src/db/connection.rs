//! One connection to any engine. Statements go as text, and values come back as text.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, Column as _, ConnectOptions, Executor, MySqlConnection, PgConnection, Row as _, SqlSafeStr,
    SqliteConnection, Statement, TypeInfo, mysql::MySqlDatabaseError,
};

use super::address::{Address, Options};
use crate::{
    dialect::{Dialect, text_version},
    emit::Printer,
    error::{Error, ErrorKind, Result},
    sql::{text_literal, word},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Connection {
    MySql(Box<MySqlConnection>),
    Postgres(Box<PgConnection>),
    Sqlite(SqliteConnection),
}

pub struct Row {
    pub values: Vec<Option<String>>,
    pub names: Vec<String>,
}

impl Row {
    pub fn get(&self, at: usize) -> Option<&str> {
        self.values.get(at)?.as_deref()
    }

    pub fn text(&self, at: usize) -> &str {
        self.get(at).unwrap_or_default()
    }

    pub fn flag(&self, at: usize) -> bool {
        matches!(self.text(at), "1" | "t")
    }

    pub fn count(&self, at: usize) -> Result<u64> {
        let unreadable = |_| Error::new(ErrorKind::Failed, format!("the server gave `{}` for a count", self.text(at)));
        self.text(at).parse().map_err(unreadable)
    }
}

/// Logs a statement with its time when it ends.
struct Logged<'a>(&'a str, Instant);

impl Drop for Logged<'_> {
    fn drop(&mut self) {
        log::debug!("-- {:.1?}\n{};", self.1.elapsed(), self.0);
    }
}

macro_rules! on_driver {
    ($connection:expr, $driver:ident => $body:expr) => {
        match $connection {
            Connection::MySql($driver) => {
                let $driver = &mut **$driver;
                $body
            }
            Connection::Postgres($driver) => {
                let $driver = &mut **$driver;
                $body
            }
            Connection::Sqlite($driver) => $body,
        }
    };
}

impl Connection {
    pub async fn open(address: &Address) -> Result<Self> {
        let connect = async {
            Ok(match &address.options {
                Options::MySql(options) => Self::MySql(Box::new(options.connect().await?)),
                Options::Postgres(options) => Self::Postgres(Box::new(options.connect().await?)),
                Options::Sqlite(options) => Self::Sqlite(options.connect().await?),
            })
        };
        let timed_out = |_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()));
        let mut connection = tokio::time::timeout(CONNECT_TIMEOUT, connect)
            .await
            .unwrap_or_else(timed_out)
            .map_err(|cause| cannot_connect(address, cause))?;
        match connection {
            Self::MySql(_) => connection.execute("SET NAMES utf8mb4").await?,
            Self::Postgres(_) => connection.restore_time_zone().await?,
            Self::Sqlite(_) => {}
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
        let (name, version) = match self {
            Self::Postgres(_) => ("postgres", self.fetch_one("SHOW server_version").await?.unwrap_or_default()),
            Self::Sqlite(_) => ("sqlite", self.fetch_one("SELECT sqlite_version()").await?.unwrap_or_default()),
            Self::MySql(_) => {
                // An OceanBase tenant can report any version, so its other variables decide.
                let rows = self
                    .fetch(
                        "SHOW VARIABLES WHERE variable_name IN ('version', 'version_comment', 'ob_compatibility_mode')",
                    )
                    .await?;
                let variable = |name: &str| {
                    rows.iter().find(|row| row.text(0) == name).map(|row| row.text(1).to_owned()).unwrap_or_default()
                };
                match variable("ob_compatibility_mode").to_lowercase().as_str() {
                    "oracle" | "1" => return Err(oracle_mode(address)),
                    "" if variable("version").contains("MariaDB") => ("mariadb", variable("version")),
                    "" if !variable("version_comment").contains("OceanBase") => ("mysql", variable("version")),
                    _ => ("oceanbase", variable("version_comment")),
                }
            }
        };
        Dialect::load(name, text_version(&version))
    }

    pub async fn execute(&mut self, sql: &str) -> Result<()> {
        let _logged = Logged(sql, Instant::now());
        on_driver!(self, driver => driver.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.map(drop)).map_err(failure)
    }

    pub async fn fetch(&mut self, sql: &str) -> Result<Vec<Row>> {
        let _logged = Logged(sql, Instant::now());
        macro_rules! rows {
            ($driver:expr, $type:ty, $to_text:expr) => {
                $driver
                    .fetch_all(sqlx::raw_sql(AssertSqlSafe(sql)))
                    .await
                    .map_err(failure)?
                    .iter()
                    .enumerate()
                    .map(|(at, row)| {
                        let values = (0..row.len())
                            .map(|at| Ok(row.try_get_unchecked::<Option<$type>, _>(at).map_err(failure)?.map($to_text)))
                            .collect::<Result<_>>()?;
                        Ok(Row {
                            values,
                            names: row
                                .columns()
                                .iter()
                                .filter(|_| at == 0)
                                .map(|column| column.name().to_owned())
                                .collect(),
                        })
                    })
                    .collect()
            };
        }
        let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        match self {
            Self::MySql(driver) => rows!(driver, Vec<u8>, lossy),
            Self::Postgres(driver) => rows!(driver, String, std::convert::identity),
            Self::Sqlite(driver) => rows!(driver, Vec<u8>, lossy),
        }
    }

    pub async fn apply(&mut self, printer: &Printer, settings: &[(String, String)]) -> Result<()> {
        let statements: Vec<_> = settings
            .iter()
            .map(|(name, value)| printer.expr(&printer.dialect.spell.setting.of([&word(name), &word(value)])))
            .collect();
        if statements.is_empty() { Ok(()) } else { self.execute(&statements.join(";\n")).await }
    }

    /// The first value of the first row.
    pub async fn fetch_one(&mut self, sql: &str) -> Result<Option<String>> {
        Ok(self.fetch(sql).await?.first().and_then(|row| row.get(0)).map(str::to_owned))
    }

    /// The names and type names of a query's columns, without running it.
    pub async fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let sql = AssertSqlSafe(sql.to_owned()).into_sql_str();
        on_driver!(self, driver => {
            let statement = driver.prepare(sql).await.map_err(failure)?;
            Ok(statement.columns().iter().map(|column| (column.name().to_owned(), column.type_info().name().to_owned())).collect())
        })
    }

    /// An embedded engine has no second connection to cancel from, so it watches `stop` itself.
    pub async fn stop_on(&mut self, stop: Arc<AtomicBool>) -> Result<()> {
        if let Self::Sqlite(driver) = self {
            driver
                .lock_handle()
                .await
                .map_err(failure)?
                .set_progress_handler(100_000, move || !stop.load(Ordering::Relaxed));
        }
        Ok(())
    }

    pub async fn close(self) {
        use sqlx::Connection as _;
        // The work is done, and a server that has gone has closed the connection already.
        let _ = match self {
            Self::MySql(driver) => driver.close().await,
            Self::Postgres(driver) => driver.close().await,
            Self::Sqlite(driver) => driver.close().await,
        };
    }
}

fn failure(cause: sqlx::Error) -> Error {
    let sqlx::Error::Database(refusal) = &cause else {
        let mut error = Error::new(ErrorKind::Failed, cause.to_string());
        error.origin.connection_lost = !matches!(cause, sqlx::Error::ColumnDecode { .. });
        return error;
    };
    let detail = refusal.try_downcast_ref::<sqlx::postgres::PgDatabaseError>().and_then(|error| error.detail());
    let mut error = Error::new(
        ErrorKind::Failed,
        [Some(refusal.message()), detail].into_iter().flatten().collect::<Vec<_>>().join(". "),
    );
    error.origin.code = refusal
        .try_downcast_ref::<MySqlDatabaseError>()
        .map(|error| error.number().to_string())
        .or(refusal.code().map(|code| code.into_owned()));
    error
}

fn cannot_connect(address: &Address, cause: sqlx::Error) -> Error {
    let mut error = failure(cause);
    if error.message.contains("Oracle tenant") {
        return oracle_mode(address);
    }
    error.message = format!("cannot connect to {}: {}", address.label, error.message);
    match error.origin.code.as_deref() {
        Some("1045" | "1130" | "1227" | "1698") => error.help(format!(
            "check the user and the password ({} keeps it off the command line). On OceanBase, the user is user@tenant#cluster, \
             and this host must be on the tenant's allowlist (ob_tcp_invited_nodes)", super::address::PASSWORD_VARIABLE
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
