//! A connection URL as people type it.

use std::{path::PathBuf, str::FromStr, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sqlx::{ConnectOptions, mysql::MySqlConnectOptions, postgres::PgConnectOptions, sqlite::SqliteConnectOptions};

use super::Secrets;
use crate::error::{Error, Result};

const SCHEMES: [&str; 5] = ["mysql", "oceanbase", "mariadb", "postgres", "sqlite"];
const PASSWORD_VARIABLE: &str = "ROWSYNC_PASSWORD";
const SOURCE_PASSWORD_VARIABLE: &str = "ROWSYNC_SOURCE_PASSWORD";

#[derive(Clone)]
pub struct Address {
    pub options: Options,
    /// Names the server for people. It holds no password.
    pub label: String,
    pub user: String,
    pub password_variable: &'static str,
    pub secrets: Secrets,
}

#[derive(Clone)]
pub enum Options {
    MySql(Box<MySqlConnectOptions>),
    Postgres(Box<PgConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        Self::with_password_from(url, PASSWORD_VARIABLE)
    }

    /// The target's password never goes to another server.
    pub fn of_source(url: &str) -> Result<Self> {
        Self::with_password_from(url, SOURCE_PASSWORD_VARIABLE)
    }

    fn with_password_from(url: &str, password_variable: &'static str) -> Result<Self> {
        let shape = "write it like mysql://user@host:3306/database or sqlite:///path/file.db";
        let (scheme, rest) =
            url.trim().split_once("://").ok_or_else(|| Error::invalid("the URL has no scheme").help(shape))?;
        let scheme = scheme.to_lowercase();
        if scheme == "sqlite" {
            return Ok(Self::sqlite(rest.into()));
        }
        if !SCHEMES.contains(&scheme.as_str()) && scheme != "postgresql" {
            return Err(Error::invalid("the URL has an unknown scheme").suggest(&scheme, SCHEMES));
        }
        // The last @ ends the login, so user@tenant#cluster and any password work without escapes.
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let password = password.map(decode).or_else(|| std::env::var(password_variable).ok());
        let user = decode(user);
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let login = format!(
            "{}{}",
            encode(&user),
            password.map(|password| format!(":{}", encode(&password))).unwrap_or_default()
        );
        let host = if place.is_empty() || place.starts_with(['/', '?']) { "localhost" } else { "" };
        let authority = format!("{login}{}{host}", if login.is_empty() { "" } else { "@" });
        let unreadable = |_| Error::invalid("the URL has a host, port or option that cannot be read").help(shape);
        let options = if scheme.starts_with("postgres") {
            let options =
                PgConnectOptions::from_str(&format!("postgres://{authority}{}", place.replace("socket=", "host=")))
                    .map_err(unreadable)?;
            // PgBouncer refuses `extra_float_digits` at start-up.
            Options::Postgres(Box::new(
                options.application_name("rowsync").extra_float_digits(None).disable_statement_logging(),
            ))
        } else {
            // The driver's own session set-up would make NOW() and || mean something else than in a script.
            let mut options =
                MySqlConnectOptions::from_str(&format!("mysql://{authority}{place}")).map_err(unreadable)?;
            options = options
                .pipes_as_concat(false)
                .no_engine_substitution(false)
                .timezone(None)
                .set_names(false)
                .found_rows(false);
            if scheme == "oceanbase" && !place.split(['/', '?']).next().unwrap_or_default().contains(':') {
                options = options.port(2881);
            }
            Options::MySql(Box::new(options.disable_statement_logging()))
        };
        let socket = place.split(['?', '&']).find_map(|option| option.strip_prefix("socket="));
        let label =
            socket.map_or_else(|| format!("{host}{}", place.split('?').next().unwrap_or_default()), str::to_owned);
        Ok(Self { options, label, user, password_variable, secrets: Secrets::default() })
    }

    pub fn sqlite(path: PathBuf) -> Self {
        let options =
            SqliteConnectOptions::new().filename(&path).foreign_keys(true).busy_timeout(Duration::from_secs(5));
        Self {
            options: Options::Sqlite(Box::new(options.disable_statement_logging())),
            label: path.display().to_string(),
            user: String::new(),
            password_variable: PASSWORD_VARIABLE,
            secrets: Secrets::default(),
        }
    }
}
