//! Draws tables, rows and specs, and compares every engine and route with a model in memory.
//! ROWSYNC_DRAWS sets how many are drawn, and ROWSYNC_SEED the first seed.

#[path = "support/routes.rs"]
mod routes;
mod support;

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use routes::{Failure, ROUTES, Route};
use rowsync::Options;
use support::{Database, ENGINES, chosen, spec};

/// The columns k1, k2, region, a, b and gone, as text.
type Row = [Option<String>; 6];
const REGION: usize = 2;
const A: usize = 3;
const B: usize = 4;
const GONE: usize = 5;

#[derive(Debug)]
struct Draw {
    mode: &'static str,
    key_length: usize,
    /// The target has a primary key; otherwise keys can be NULL.
    is_indexed: bool,
    /// `a` has a unique index.
    is_unique: bool,
    is_soft: bool,
    is_scoped: bool,
    dedupes: bool,
    rejects: bool,
    has_backup: bool,
    updates_only_a: bool,
    apply: Option<Vec<&'static str>>,
    /// Each with its version and op.
    source: Vec<(Row, usize, &'static str)>,
    target: Vec<Row>,
}

impl Draw {
    fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mode = ["mirror", "mirror", "upsert", "append", "reload", "changes"][random.usize(..6)];
        let mut draw = Self {
            mode,
            key_length: random.usize(1..=2),
            is_indexed: random.u8(..3) > 0,
            is_unique: ["mirror", "reload"].contains(&mode) && random.u8(..3) == 0,
            is_soft: ["mirror", "changes"].contains(&mode) && random.bool(),
            is_scoped: random.u8(..3) == 0,
            dedupes: random.bool(),
            rejects: random.u8(..3) == 0,
            has_backup: random.u8(..3) == 0,
            updates_only_a: mode != "reload" && random.u8(..5) == 0,
            apply: (random.u8(..5) == 0)
                .then(|| ["insert", "update", "delete"].into_iter().filter(|_| random.u8(..3) > 0).collect()),
            source: Vec::new(),
            target: Vec::new(),
        };
        // Unique values can move freely only when every row of the target follows the source.
        draw.is_unique &= !(draw.is_soft || draw.is_scoped || draw.rejects || draw.apply.is_some());
        for version in 0..random.usize(..12) {
            let mut row = draw.row(random);
            row[GONE] = None;
            if random.u8(..if draw.rejects { 5 } else { 60 }) == 0 {
                row[B] = Some("too long".into());
            }
            let is_new = |(other, ..): &(Row, _, _)| draw.key(other) != draw.key(&row) || draw.dedupes;
            if draw.source.iter().all(|other| is_new(other) && draw.is_free(&other.0, &row))
                || random.u8(..30) == 0 && !draw.is_unique
            {
                draw.source.push((row, version, ["I", "U", "D", "identical"][random.usize(..4)]));
            }
        }
        for _ in 0..random.usize(..12) {
            let mut row = draw.row(random);
            if let Some((same, ..)) = draw.source.iter().find(|(other, ..)| {
                draw.key(other) == draw.key(&row) && random.bool() && other[B].as_deref() != Some("too long")
            }) {
                row[..GONE].clone_from_slice(&same[..GONE]);
            }
            if draw.target.iter().all(|other| draw.key(other) != draw.key(&row) && draw.is_free(other, &row)) {
                draw.target.push(row);
            }
        }
        draw
    }

    fn row(&self, random: &mut Rng) -> Row {
        let mut number = |below: u8, is_nullable: bool| {
            Some(random.u8(..below)).filter(|&n| n > 0 || !is_nullable).map(|n| n.to_string())
        };
        let (k1, k2, a) = (
            number(if self.key_length == 1 { 10 } else { 4 }, !self.is_indexed),
            number(3, !self.is_indexed),
            number(12, !self.is_unique),
        );
        let b = [None, Some(""), Some("a"), Some("A"), Some("a "), Some("á"), Some("'"), Some("🍐")][random.usize(..8)]
            .map(str::to_owned);
        let region = if k1.as_deref() == Some("1") || random.u8(..40) == 0 { "us" } else { "eu" };
        [k1, k2, Some(region.into()), a, b, Some(if self.is_soft && random.u8(..4) == 0 { "1" } else { "0" }.into())]
    }

