//! Every type of an engine is synced into every other, with its edge values, and the server itself is the judge.
//! The source has a column for each type and one value in each row. Each target has those columns, all of one type.
//! `ROWSYNC_TEST_MATRIX` is a pattern of the target types to try, each by all routes.

#[path = "matrix/across.rs"]
mod across;
#[allow(dead_code)]
#[path = "support/routes.rs"]
mod routes;
mod support;

use std::collections::BTreeMap;

use itertools::Itertools;
use regex::Regex;
use routes::{Failure, Route};
use rowsync::Options;
use serde::Deserialize;
use support::{Database, chosen, is_mysql_5, spec};

const ROUTES: [&str; 4] = ["run", "staged", "script", "staged-script"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    before: Option<String>,
    types: Vec<Type>,
    differences: Vec<Difference>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Type {
    #[serde(rename = "type")]
    declared: String,
    values: String,
    only: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Difference {
    from: String,
    to: String,
    /// An expression of the source value `$v`.
    assigns: Option<String>,
    /// A condition without which the value is a bad row.
    needs: Option<String>,
    only: Option<Vec<String>>,
}

/// One row of the source. Its id is its position.
struct Sample {
    column: usize,
    literal: String,
}

#[derive(Debug)]
struct Stored {
    /// Tells any two values of the type apart.
    exact: Option<String>,
    /// As a client shows it.
    shown: Option<String>,
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        self.exact == other.exact
    }
}

type Contents = BTreeMap<usize, Stored>;

struct Matrix {
    database: Database,
    /// Makes the types that the engine lacks.
    before: Option<String>,
    types: Vec<String>,
    differences: Vec<Difference>,
    samples: Vec<Sample>,
}

fn has_match(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(text)
}

fn columns_of<'t>(types: impl Iterator<Item = &'t String>) -> String {
    types.enumerate().map(|(at, declared)| format!("c{at} {declared} NULL")).join(", ")
}

impl Matrix {
    fn new(engine: &'static str) -> Self {
        let text = match engine {
            "postgres" => include_str!("matrix/postgres.yaml"),
            "sqlite" => include_str!("matrix/sqlite.yaml"),
            _ => include_str!("matrix/mysql.yaml"),
        };
        let Listing { before, mut types, mut differences } = serde_yaml::from_str(text).unwrap();
        let applies =
            |only: &Option<Vec<String>>| only.as_ref().is_none_or(|only| only.iter().any(|own| own == engine));
        types.retain(|listed| applies(&listed.only));
        differences.retain(|difference| applies(&difference.only));
        let mut samples = vec![Sample { column: 0, literal: "NULL".into() }];
        for (column, listed) in types.iter().enumerate() {
            samples.extend(listed.values.split(" | ").map(|literal| Sample { column, literal: literal.into() }));
        }
        let types = types.into_iter().map(|listed| listed.declared).collect_vec();
        let columns = columns_of(types.iter());
        let tables =
            format!("CREATE TABLE s (id int PRIMARY KEY, {columns});\nCREATE TABLE by_hand (id int, {columns});\n");
        let setup = before.iter().cloned().chain([tables]).join(";\n");
        let matrix = Self { database: Database::with(engine, &setup), before, types, differences, samples };
        matrix.fill_source();
        matrix
    }

    fn fill_source(&self) {
        let (client, is_mysql_like) = (&self.database.client, self.database.is_mysql_like());
        if is_mysql_like {
            client.query("SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00'");
        }
        for (id, Sample { column, literal }) in self.samples.iter().enumerate() {
            client.query(&format!("INSERT INTO s (id, c{column}) VALUES ({id}, {literal})"));
        }
        if is_mysql_like {
            client.query("SET time_zone = @@global.time_zone");
        } else if self.database.engine == "postgres" {
            // The driver asks for UTC, while rowsync keeps the server's zone.
            let zone = support::pipe(self.database.native_client(true).arg("-At"), "SHOW timezone");
            client.query(&format!("SET timezone = '{}'; SET synchronous_commit = off", support::stdout(&zone).trim()));
        }
    }

    fn exactly(&self, column: &str, declared: &str) -> String {
        match self.database.engine {
            "postgres" => column.into(),
            "sqlite" => format!("typeof({column}) || ' ' || quote({column})"),
            // Its UPDATE takes 1 and 1.0 for the same document.
            "mysql" if declared == "json" => format!("REPLACE({column}, '.0', '')"),
            "mysql" | "mariadb" if declared.starts_with("timestamp") => format!("UNIX_TIMESTAMP({column})"),
            _ if declared.starts_with("float") => format!("{column} + 0e0"),
            _ if declared.starts_with("bit") => format!("{column} + 0"),
            _ if has_match("^(binary|varbinary|blob|geometry|point)", declared) => format!("HEX({column})"),
            _ => column.into(),
        }
    }

