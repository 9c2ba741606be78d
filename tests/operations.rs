//! Running on a busy server: locks, signals, crashes, batches and concurrent writers.

#[path = "support/running.rs"]
mod running;
mod support;

use std::{
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use rowsync::{ErrorKind, Options, SqlOptions, Strategy};
use running::*;
use support::{Client, Database, ENGINES, SERVERS, chosen, spec};

const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";
/// Staged writes touch only changed rows, so a test knows at which row they will wait.
const STAGED: &str = "syncs: [{source: s, target: t, mode: mirror, strategy: staged}]";

fn run_to_the_end(db: &Database, text: &str) {
    rowsync::run(&spec(text), &Options { wait: Some(Duration::from_secs(120)), ..db.options() })
        .unwrap_or_else(|error| panic!("{}: {error}", db.engine));
    assert_eq!(db.rows_of("t"), db.rows_of("s"), "{}", db.engine);
}

#[test]
fn a_second_run_or_script_is_refused_and_one_that_waits_follows() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 30);
        let script = rowsync::sql(&spec(MIRROR), &db.options(), &SqlOptions::default()).unwrap();
        let holder = hold_row(&db);
        let first = start(&mut db.rowsync("run", STAGED));
        wait_until_stuck(&db);
        let (code, message) = exit_of(&db.rowsync("run", MIRROR).output().unwrap());
        assert!(code == Some(5) && message.contains("another run holds t"), "{engine}: {code:?} {message}");
        assert!(db.run_script(&script, true).unwrap_err().contains("another run holds t"), "{engine}");
        let patient = start(db.rowsync("run", MIRROR).args(["--wait", "2m", "--json"]));
        holder.query("ROLLBACK");
        assert_eq!(exit_of(&first.wait_with_output().unwrap()).0, Some(0), "{engine}");
        assert!(
            support::stdout(&patient.wait_with_output().unwrap()).contains(r#""inserted":0,"updated":0,"deleted":0"#),
            "{engine}"
        );
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
    }
}

#[test]
fn a_script_keeps_a_run_out() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 30);
        let script = db.file("job.sql", rowsync::sql(&spec(STAGED), &db.options(), &SqlOptions::default()).unwrap());
        let holder = hold_row(&db);
        let client = start(db.native_client(true).stdin(std::fs::File::open(script).unwrap()));
        wait_until_stuck(&db);
        assert_eq!(rowsync::run(&spec(MIRROR), &db.options()).unwrap_err().kind, ErrorKind::Busy, "{engine}");
        holder.query("ROLLBACK");
        assert_eq!(exit_of(&client.wait_with_output().unwrap()).0, Some(0), "{engine}");
    }
}

#[test]
fn sqlite_reports_another_writer_as_busy() {
    for engine in chosen(&["sqlite"]) {
        let db = drifted(engine, 30);
        let holder = hold_row(&db);
        let impatient = spec("syncs: [{source: s, target: t, mode: mirror, lock_timeout: 50ms}]");
        assert_eq!(rowsync::run(&impatient, &db.options()).unwrap_err().kind, ErrorKind::Busy);
        holder.query("ROLLBACK");
        run_to_the_end(&db, MIRROR);
    }
}

#[test]
fn a_signal_stops_the_statement_rolls_back_and_cleans_up() {
    for (engine, signal) in itertools::iproduct!(chosen(&SERVERS), ["-INT", "-TERM"]) {
        let db = drifted(engine, 30);
        let before = db.contents();
        let holder = hold_row(&db);
        let run = start(&mut db.rowsync("run", STAGED));
        wait_until_stuck(&db);
        assert!(Command::new("kill").args([signal, &run.id().to_string()]).status().unwrap().success());
        let (code, message) = exit_of(&run.wait_with_output().unwrap());
        assert!(code == Some(1) && message.contains("interrupted"), "{engine}: {code:?} {message}");
        assert_eq!((busy_with(&db, WRITES), db.work_tables()), (vec![], vec![]), "{engine}");
        holder.query("ROLLBACK");
        assert_eq!(db.contents(), before, "{engine}");
    }
}

#[test]
fn a_crash_frees_the_lock_and_the_next_run_clears_its_work_table() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 25_000);
        let before = db.contents();
        db.let_rest();
        let holder = hold_row(&db);
        let mut run = start(&mut db.rowsync("run", MIRROR));
        wait_until_stuck(&db);
        run.kill().unwrap();
        run.wait().unwrap();
        holder.query("ROLLBACK");
        assert_eq!(db.contents(), before, "{engine}");
        assert_eq!(db.work_tables().len(), 1, "{engine}");
        run_to_the_end(&db, MIRROR);
        assert_eq!(db.work_tables(), [""; 0], "{engine}");
    }
}

