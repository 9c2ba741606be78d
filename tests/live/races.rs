//! The application writes at a chosen moment of a run.

use std::time::Duration;

use rowsync::{Format, Options, SqlOptions};

use crate::{
    running::*,
    support::{Client, Database, SERVERS, chosen, spec},
};

/// Long enough for a source to count as quiet on MySQL.
const REST: Duration = Duration::from_millis(2100);

#[test]
fn a_transfer_at_any_step_is_copied_whole_or_not_at_all() {
    let text = "{defaults: {mode: mirror}, syncs: [{source: s, target: t}, {source: small, target: copy}]}";
    std::thread::scope(|scope| {
        for engine in chosen(&SERVERS) {
            scope.spawn(move || {
                let db = drifted(engine, 41_000);
                db.execute("create table small (id int primary key, v int);
                    create table copy (id int primary key, v int);
                    insert into small values (1, 0)");
                let total = |tables: [&str; 2]| tables.map(|table| db.value(&format!("select sum(v) from {table}")).parse::<i64>().unwrap()).iter().sum::<i64>();
                for at in (0..).step_by(2) {
                    db.execute("update t set v = 0 where id = 7");
                    std::thread::sleep(if ["mysql", "mariadb"].contains(&engine) { REST } else { Duration::ZERO });
                    let url = db.url.clone();
                    let transfer = move || {
                        // A direct write may hold a lock on the small source.
                        let _ = Client::connect(&url).try_query(&format!(
                            "{} BEGIN; UPDATE small SET v = v + 1; UPDATE s SET v = v + 2 WHERE id = 1; UPDATE s SET v = v - 3 WHERE id = 41000; COMMIT",
                            if ["mysql", "mariadb"].contains(&engine) { "SET innodb_lock_wait_timeout = 1;" } else { "" }
                        ));
                    };
                    let (was_hit, outcome) = run_with_fault(&db, text, Options::default(), at, transfer);
                    outcome.unwrap_or_else(|error| panic!("{engine}, step {at}: {error}"));
                    assert_eq!(total(["t", "copy"]), total(["s", "small"]), "{engine}, step {at}");
                    if !was_hit {
                        break;
                    }
                }
            });
        }
    });
}

/// The application has sent `holding` when `verb` starts, and commits once that waits for it.
fn race(db: &Database, verb: &str, text: &str, holding: &str) -> Option<i32> {
    let application = Client::connect(&db.url);
    application.query(&format!("BEGIN; {holding}"));
    let mut run = start(&mut db.rowsync(verb, text));
    wait_until("it waits or ends", || !busy_with(db, "").is_empty() || run.try_wait().unwrap().is_some());
    application.query("COMMIT");
    let (code, message) = exit_of(&run.wait_with_output().unwrap());
    println!("{}: {message}", db.engine);
    code
}

#[test]
fn a_row_that_moves_takes_along_a_write_in_flight() {
    for engine in chosen(&SERVERS) {
        let db = Database::with(
            engine,
            "create table s (id int primary key, r int);
            create table t0 (id int primary key, r int, paid int);
            create table t1 (id int primary key, r int, paid int);
            insert into s values (1, 1);
            insert into t0 values (1, 0, 0)",
        );
        let text = "syncs: [{source: s, target: {tables: 't{0..1}', shard_by: r}, mode: mirror}]";
        assert_eq!(race(&db, "run", text, "UPDATE t0 SET paid = 100"), Some(0), "{engine}");
        assert_eq!(db.value("select paid from t1"), "100", "{engine}");
    }
}

#[test]
fn a_backup_has_the_children_that_arrive_during_the_run() {
    let text = "syncs: [{source: s, target: t, mode: mirror, backup: true}]";
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 30);
        db.execute("create table child (id int primary key, p int, foreign key (p) references t (id) on delete cascade);
            create table grandchild (id int primary key, p int, foreign key (p) references child (id) on delete cascade);
            insert into child values (1, 31)");
        // Some engines make a table only once all open transactions have ended.
        rowsync::run(&spec(text), &db.options()).and_then(|_| rowsync::undo(&spec(text), &db.options())).unwrap();
        for (holding, table) in
            [("INSERT INTO child VALUES (2, 32)", "child"), ("INSERT INTO grandchild VALUES (2, 1)", "grandchild")]
        {
            assert_eq!(race(&db, "run", text, holding), Some(0), "{engine}");
            rowsync::undo(&spec(text), &db.options()).unwrap();
            assert_eq!(db.value(&format!("select count(*) from {table} where id = 2")), "1", "{engine}, {table}");
        }
    }
}

