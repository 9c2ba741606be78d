//! The three drivers behind one face. Statements go as text, and values come back as text.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Column as _, ConnectOptions, Connection as _, Executor, MySqlConnection, PgConnection, Row as _,
    SqlSafeStr, SqliteConnection, Statement, TypeInfo,
    mysql::{MySqlConnectOptions, MySqlDatabaseError, MySqlSslMode},
};

use super::address::Options;
use crate::error::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Driver {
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

macro_rules! on_driver {
    ($connection:expr, $driver:ident => $body:expr) => {
        match $connection {
            Driver::MySql($driver) => {
                let $driver = &mut **$driver;
                $body
            }
            Driver::Postgres($driver) => {
                let $driver = &mut **$driver;
                $body
            }
            Driver::Sqlite($driver) => $body,
        }
    };
}

/// MySQL 5.7 offers TLS, but in no form that rustls speaks. Where the URL only prefers TLS, it goes without.
async fn connect_mysql(options: &MySqlConnectOptions) -> sqlx::Result<MySqlConnection> {
    let is_tls_failure = |cause: &sqlx::Error| match cause {
        sqlx::Error::Io(cause) => {
            [std::io::ErrorKind::InvalidData, std::io::ErrorKind::UnexpectedEof].contains(&cause.kind())
        }
        cause => matches!(cause, sqlx::Error::Tls(_)),
    };
    match options.connect().await {
        Err(cause) if is_tls_failure(&cause) && matches!(options.get_ssl_mode(), MySqlSslMode::Preferred) => {
            options.clone().ssl_mode(MySqlSslMode::Disabled).connect().await
        }
        connected => connected,
    }
}

impl Driver {
    pub async fn connect(options: &Options) -> Result<Self> {
        let connect = async {
            Ok(match options {
                Options::MySql(options) => Self::MySql(Box::new(connect_mysql(options).await?)),
                Options::Postgres(options) => Self::Postgres(Box::new(options.connect().await?)),
                Options::Sqlite(options) => Self::Sqlite(options.connect().await?),
            })
        };
        let timed_out = |_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()));
        tokio::time::timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(timed_out).map_err(failure)
    }

    pub async fn execute(&mut self, sql: &str) -> Result<()> {
        on_driver!(self, driver => driver.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await.map(drop)).map_err(failure)
    }

    /// Hands each row to `take` as it arrives.
    pub async fn for_each(&mut self, sql: &str, mut take: impl FnMut(Row)) -> Result<()> {
        macro_rules! rows {
            ($driver:expr, $type:ty, $to_text:expr) => {{
                let (mut rows, mut is_first) = ($driver.fetch(sqlx::raw_sql(AssertSqlSafe(sql))), true);
                while let Some(row) = rows.try_next().await.map_err(failure)? {
                    let value = |at| Ok(row.try_get_unchecked::<Option<$type>, _>(at).map_err(failure)?.map($to_text));
                    let values = (0..row.len()).map(value).collect::<Result<_>>()?;
                    let names = row.columns().iter().filter(|_| is_first).map(|column| column.name().to_owned());
                    take(Row { values, names: names.collect() });
                    is_first = false;
                }
                Ok(())
            }};
        }
        let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        match self {
            Self::MySql(driver) => rows!(driver, Vec<u8>, lossy),
            Self::Postgres(driver) => rows!(driver, String, std::convert::identity),
            Self::Sqlite(driver) => rows!(driver, Vec<u8>, lossy),
        }
    }

    /// The names and type names of a query's columns, without running it.
    pub async fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let sql = AssertSqlSafe(sql.to_owned()).into_sql_str();
        on_driver!(self, driver => {
            let statement = driver.prepare(sql).await.map_err(failure)?;
            let columns = statement.columns().iter().map(|column| (column.name().to_owned(), column.type_info().name().to_owned())).collect();
            driver.clear_cached_statements().await.map_err(failure)?;
            Ok(columns)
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
        // The work is done, and a server that has gone has closed the connection already.
        let _ = match self {
            Self::MySql(driver) => driver.close().await,
            Self::Postgres(driver) => driver.close().await,
            Self::Sqlite(driver) => driver.close().await,
        };
    }
}

pub(super) fn failure(cause: sqlx::Error) -> Error {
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