#[test]
fn timeouts_end_the_wait_for_a_row() {
    for (key, engine) in itertools::iproduct!(["lock_timeout", "statement_timeout"], chosen(&SERVERS)) {
        let db = drifted(engine, 30);
        let before = db.contents();
        let holder = hold_row(&db);
        let error =
            rowsync::run(&spec(&format!("syncs: [{{source: s, target: t, mode: mirror, {key}: 2s}}]")), &db.options())
                .unwrap_err();
        assert!(
            error.kind == ErrorKind::Failed && error.message.to_lowercase().contains("time"),
            "{engine} {key}: {error}"
        );
        holder.query("ROLLBACK");
        assert_eq!(db.contents(), before, "{engine}");
    }
}

#[test]
fn a_deadlock_is_retried() {
    for engine in chosen(&["mysql", "mariadb", "postgres"]) {
        let db = drifted(engine, 30);
        let holder = hold_row(&db);
        // The server sacrifices the smaller transaction, or the one that has waited longer.
        db.execute("create table ballast (n int)");
        holder.query(&format!("INSERT INTO ballast SELECT n FROM {}", db.numbers(1000)));
        if engine == "postgres" {
            holder.query("SET deadlock_timeout = '1min'");
            db.query("ALTER DATABASE {db} SET deadlock_timeout = '5s'");
        }
        let run = start(&mut db.rowsync("run", STAGED));
        wait_until_stuck(&db);
        holder.query("UPDATE t SET v = 0 WHERE id = 31");
        holder.query("COMMIT");
        assert_eq!(exit_of(&run.wait_with_output().unwrap()).0, Some(0), "{engine}");
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
    }
}

#[test]
fn a_connection_lost_during_the_commit_is_exit_6() {
    for engine in chosen(&["postgres"]) {
        let db = drifted(engine, 30);
        db.query("CREATE FUNCTION vanish() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END'");
        db.query("CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION vanish()");
        let (code, message) = exit_of(&db.rowsync("run", MIRROR).output().unwrap());
        assert!(code == Some(6) && message.contains("not known whether"), "{code:?} {message}");
    }
}

#[test]
fn a_connection_killed_at_any_step_loses_no_row() {
    let batched =
        "syncs: [{source: s, target: t, mode: mirror, watermark: {column: id, lookback: 0}, commit_every: 4}]";
    let mut faults = 0;
    // On MySQL 5.7.20 a killed connection can linger for good, with its locks.
    let engines = chosen(&SERVERS).into_iter().filter(|engine| !support::is_mysql_5(engine));
    for (engine, text) in itertools::iproduct!(engines, [MIRROR, batched]) {
        for at in 0.. {
            let db = drifted(engine, 30);
            let before = db.contents();
            let (own, url, name) = (
                db.value(if engine == "postgres" { "SELECT pg_backend_pid()" } else { "SELECT CONNECTION_ID()" }),
                db.url.clone(),
                db.name.clone(),
            );
            let kill_the_run = move || {
                let killer = Client::connect(&url);
                match engine {
                    "postgres" => drop(killer.query(&format!("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}' AND application_name LIKE 'rowsync%'"))),
                    _ => {
                        let others = killer.query(&format!("SELECT id FROM information_schema.processlist WHERE db = '{name}' AND id NOT IN ({own}, CONNECTION_ID())"));
                        others.iter().flatten().flatten().for_each(|id| drop(killer.try_query(&format!("KILL {id}"))));
                    }
                }
            };
            let (was_hit, outcome) = run_with_fault(&db, text, Options::default(), at, kill_the_run);
            if !was_hit {
                break;
            }
            faults += 1;
            match outcome.map_err(|error| error.kind) {
                Err(ErrorKind::Failed) => assert_eq!(db.contents(), before, "{engine}, step {at}"),
                Err(ErrorKind::Partial) => assert!(text == batched || db.contents() == before, "{engine}, step {at}"),
                Ok(_) => assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}, step {at}"),
                Err(other) => panic!("{engine}, step {at}: {other:?}"),
            }
            run_to_the_end(&db, text);
        }
    }
    println!("{faults} connections killed");
}

#[test]
fn a_batched_client_killed_anywhere_loses_no_row() {
    let text = "syncs: [{source: s, target: t, mode: mirror, watermark: {column: id, lookback: 0}, commit_every: 9, throttle: {pause: 30ms}}]";
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 60);
        // The mark is then at the end, and only the emptied target makes the next run read everything.
        run_to_the_end(&db, "syncs: [{source: s, target: t, mode: mirror, watermark: {column: id, lookback: 0}}]");
        db.execute("delete from t");
        let mut kills = 0;
        // Each client is killed as soon as it has committed something, until one finishes.
        loop {
            let before = db.rows_of("t");
            let mut run = start(db.rowsync("run", text).args(["--wait", "2m"]));
            wait_until("the run commits or ends", || run.try_wait().unwrap().is_some() || db.rows_of("t") != before);
            run.kill().unwrap();
            if run.wait().unwrap().success() {
                break;
            }
            kills += 1;
            assert!(kills < 100, "{engine}: no progress");
        }
        assert!(kills > 0, "{engine}");
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
        println!("{engine}: {kills} clients killed");
    }
}