    /// Each row's one value. `place` gives the column that holds a sample, and that column's type.
    fn read(&self, table: &str, place: impl Fn(&Sample) -> (usize, usize)) -> Contents {
        let mut contents = Contents::new();
        for (column, of_type) in self.samples.iter().map(&place).unique() {
            let exact = self.exactly(&format!("c{column}"), &self.types[of_type]);
            for row in self.database.client.query(&format!("SELECT id, {exact}, c{column} FROM {table}")) {
                let [id, exact, shown] = row.try_into().unwrap();
                let id: usize = id.unwrap().parse().unwrap();
                if place(&self.samples[id]).0 == column {
                    contents.insert(id, Stored { exact, shown });
                }
            }
        }
        contents
    }

    /// What a strict assignment of each value stores. The values that the server refuses are missing.
    fn assigned_by_hand(&self, to: usize) -> Contents {
        let (client, declared) = (&self.database.client, &self.types[to]);
        let differences =
            self.differences.iter().filter(|difference| has_match(&difference.to, declared)).collect_vec();
        let assignment_of = |(column, from): (usize, &String)| {
            let own = || differences.iter().filter(|difference| has_match(&difference.from, from));
            let value = own().find_map(|difference| difference.assigns.as_deref()).unwrap_or("$v");
            let conditions =
                own().flat_map(|difference| &difference.needs).map(|needs| format!(" AND ($v IS NULL OR {needs})"));
            [value.to_owned(), conditions.collect()].map(|sql| sql.replace("$v", &format!("c{column}")))
        };
        let assignments = self.types.iter().enumerate().map(assignment_of).collect_vec();
        let is_postgres = self.database.engine == "postgres";
        client.query("DELETE FROM by_hand");
        if !is_postgres {
            client.query("BEGIN");
        }
        for (id, sample) in self.samples.iter().enumerate() {
            let [value, conditions] = &assignments[sample.column];
            let row = format!("FROM s WHERE id = {id}{conditions}");
            // PL/pgSQL assigns through text where there is no cast.
            let assignment = match is_postgres {
                true => format!(
                    "DO $$ DECLARE v {declared}; BEGIN SELECT {value} INTO STRICT v {row};
                     INSERT INTO by_hand (id, c{to}) VALUES ({id}, v); END $$"
                ),
                false => format!("INSERT INTO by_hand (id, c{to}) SELECT id, {value} {row}"),
            };
            // OceanBase stores some values that it cannot read back.
            let read_back = format!("SELECT c{to} FROM by_hand WHERE id = {id}");
            if client.try_query(&assignment).is_ok()
                && self.database.engine == "oceanbase"
                && client.try_query(&read_back).is_err()
            {
                client.query(&format!("DELETE FROM by_hand WHERE id = {id}"));
            }
        }
        if !is_postgres {
            client.query("COMMIT");
        }
        self.read("by_hand", |_| (to, to))
    }

    fn ids_of(&self, columns: &[usize]) -> Vec<usize> {
        self.samples.iter().positions(|sample| columns.contains(&sample.column)).collect()
    }

