//! Drawn transactions beside drawn syncs, batches and undos. After each, the targets must be a state that the sources
//! had, and must hold every write that the application made to a column of its own. ROWSYNC_SEED and ROWSYNC_DRAWS
//! choose the seeds.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use fastrand::Rng;
use rowsync::{ErrorKind, Options, SqlOptions};

use crate::support::{Client, Database, ENGINES, chosen, is_short, spec};

/// The accounts that the application writes in the target too. They never leave.
const HOT: i64 = 6;
const ROUNDS: usize = 4;

/// Transaction number `n` moves `n` between two accounts and stamps them, opens an account with a line, and closes one.
#[derive(Clone, Copy)]
struct Transfer {
    from: i64,
    to: i64,
}

/// Each account's balance and stamp, and the accounts that have a line.
#[derive(Debug, PartialEq)]
struct State(BTreeMap<i64, (i64, i64)>, Vec<i64>);

#[derive(Debug)]
struct Draw {
    rows: i64,
    is_sharded: bool,
    is_linked: bool,
    has_backup: bool,
    extra: &'static str,
    is_printed: bool,
}

impl Draw {
    fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let extras = [
            "",
            ", strategy: staged",
            ", watermark: {column: stamp, lookback: 0}",
            ", commit_every: 3",
            ", capture: true",
        ];
        let (is_sharded, extra) = (random.u8(..3) == 0, extras[seed as usize % extras.len()]);
        Self {
            rows: if seed % 4 == 1 && seed > 1 { 21_000 } else { 200 },
            is_sharded,
            is_linked: !is_sharded && random.bool(),
            has_backup: random.bool(),
            extra,
            is_printed: !extra.contains("commit_every") && random.u8(..3) == 0,
        }
    }

    fn targets(&self) -> &'static [&'static str] {
        if self.is_sharded { &["t0", "t1"] } else { &["t0"] }
    }

    fn create(&self, engine: &'static str) -> Database {
        let link = if self.is_linked { ", foreign key (id) references t0 (id)" } else { "" };
        let account = "id int not null primary key, balance int not null, stamp int not null";
        let db = Database::with(
            engine,
            &format!(
                "create table s ({account});
             create table t0 ({account}, visits int not null default 0);
             create table t1 ({account}, visits int not null default 0);
             create table s_line (id int not null primary key, stamp int not null);
             create table t_line (id int not null primary key, stamp int not null{link})"
            ),
        );
        db.execute(&format!(
            "insert into s select n, 0, 0 from {};\ninsert into s values (0, 0, 0);\ninsert into s_line values (0, 0)",
            db.numbers(self.rows as u64)
        ));
        db
    }

    fn spec(&self) -> String {
        let target = if self.is_sharded { "{tables: 't{0..1}', shard_by: abs(balance) % 2}" } else { "t0" };
        format!(
            "{{defaults: {{mode: mirror, backup: {}{}}}, syncs: [{{source: s, target: {target}}}, {{source: s_line, target: t_line}}]}}",
            self.has_backup, self.extra
        )
    }

    fn state_after(&self, transfers: &[Transfer]) -> State {
        let mut accounts: BTreeMap<_, _> = (0..=self.rows).map(|id| (id, (0, 0))).collect();
        for (n, Transfer { from, to }) in (1..).zip(transfers) {
            for (id, amount) in [(from, -n), (to, n)] {
                accounts.entry(*id).and_modify(|(balance, stamp)| (*balance, *stamp) = (*balance + amount, n));
            }
            accounts.insert(-n, (0, n));
            accounts.retain(|id, _| *id >= 0 || -id > n - 3);
        }
        let lines = accounts.keys().copied().filter(|id| *id <= 0).collect();
        State(accounts, lines)
    }

    fn stored(&self, db: &Database) -> State {
        let numbers = |query: String| {
            db.query(&query)
                .into_iter()
                .map(|row| row.into_iter().map(|value| value.unwrap().parse().unwrap()).collect::<Vec<i64>>())
        };
        let union = self
            .targets()
            .iter()
            .map(|table| format!("select id, balance, stamp from {table}"))
            .collect::<Vec<_>>()
            .join(" union all ");
        let accounts = numbers(union).map(|row| (row[0], (row[1], row[2]))).collect();
        State(accounts, numbers("select id from t_line order by id".into()).map(|row| row[0]).collect())
    }
}