#[test]
fn a_source_emptied_at_any_step_does_not_empty_the_target() {
    let mut faults = 0;
    let keyless = "syncs: [{source: s, target: t, mode: reload, key: []}]";
    for (engine, (text, strategy)) in itertools::iproduct!(
        chosen(&SERVERS),
        [
            (MIRROR, Strategy::Direct),
            (MIRROR, Strategy::Staged),
            (keyless, Strategy::Direct),
            (keyless, Strategy::Staged)
        ]
    ) {
        for at in 0.. {
            let db = drifted(engine, 30);
            let url = db.url.clone();
            let empty_the_source = move || {
                // A direct write can hold locks on the source, and then it cannot be emptied.
                let patience =
                    if ["mysql", "mariadb"].contains(&engine) { "SET innodb_lock_wait_timeout = 1;" } else { "" };
                drop(Client::connect(&url).try_query(&format!("{patience} DELETE FROM s")));
            };
            let (was_hit, outcome) = run_with_fault(
                &db,
                text,
                Options { strategy: Some(strategy), ..Options::default() },
                at,
                empty_the_source,
            );
            if !was_hit {
                break;
            }
            faults += 1;
            assert!(db.rows_of("t").len() >= 24, "{engine}, {strategy:?}, {text}, step {at}: {outcome:?}");
        }
    }
    println!("{faults} sources emptied");
}

#[test]
fn writers_on_both_sides_do_not_derail_a_run() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 25_000);
        let (is_done, url) = (AtomicBool::new(false), db.url.clone());
        let outcomes = std::thread::scope(|scope| {
            scope.spawn(|| {
                let writer = Client::connect(&url);
                let mut random = fastrand::Rng::with_seed(7);
                while !is_done.load(Ordering::Relaxed) {
                    let (table, id) = (["s", "t"][random.usize(..2)], random.u32(1..25_000));
                    let write = [
                        format!("UPDATE {table} SET v = v + 1 WHERE id = {id}"),
                        format!("DELETE FROM {table} WHERE id = {id}"),
                    ];
                    let _ = writer.try_query(&write[random.usize(..2)]);
                    std::thread::sleep(Duration::from_millis(10));
                }
            });
            let outcomes = [Strategy::Staged, Strategy::Direct].map(|strategy| {
                rowsync::run(&spec(MIRROR), &Options { strategy: Some(strategy), ..db.options() }).map(drop)
            });
            is_done.store(true, Ordering::Relaxed);
            outcomes
        });
        assert!(outcomes.iter().all(Result::is_ok), "{engine}: {outcomes:?}");
        // Only the rows that the writer touched can still differ.
        let left = rowsync::plan(&spec(MIRROR), &db.options(), &Default::default()).unwrap().syncs.remove(0);
        assert!(left.inserted + left.updated + left.deleted < 5000, "{engine}: {left:?}");
        run_to_the_end(&db, MIRROR);
    }
}

#[test]
fn a_stopped_replica_holds_the_next_batch() {
    for engine in chosen(&["mysql"]) {
        let db = drifted(engine, 30);
        let replica = Client::connect(&format!("{}?ssl-mode=disabled", support::server_url("replica")));
        let is_old = db.version().starts_with("5.7");
        let spell = |sql: &str| {
            if is_old {
                sql.replace("REPLICA ", "SLAVE ")
                    .replace("REPLICATION SOURCE", "MASTER")
                    .replace("SOURCE_", "MASTER_")
                    .replace(", GET_MASTER_PUBLIC_KEY = 1", "")
            } else {
                sql.to_owned()
            }
        };
        let position = db
            .client
            .try_query("SHOW BINARY LOG STATUS")
            .or_else(|_| db.client.try_query("SHOW MASTER STATUS"))
            .unwrap()
            .remove(0);
        let [file, offset] = [0, 1].map(|at| position[at].clone().unwrap());
        let port = db.value("SELECT @@port");
        // It follows the binary log but applies nothing, so other tests cannot disturb it.
        replica.query(&spell("STOP REPLICA "));
        replica.query(&spell(&format!("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {port}, SOURCE_USER = 'root', SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}, GET_SOURCE_PUBLIC_KEY = 1")));
        replica.query("CHANGE REPLICATION FILTER REPLICATE_DO_DB = (nothing), REPLICATE_WILD_DO_TABLE = ('nothing.%'), REPLICATE_WILD_IGNORE_TABLE = ('mysql.%')");

        let before = db.rows_of("t");
        let throttle = format!(
            "{{max_replica_lag: 1m, max_threads_running: 500, replicas: '{}'}}",
            support::server_url("replica")
        );
        let mut run = start(&mut db.rowsync(
            "run",
            &format!("syncs: [{{source: s, target: t, mode: mirror, commit_every: 2, throttle: {throttle}}}]"),
        ));
        wait_until("the first batch commits", || db.rows_of("t") != before);
        std::thread::sleep(Duration::from_secs(1));
        assert!(run.try_wait().unwrap().is_none());
        assert_eq!(db.rows_of("t").len(), before.len() - 2);
        replica.query(&spell("START REPLICA "));
        wait_until("the run ends", || run.try_wait().unwrap().is_some());
        replica.query(&spell("STOP REPLICA "));
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
    }
}