    fn key<'a>(&self, row: &'a Row) -> &'a [Option<String>] {
        &row[..self.key_length]
    }

    fn is_free(&self, a: &Row, b: &Row) -> bool {
        !self.is_unique || a[A] != b[A]
    }

    fn setup(&self) -> String {
        let (null, key) = (if self.is_indexed { "not null" } else { "" }, ["k1", "k2"][..self.key_length].join(", "));
        let constraints =
            [self.is_indexed.then(|| format!(", primary key ({key})")), self.is_unique.then(|| ", unique (a)".into())]
                .into_iter()
                .flatten()
                .join("");
        let literals = |values: &[Option<String>]| {
            values
                .iter()
                .map(|value| value.as_ref().map_or("null".into(), |value| format!("'{}'", value.replace('\'', "''"))))
                .join(", ")
        };
        let source = self.source.iter().map(|(row, version, op)| {
            format!("insert into s values ({}, {version}, '{op}');\n", literals(&row[..GONE]))
        });
        let target = self.target.iter().map(|row| format!("insert into t values ({});\n", literals(row)));
        format!(
            "create table s (k1 bigint, k2 int, region varchar(2), a int, b varchar(20), version int, op varchar(9));
             create table t (k1 int {null}, k2 int {null}, region varchar(2), a int {}, b varchar(3), gone int not null default 0{constraints});\n{}",
            if self.is_unique { "not null" } else { "" },
            source.chain(target).join("")
        )
    }

    fn spec(&self) -> String {
        let filter = if self.is_scoped { ", where: \"region = 'eu'\"" } else { "" };
        let keys = [
            (self.is_soft, "track: {deleted_flag: gone}".to_owned()),
            (self.dedupes, "dedupe: version desc".into()),
            (self.rejects, "reject: {into: rejects, max: 100%}".into()),
            (self.has_backup, "backup: true".into()),
            (self.updates_only_a, "update_columns: a".into()),
            (self.apply.is_some(), format!("apply: {:?}", self.apply.clone().unwrap_or_default())),
        ];
        let keys = keys.into_iter().filter(|(is_set, _)| *is_set).map(|(_, key)| format!(", {key}")).join("");
        format!(
            "syncs: [{{source: {{table: s{filter}}}, target: {{table: t{filter}}}, mode: {}, key: {:?}, exclude: [version, op]{keys}}}]",
            self.mode,
            &["k1", "k2"][..self.key_length]
        )
    }

    /// The rows after a run and its five counts, or `None` if a guard refuses it.
    fn expected(&self) -> Option<(Vec<Row>, [u64; 5])> {
        let in_scope = |row: &Row| !self.is_scoped || row[REGION].as_deref() == Some("eu");
        let is_live = |row: &Row| row[GONE].as_deref() == Some("0");
        let applies = |operation| self.apply.as_ref().is_none_or(|operations| operations.contains(&operation));
        let is_feed = self.mode == "changes";
        let read =
            self.source.iter().filter(|(row, _, op)| in_scope(row) && !(is_feed && *op == "identical")).collect_vec();
        let winners = read.iter().rev().unique_by(|(row, ..)| self.key(row)).collect_vec();
        let deletes_missing = ["mirror", "reload"].contains(&self.mode);
        let would_empty = deletes_missing
            && applies("delete")
            && read.is_empty()
            && self.target.iter().any(|row| in_scope(row) && is_live(row));
        if would_empty || winners.len() < read.len() && !self.dedupes {
            return None;
        }
        let (mut rows, mut counts, mut leaving) = (self.target.clone(), [0; 5], BTreeSet::new());
        let mut count = |operation, at: usize| {
            counts[if applies(operation) { at } else { 3 }] += 1;
            applies(operation)
        };
        let (mut skipped, mut rejected) = (0, 0);
        for (row, _, op) in &winners {
            let (known, is_delete) =
                (rows.iter().position(|other| self.key(other) == self.key(row)), is_feed && *op == "D");
            let mut whole = row.clone();
            whole[GONE] = Some("0".into());
            match known {
                _ if row[B].as_deref() == Some("too long") && !is_delete => rejected += self.rejects.then_some(1)?,
                Some(at) if !in_scope(&rows[at]) => return None,
                Some(at) if is_delete => leaving.extend(is_live(&rows[at]).then_some(at)),
                None if is_delete => {}
                None => rows.extend(count("insert", 0).then_some(whole)),
                Some(_) if self.mode == "append" => skipped += 1,
                Some(at) if !is_live(&rows[at]) => rows[at] = if count("insert", 0) { whole } else { rows[at].clone() },
                Some(at) => {
                    if self.updates_only_a {
                        whole = rows[at].clone();
                        whole[A] = row[A].clone();
                    }
                    if whole != rows[at] && count("update", 1) {
                        rows[at] = whole;
                    }
                }
            }
        }
        let is_missing = |row: &Row| {
            deletes_missing
                && in_scope(row)
                && is_live(row)
                && read.iter().all(|(other, ..)| self.key(other) != self.key(row))
        };
        leaving.extend(rows.iter().positions(is_missing));
        for at in leaving.into_iter().rev().filter(|_| count("delete", 2)) {
            if self.is_soft { rows[at][GONE] = Some("1".into()) } else { drop(rows.remove(at)) }
        }
        (counts[3], counts[4]) = (counts[3] + skipped, rejected);
        Some((rows.into_iter().sorted().collect(), counts))
    }
}

