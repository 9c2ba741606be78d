//! Runs that a test starts, holds up and disturbs.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::{
    process::{Child, Command, Output, Stdio},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use rowsync::Options;

use crate::support::{Client, Database, spec, stderr};

/// `s` has the ids 1 to `rows`. `t` lacks every fifth, differs in every third, and has ten more.
pub fn drifted(engine: &'static str, rows: u64) -> Database {
    let db = Database::new(engine);
    db.execute(&format!(
        "create table s (id int primary key, v int not null);
         create table t (id int primary key, v int not null);
         insert into s select n, n from {};
         insert into t select n, case when n % 3 = 0 then 0 else n end from {} where n % 5 <> 0 or n > {rows}",
        db.numbers(rows),
        db.numbers(rows + 10)
    ));
    db
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn exit_of(output: &Output) -> (Option<i32>, String) {
    (output.status.code(), stderr(output))
}

/// Holds row 3 of `t`, which a run has to update, so that the run stands still in the middle of its writes.
pub fn hold_row(db: &Database) -> Client {
    let holder = Client::connect(&db.url);
    holder.query("BEGIN");
    holder.query("UPDATE t SET v = v - 1 WHERE id = 3");
    holder
}

/// The connections to this database that are in the middle of a statement like `pattern`.
pub fn busy_with(db: &Database, pattern: &str) -> Vec<String> {
    let pattern = regex::Regex::new(pattern).unwrap();
    let rows = match db.engine {
        "postgres" => db.query("SELECT pid, query FROM pg_stat_activity WHERE datname = '{db}' AND state = 'active' AND wait_event_type = 'Lock'"),
        _ => db.query("SELECT id, info FROM information_schema.processlist WHERE db = '{db}' AND command = 'Query' AND time >= 1"),
    };
    rows.into_iter()
        .filter(|row| pattern.is_match(row[1].as_deref().unwrap_or_default()))
        .filter_map(|mut row| row.remove(0))
        .collect()
}

pub const WRITES: &str = "(?m)^UPDATE|FOR UPDATE";

pub fn wait_until_stuck(db: &Database) {
    wait_until("the run waits for the held row", || !busy_with(db, WRITES).is_empty());
}

/// Runs `text` and calls `fault` just before its step number `at`. Returns whether the run got that far.
pub fn run_with_fault(
    db: &Database,
    text: &str,
    options: Options,
    at: usize,
    fault: impl Fn() + Send + Sync + 'static,
) -> (bool, rowsync::Result<rowsync::Report>) {
    let steps = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let counter = steps.clone();
    let progress = move |_: &str| {
        if counter.fetch_add(1, Ordering::Relaxed) == at {
            // A blocking client cannot run on the thread of the run's own runtime.
            std::thread::scope(|scope| scope.spawn(&fault).join().unwrap());
        }
    };
    let options = Options {
        url: Some(db.url.clone()),
        wait: Some(Duration::from_secs(120)),
        progress: Some(std::sync::Arc::new(progress)),
        ..options
    };
    let outcome = rowsync::run(&spec(text), &options);
    (steps.load(Ordering::Relaxed) > at, outcome)
}