/// Commits until `is_done`, and returns how many visits it has written to the target.
fn application(
    draw: &Draw,
    db: (&str, &str),
    seed: u64,
    transfers: &Mutex<Vec<Transfer>>,
    is_done: &AtomicBool,
) -> i64 {
    let (engine, url) = db;
    let (client, random, mut visits) = (Client::connect(url), &mut Rng::with_seed(seed), 0);
    let begin = if engine == "sqlite" { "BEGIN IMMEDIATE" } else { "BEGIN" };
    while !is_done.load(Ordering::Relaxed) {
        let (from, to) = (random.i64(1..=HOT), draw.rows - random.i64(0..50));
        // Listed first, since a run can see it as soon as it commits.
        transfers.lock().unwrap().push(Transfer { from, to });
        let n = transfers.lock().unwrap().len() as i64;
        let transfer = format!(
            "{begin}; UPDATE s SET balance = balance - {n}, stamp = {n} WHERE id = {from}; INSERT INTO s VALUES (-{n}, 0, {n});
             INSERT INTO s_line VALUES (-{n}, {n}); DELETE FROM s_line WHERE id < 0 AND id >= 3 - {n};
             DELETE FROM s WHERE id < 0 AND id >= 3 - {n}; UPDATE s SET balance = balance + {n}, stamp = {n} WHERE id = {to}; COMMIT"
        );
        while client.try_query(&transfer).is_err() {
            let _ = client.try_query("ROLLBACK");
        }
        if random.u8(..8) == 0 {
            let (table, id) = (draw.targets()[random.usize(..draw.targets().len())], random.i64(1..=HOT));
            let read = format!(
                "SELECT visits FROM {table} WHERE id = {id}{}",
                if engine == "sqlite" { "" } else { " FOR UPDATE" }
            );
            let visit = || {
                let found = client.try_query(begin).and_then(|_| client.try_query(&read))?.len();
                if found == 1 {
                    client.try_query(&format!("UPDATE {table} SET visits = visits + 1 WHERE id = {id}"))?;
                }
                client.try_query("COMMIT").map(|_| found as i64)
            };
            visits += visit().unwrap_or_else(|_| client.try_query("ROLLBACK").map_or(0, |_| 0));
        }
        std::thread::sleep(Duration::from_millis(15));
    }
    visits
}

/// Syncs or undoes once. `None` says that part of it is committed.
fn act(draw: &Draw, db: &Database, undo: bool) -> Option<bool> {
    let (spec, options) = (spec(&draw.spec()), Options { wait: Some(Duration::from_secs(60)), ..db.options() });
    if draw.is_printed && db.engine != "sqlite" {
        let script =
            rowsync::sql(&spec, &options, &SqlOptions { one_instant: true, undo, ..SqlOptions::default() }).unwrap();
        let outcome = db.run_script(&script, true);
        let may_fail =
            |error: &String| ["serialize", "eadlock", "cannot be undone"].iter().any(|cause| error.contains(cause));
        assert!(outcome.as_ref().err().is_none_or(may_fail), "{}, {draw:?}: {outcome:?}", db.engine);
        return Some(outcome.is_ok());
    }
    match (if undo { rowsync::undo } else { rowsync::run })(&spec, &options) {
        Ok(_) => Some(true),
        Err(error) if undo && error.message.contains("cannot be undone") => Some(false),
        // The application keeps writing the very rows that change.
        Err(error) if error.message.contains("serialize") || error.message.contains("eadlock") => {
            (error.kind != ErrorKind::Partial).then_some(false)
        }
        Err(error) => panic!("{}, {draw:?}: {error}", db.engine),
    }
}

/// Returns how many syncs and undos succeeded.
fn play(engine: &'static str, seed: u64) -> [usize; 2] {
    let (draw, transfers, is_done) = (&Draw::new(seed), &Mutex::new(Vec::new()), &AtomicBool::new(false));
    let db = draw.create(engine);
    if draw.extra.contains("capture") {
        rowsync::capture_install(&spec(&draw.spec()), &db.options(), &Default::default()).unwrap();
    }
    assert_eq!(act(draw, &db, false), Some(true));
    let (url, mut successes) = (db.url.clone(), [0, 0]);
    let visits = std::thread::scope(|scope| {
        let writer = scope.spawn(|| application(draw, (engine, &url), seed, transfers, is_done));
        let rounds = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for round in 0..ROUNDS {
                std::thread::sleep(Duration::from_millis(100));
                let before = draw.stored(&db);
                let Some(has_run) = act(draw, &db, false) else { continue };
                let (after, context) = (draw.stored(&db), format!("{engine}, seed {seed}, {draw:?}"));
                let last = after.0.values().map(|(_, stamp)| *stamp as usize).max().unwrap();
                let is_a_state = after == draw.state_after(&transfers.lock().unwrap()[..last]);
                assert!(if has_run { is_a_state } else { after == before }, "{context}: no state of the source");
                successes[0] += usize::from(has_run);
                if draw.has_backup && after != before && round % 2 == 1 {
                    let is_undone = act(draw, &db, true) == Some(true);
                    assert!(draw.stored(&db) == if is_undone { before } else { after }, "{context}: undo");
                    successes[1] += usize::from(is_undone);
                }
            }
        }));
        is_done.store(true, Ordering::Relaxed);
        rounds.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        writer.join().unwrap()
    });
    let stored =
        db.value("select sum(visits) from (select visits from t0 union all select visits from t1) as both_shards");
    assert_eq!(stored, visits.to_string(), "{engine}, seed {seed}, {draw:?}: visits");
    successes
}

#[test]
fn the_targets_are_a_state_of_the_sources_and_keep_every_write() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("ROWSYNC_SEED", 1);
    let seeds = first..first + setting("ROWSYNC_DRAWS", if is_short() { 5 } else { 9 });
    std::thread::scope(|scope| {
        for engine in chosen(&ENGINES) {
            let seeds = seeds.clone();
            scope.spawn(move || {
                let [syncs, undos] = seeds
                    .clone()
                    .map(|seed| play(engine, seed))
                    .fold([0, 0], |sum, more| [sum[0] + more[0], sum[1] + more[1]]);
                println!("{engine}: {syncs} of {} syncs, and {undos} undos", seeds.count() * ROUNDS);
                assert!(syncs > 0, "{engine}");
            });
        }
    });
}