    fn sync(&self, to: usize, columns: &[usize], route: &str) -> Result<Option<rowsync::Report>, Failure> {
        let left_out = (0..self.types.len()).filter(|at| !columns.contains(at)).map(|at| format!("c{at}")).join(", ");
        let ids = self.ids_of(columns).iter().join(", ");
        let spec = spec(&format!(
            "syncs: [{{source: {{table: s, where: 'id IN ({ids})'}}, target: t{to}, mode: upsert, exclude: [{left_out}],
              reject: {{into: rejects, max: 100%}}}}]"
        ));
        Route { name: route, database: &self.database, spec: &spec, undo: false }.sync(&Options::default())
    }

    fn describe(&self, id: usize, to: usize) -> String {
        let Sample { column, literal } = &self.samples[id];
        format!("{} {literal} into {}", self.types[*column], self.types[to])
    }

    /// Inserts by one route, updates by the next, and then expects quiet. Gives the target and what went wrong.
    fn copy(&self, to: usize, columns: &[usize], turn: usize) -> Result<(Contents, Vec<String>), Failure> {
        let (client, table) = (&self.database.client, format!("t{to}"));
        let read = || self.read(&table, |sample| (sample.column, to));
        // SQLite's own client is another release, which writes floats with other digits.
        let is_sqlite = self.database.engine == "sqlite";
        let route = |step: usize| match ROUTES[(turn + step) % ROUTES.len()] {
            "script" | "staged-script" if is_sqlite => "statements",
            route => route,
        };
        client.query(&format!("DELETE FROM {table}"));
        self.sync(to, columns, route(0))?;
        let inserted = read();

        // Each row gets its neighbour's value, which is often nearly the same.
        let copied = inserted.keys().map(usize::to_string).chain(["-1".into()]).join(", ");
        client.query(&format!("UPDATE {table} SET id = -id - 1"));
        client.query(&format!("UPDATE {table} SET id = -id"));
        client.query(&format!("DELETE FROM {table} WHERE id NOT IN ({copied})"));
        self.sync(to, columns, route(1))?;
        let updated = read();
        let mut faults = Vec::new();
        for id in self.ids_of(columns).into_iter().filter(|id| inserted.get(id) != updated.get(id)) {
            let (first, second) = (inserted.get(&id), updated.get(&id));
            faults.push(format!(
                "{}: {} inserts {first:?}, but {} leaves {second:?}",
                self.describe(id, to),
                route(0),
                route(1)
            ));
        }

        let report = self.sync(to, columns, ROUTES[turn % 2])?.unwrap();
        let rowsync::SyncReport { inserted: again, updated: changed, rejected, .. } = report.syncs[0];
        let missing = self.ids_of(columns).len() - updated.len();
        if (again, changed, rejected) != (0, 0, missing as u64) {
            let counts = format!("inserts {again}, updates {changed} and rejects {rejected}");
            return Err(Failure::Server(format!("{missing} rows are missing, and a repeat {counts}")));
        }
        Ok((inserted, faults))
    }

    /// Halves the columns after a failure, until it is known which pair causes it.
    fn judge(&self, to: usize, columns: &[usize], turn: usize, truth: &Truth) -> Vec<String> {
        match (self.copy(to, columns, turn), columns) {
            (Ok((copied, faults)), _) => {
                let verdict = |id| Some(format!("{}: {}", self.describe(id, to), truth.fault(id, copied.get(&id))?));
                self.ids_of(columns).into_iter().filter_map(verdict).chain(faults).collect()
            }
            (Err(failure), [only]) => {
                let is_refused = matches!(&failure, Failure::Rowsync(error) if error.kind.exit_code() == 2);
                let is_impossible = self.ids_of(columns).iter().all(|id| !truth.is_valid(*id));
                let fault = format!(
                    "{} into {}: {}",
                    self.types[*only],
                    self.types[to],
                    failure.to_string().lines().filter(|line| !line.contains("NOTICE")).join(" ")
                );
                Vec::from_iter((!(is_refused && is_impossible)).then_some(fault))
            }
            (Err(_), _) => {
                columns.chunks(columns.len().div_ceil(2)).flat_map(|half| self.judge(to, half, turn, truth)).collect()
            }
        }
    }
}

/// What the server says of each value and one target type.
struct Truth<'a> {
    source: &'a Contents,
    by_hand: Contents,
}

impl Truth<'_> {
    /// The target can hold the value so that it reads back the same.
    fn is_valid(&self, id: usize) -> bool {
        self.by_hand.get(&id).is_some_and(|stored| stored.shown == self.source[&id].shown)
    }

    fn fault(&self, id: usize, copied: Option<&Stored>) -> Option<String> {
        let given = &self.source[&id];
        match (copied, self.by_hand.get(&id)) {
            (None, _) => self.is_valid(id).then(|| "rejected, though it fits".into()),
            (Some(copied), _) if copied.shown.is_none() => given.shown.as_ref().map(|_| "became NULL".into()),
            (Some(copied), Some(by_hand)) if copied == by_hand => None,
            (Some(copied), None) if copied.shown == given.shown => None,
            (Some(copied), by_hand) => {
                Some(format!("became {:?}, but by hand {:?}", copied.exact, by_hand.map(|stored| &stored.exact)))
            }
        }
    }
}

fn every_pair_is_copied_or_rejected(engine: &'static str) {
    // MySQL 5.7 refuses some pairs for want of a cast.
    if chosen(&[engine]).is_empty() || is_mysql_5(engine) {
        return;
    }
    let matrix = Matrix::new(engine);
    let wanted = std::env::var("ROWSYNC_TEST_MATRIX").ok();
    let source = matrix.read("s", |sample| (sample.column, sample.column));
    let columns = (0..matrix.types.len()).collect_vec();
    let mut faults = Vec::new();
    for (to, declared) in matrix.types.iter().enumerate() {
        let turns = match &wanted {
            Some(pattern) if !has_match(pattern, declared) => continue,
            Some(_) => 0..ROUTES.len(),
            None => to..to + 1,
        };
        let of_one_type = columns_of(columns.iter().map(|_| declared));
        matrix.database.execute(&format!("CREATE TABLE t{to} (id int PRIMARY KEY, {of_one_type})"));
        let truth = Truth { source: &source, by_hand: matrix.assigned_by_hand(to) };
        let found = turns.flat_map(|turn| matrix.judge(to, &columns, turn, &truth)).unique().collect_vec();
        found.iter().for_each(|fault| println!("{engine}: {fault}"));
        faults.extend(found);
    }
    println!("{engine}: {} types, {} values", matrix.types.len(), matrix.samples.len());
    assert_eq!(faults.len(), 0, "faults on {engine}");
}

macro_rules! on_engines {
    ($($engine:ident),*) => {$(
        #[test]
        fn $engine() {
            every_pair_is_copied_or_rejected(stringify!($engine));
        }
    )*};
}

on_engines!(mysql, oceanbase, mariadb, postgres, sqlite);
