//! Many rows out of a server and into one, by each driver's fastest way that keeps every value as it is.

use std::{borrow::Cow, fmt::Write};

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Column, Executor, Row, TypeInfo, ValueRef, mysql::MySqlRow, postgres::PgRow, sqlite::SqliteRow,
};

use super::driver::{Driver, failure};
use crate::error::Result;

/// Well below the least `max_allowed_packet` that servers come with.
const BATCH_BYTES: usize = 512 << 10;
/// SQLite takes 32,766 parameters, and a row has at most 2,000.
const BATCH_PARAMETERS: usize = 16_000;

/// A value. Only an embedded engine gives numbers, and MySQL does not tell bytes from text.
#[derive(Clone, Debug, Default)]
pub enum Cell<'a> {
    #[default]
    Null,
    Text(Cow<'a, [u8]>),
    Bytes(Cow<'a, [u8]>),
    Integer(i64),
    Real(f64),
}

impl<'a> Cell<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Text(text.as_bytes().into())
    }

    /// The bytes, or those of the number's text.
    pub fn into_bytes(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Null => None,
            Self::Text(bytes) | Self::Bytes(bytes) => Some(bytes),
            Self::Integer(number) => Some(number.to_string().into_bytes().into()),
            Self::Real(number) => Some(format!("{number:?}").into_bytes().into()),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Text(bytes) | Self::Bytes(bytes) => bytes.len(),
            Self::Integer(_) | Self::Real(_) => 8,
        }
    }

    fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Text(bytes) => Cell::Text(bytes.into_owned().into()),
            Self::Bytes(bytes) => Cell::Bytes(bytes.into_owned().into()),
            Self::Integer(number) => Cell::Integer(number),
            Self::Real(number) => Cell::Real(number),
        }
    }
}

#[derive(Clone)]
enum Rows {
    /// What follows VALUES, with MySQL's escapes.
    Literals(String),
    /// PostgreSQL's text format.
    Copy(Vec<u8>),
    Parameters {
        cells: Vec<Cell<'static>>,
        width: usize,
        bytes: usize,
    },
    Statement(String),
}

/// Rows for one table.
#[derive(Clone)]
pub struct Batch {
    /// The table and its list of columns, as SQL.
    into: String,
    rows: Rows,
}

fn hex(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789abcdef"[usize::from(digit)])
}

fn add_literal(sql: &mut String, cell: &Cell) {
    match cell {
        Cell::Null => sql.push_str("NULL"),
        Cell::Integer(number) => drop(write!(sql, "{number}")),
        Cell::Real(number) => drop(write!(sql, "{number:e}")),
        Cell::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => {
            sql.push('\'');
            match bytes.iter().any(|byte| b"\\'\0".contains(byte)) {
                true => sql.push_str(&text.replace('\\', "\\\\").replace('\'', "''").replace('\0', "\\0")),
                false => sql.push_str(text),
            }
            sql.push('\'');
        }
        Cell::Text(bytes) | Cell::Bytes(bytes) => {
            sql.push_str(if matches!(cell, Cell::Text(_)) { "_utf8mb4 X'" } else { "X'" });
            sql.extend(hex(bytes).map(char::from));
            sql.push('\'');
        }
    }
}

fn add_copied(data: &mut Vec<u8>, cell: Cell) {
    let is_bytes = matches!(cell, Cell::Bytes(_));
    match cell.into_bytes() {
        None => data.extend(b"\\N"),
        Some(bytes) if is_bytes => data.extend(b"\\\\x".iter().copied().chain(hex(&bytes))),
        Some(text) => {
            for &byte in text.iter() {
                match byte {
                    b'\\' => data.extend(b"\\\\"),
                    b'\n' => data.extend(b"\\n"),
                    b'\r' => data.extend(b"\\r"),
                    b'\t' => data.extend(b"\\t"),
                    _ => data.push(byte),
                }
            }
        }
    }
}

impl Batch {
    pub(super) fn new(driver: &Driver, table: String, columns: String) -> Self {
        let rows = match driver {
            Driver::MySql(_) => Rows::Literals(String::new()),
            Driver::Postgres(_) => Rows::Copy(Vec::new()),
            Driver::Sqlite(_) => Rows::Parameters { cells: Vec::new(), width: 0, bytes: 0 },
        };
        Self { into: format!("{table} ({columns})"), rows }
    }

    /// A statement that has its rows in it.
    pub fn of_statement(sql: String) -> Self {
        Self { into: String::new(), rows: Rows::Statement(sql) }
    }