/// Returns whether the route took the draw on.
fn play(draw: &Draw, engine: &'static str, name: &str, context: &str) -> bool {
    let database = &Database::with(engine, &draw.setup());
    let (spec, options) = (&spec(&draw.spec()), Options::default());
    let route = Route { name, database, spec, undo: false };
    let before = database.rows_of("t");
    let counts = |report: rowsync::Report| {
        report.syncs.first().map(|sync| [sync.inserted, sync.updated, sync.deleted, sync.skipped, sync.rejected])
    };
    let planned = (!route.is_printed()).then(|| route.plan(&options));
    match (route.sync(&options), draw.expected()) {
        (Err(Failure::Rowsync(error)), _)
            if name == "single" && error.kind.exit_code() == 2 || error.message.contains("needs MySQL 8.0") =>
        {
            return false;
        }
        (Err(_), Some(_)) if name == "single" && draw.is_unique => {
            assert_eq!(database.rows_of("t"), before, "{context}")
        }
        (Err(failure), None) => {
            assert!(
                failure.to_string().contains(if route.is_printed() { "rowsync: " } else { "exit 3" })
                    || name == "single",
                "{context}: {failure}"
            );
            assert_eq!(database.rows_of("t"), before, "{context}");
        }
        (Err(failure), Some(_)) => panic!("{context}: {failure}"),
        (Ok(_), None) => panic!("{context}: it should have been refused"),
        (Ok(report), Some((rows, wanted))) => {
            assert_eq!(database.rows_of("t"), rows, "{context}");
            for report in report.into_iter().chain(planned.map(Result::unwrap)) {
                assert_eq!(counts(report), Some(wanted), "{context}");
            }
            let repeated = route.sync(&options).unwrap_or_else(|failure| panic!("{context}, repeated: {failure}"));
            assert!(
                repeated.is_none_or(|report| !report.has_changes()) && database.rows_of("t") == rows,
                "{context}: the repeat wrote"
            );
            if draw.has_backup && before != rows {
                Route { undo: true, ..route }
                    .sync(&options)
                    .unwrap_or_else(|failure| panic!("{context}, undone: {failure}"));
                assert_eq!(database.rows_of("t"), before, "{context}: undo");
            }
        }
    }
    true
}

#[test]
fn every_engine_and_route_agrees_with_the_model() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let seeds = setting("ROWSYNC_SEED", 1)..setting("ROWSYNC_SEED", 1) + setting("ROWSYNC_DRAWS", 12);
    let play_all = |engine| {
        let trials = itertools::iproduct!(seeds.clone(), ROUTES).filter(|(_, route)| Route::exists(route, engine));
        trials
            .filter(|(seed, route)| {
                play(
                    &Draw::new(*seed),
                    engine,
                    route,
                    &format!("seed {seed}, {engine}, {route}: {}", Draw::new(*seed).spec()),
                )
            })
            .count()
    };
    let played: usize = std::thread::scope(|scope| {
        chosen(&ENGINES)
            .into_iter()
            .map(|engine| scope.spawn(move || play_all(engine)))
            .collect_vec()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    let refused = seeds.clone().filter(|seed| Draw::new(*seed).expected().is_none()).count();
    println!("{} draws, {refused} of them refused; {played} trials", seeds.clone().count());
    assert!(played > 0);
}