#[test]
fn undo_spares_a_write_in_flight() {
    let text = "syncs: [{source: s, target: t, mode: mirror, backup: true}]";
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 30);
        rowsync::run(&spec(text), &db.options()).unwrap();
        assert_eq!(race(&db, "undo", text, "UPDATE t SET v = 77 WHERE id = 3"), Some(3), "{engine}");
        assert_eq!(db.value("select v from t where id = 3"), "77", "{engine}");
    }
}

#[test]
fn a_batched_run_that_stops_at_any_step_can_be_undone() {
    let text = "syncs: [{source: s, target: t, mode: mirror, backup: true, commit_every: 5}]";
    for engine in chosen(&crate::support::ENGINES) {
        let db = drifted(engine, 30);
        let before = db.contents();
        for at in 0.. {
            let options = Options::default();
            let stop = options.stop.clone();
            let (was_hit, outcome) =
                run_with_fault(&db, text, options, at, move || stop.store(true, std::sync::atomic::Ordering::Relaxed));
            if db.contents() != before {
                rowsync::undo(&spec(text), &db.options())
                    .unwrap_or_else(|error| panic!("{engine}, step {at}: {error}"));
            }
            assert_eq!(db.contents(), before, "{engine}, step {at}: {outcome:?}");
            if !was_hit {
                break;
            }
        }
    }
}

#[test]
fn a_cancelled_call_leaves_nothing_to_commit() {
    for (engine, strategy) in itertools::iproduct!(chosen(&["mysql", "oceanbase", "mariadb"]), ["direct", "staged"]) {
        if crate::support::is_mysql_5(engine) && strategy == "staged" {
            continue;
        }
        let db = drifted(engine, 30);
        let text = format!("syncs: [{{source: s, target: t, mode: mirror, strategy: {strategy}}}]");
        let printing = SqlOptions { format: Format::Procedure, ..SqlOptions::default() };
        // The inserts come after the deletes.
        db.execute("create trigger slow before insert on t for each row set @slept = sleep(1)");
        db.run_script(&rowsync::sql(&spec(&text), &db.options(), &printing).unwrap(), true).unwrap();
        let (before, url) = (db.contents(), db.url.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        let host = std::thread::spawn(move || {
            let host = Client::connect(&url);
            sender.send(host.value("SELECT CONNECTION_ID()")).unwrap();
            let outcome = host.try_query("CALL rowsync_job()");
            host.query("COMMIT");
            outcome
        });
        let id = receiver.recv().unwrap();
        std::thread::sleep(Duration::from_secs(3));
        db.query(&format!("KILL QUERY {id}"));
        assert!(host.join().unwrap().is_err(), "{engine}");
        assert_eq!(db.contents(), before, "{engine}, {strategy}");
    }
}

#[test]
fn a_row_that_the_application_adds_meanwhile_is_made_right() {
    for engine in chosen(&["mysql", "mariadb", "oceanbase"]) {
        let db = drifted(engine, 30);
        let text = "syncs: [{source: s, target: t, mode: mirror, strategy: staged}]";
        let code = race(&db, "run", text, "INSERT INTO t VALUES (5, 77)");
        assert!(
            code == Some(0) && db.rows_of("t") == db.rows_of("s") || code == Some(1) && engine == "oceanbase",
            "{engine}"
        );
    }
}

#[test]
fn a_run_that_waits_holds_up_no_writer_and_reads_its_views_at_one_instant() {
    for (engine, sources) in itertools::iproduct!(chosen(&SERVERS), [["s", "s"], ["inner_view", "outer_view"]]) {
        let db = drifted(engine, 30);
        db.execute(
            "create table u (id int primary key, v int not null);
            create view inner_view as select * from s;
            create view outer_view as select * from inner_view",
        );
        std::thread::sleep(if ["mysql", "mariadb"].contains(&engine) { REST } else { Duration::ZERO });
        let [first, second] = sources;
        let text = format!(
            "{{defaults: {{mode: mirror}}, syncs: [{{source: {first}, target: t}}, {{source: {second}, target: u}}]}}"
        );
        let holder = hold_row(&db);
        let run = start(&mut db.rowsync("run", &text));
        wait_until("the run waits", || !busy_with(&db, "").is_empty());
        db.execute("update s set v = v + 1");
        holder.query("ROLLBACK");
        assert_eq!(exit_of(&run.wait_with_output().unwrap()).0, Some(0), "{engine}");
        assert_eq!(db.rows_of("t"), db.rows_of("u"), "{engine}, {sources:?}");
    }
}