    pub fn add<'c>(&mut self, row: impl IntoIterator<Item = Cell<'c>>) {
        match &mut self.rows {
            Rows::Literals(sql) => {
                sql.push_str(if sql.is_empty() { "(" } else { ",(" });
                for cell in row {
                    add_literal(sql, &cell);
                    sql.push(',');
                }
                sql.pop();
                sql.push(')');
            }
            Rows::Copy(data) => {
                for cell in row {
                    add_copied(data, cell);
                    data.push(b'\t');
                }
                data.pop();
                data.push(b'\n');
            }
            Rows::Parameters { cells, width, bytes } => {
                let before = cells.len();
                cells.extend(row.into_iter().inspect(|cell| *bytes += cell.len()).map(Cell::into_owned));
                *width = cells.len() - before;
            }
            Rows::Statement(_) => unreachable!("a statement is whole"),
        }
    }

    /// About how many bytes it sends.
    fn size(&self) -> usize {
        match &self.rows {
            Rows::Literals(sql) | Rows::Statement(sql) => sql.len(),
            Rows::Copy(data) => data.len(),
            Rows::Parameters { cells, bytes, .. } => *bytes.max(&(cells.len() * BATCH_BYTES / BATCH_PARAMETERS)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    pub fn is_full(&self) -> bool {
        self.size() >= BATCH_BYTES
    }
}

fn mysql_cell(row: &MySqlRow, at: usize) -> sqlx::Result<Cell<'_>> {
    Ok(row.try_get_unchecked::<Option<&[u8]>, _>(at)?.map_or(Cell::Null, |bytes| Cell::Text(bytes.into())))
}

fn postgres_cell(row: &PgRow, at: usize) -> sqlx::Result<Cell<'_>> {
    Ok(match row.try_get_unchecked::<Option<&str>, _>(at)? {
        None => Cell::Null,
        Some(_) if row.column(at).type_info().name() == "BYTEA" => {
            Cell::Bytes(row.try_get_unchecked::<Vec<u8>, _>(at)?.into())
        }
        Some(text) => Cell::text(text),
    })
}

fn sqlite_cell(row: &SqliteRow, at: usize) -> sqlx::Result<Cell<'_>> {
    let value = row.try_get_raw(at)?;
    Ok(match value.type_info().name() {
        _ if value.is_null() => Cell::Null,
        "INTEGER" => Cell::Integer(row.try_get_unchecked(at)?),
        "REAL" => Cell::Real(row.try_get_unchecked(at)?),
        "BLOB" => Cell::Bytes(row.try_get_unchecked::<&[u8], _>(at)?.into()),
        _ => Cell::Text(row.try_get_unchecked::<&[u8], _>(at)?.into()),
    })
}

impl Driver {
    pub async fn stream(&mut self, sql: &str, mut take: impl AsyncFnMut(&mut [Cell<'_>]) -> Result<()>) -> Result<()> {
        macro_rules! rows {
            ($driver:expr, $cell:ident) => {{
                let mut rows = $driver.fetch(sqlx::raw_sql(AssertSqlSafe(sql)));
                while let Some(row) = rows.try_next().await.map_err(failure)? {
                    let mut cells = Vec::with_capacity(row.len());
                    for at in 0..row.len() {
                        cells.push($cell(&row, at).map_err(failure)?);
                    }
                    take(&mut cells).await?;
                }
                Ok(())
            }};
        }
        match self {
            Self::MySql(driver) => rows!(driver, mysql_cell),
            Self::Postgres(driver) => rows!(driver, postgres_cell),
            Self::Sqlite(driver) => rows!(driver, sqlite_cell),
        }
    }

    pub async fn load(&mut self, Batch { into, rows }: Batch) -> Result<()> {
        match (self, rows) {
            (driver, Rows::Statement(sql)) => driver.execute(&sql).await,
            (driver, Rows::Literals(values)) => driver.execute(&format!("INSERT INTO {into} VALUES {values}")).await,
            (Self::Postgres(driver), Rows::Copy(data)) => {
                let mut copy = driver.copy_in_raw(&format!("COPY {into} FROM STDIN")).await.map_err(failure)?;
                copy.send(data).await.map_err(failure)?;
                copy.finish().await.map(drop).map_err(failure)
            }
            (Self::Sqlite(driver), Rows::Parameters { cells, width, .. }) => {
                let row = format!("({})", vec!["?"; width].join(","));
                let sql = format!("INSERT INTO {into} VALUES {}", vec![row; cells.len() / width].join(","));
                let insert = cells.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |insert, cell| match cell {
                    Cell::Null => insert.bind(None::<i64>),
                    Cell::Integer(number) => insert.bind(number),
                    Cell::Real(number) => insert.bind(number),
                    Cell::Text(bytes) => match String::from_utf8(bytes.into_owned()) {
                        Ok(text) => insert.bind(text),
                        Err(other) => insert.bind(other.into_bytes()),
                    },
                    Cell::Bytes(bytes) => insert.bind(bytes.into_owned()),
                });
                insert.persistent(false).execute(driver).await.map(drop).map_err(failure)
            }
            _ => unreachable!("a batch is made for its driver"),
        }
    }
}
