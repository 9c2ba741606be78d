//! Change capture beside an application, and the commands that install and remove it. tests/cases/capture.yaml
//! has what it finds.

#[path = "support/running.rs"]
mod running;
mod support;

use std::time::Duration;

use rowsync::{CaptureOptions, ErrorKind, Options, SyncReport};
use running::{drifted, run_with_fault};
use support::{Client, Database, ENGINES, SERVERS, chosen, spec};

const JOB: &str = "syncs: [{source: s, target: t, mode: mirror, capture: true}]";

fn install(db: &Database) {
    rowsync::capture_install(&spec(JOB), &db.options(), &CaptureOptions::default()).unwrap();
}

fn run(db: &Database) -> SyncReport {
    rowsync::run(&spec(JOB), &db.options()).unwrap_or_else(|error| panic!("{}: {error}", db.engine)).syncs.remove(0)
}

/// With triggers, and after the first run.
fn captured(engine: &'static str, rows: u64) -> Database {
    let db = drifted(engine, rows);
    install(&db);
    run(&db);
    db
}

fn assert_equal(db: &Database) {
    assert!(db.rows_of("s") == db.rows_of("t"), "{}", db.engine);
}

fn backlog(db: &Database) -> Option<u64> {
    rowsync::status(&spec(JOB), &db.options(), None).unwrap().syncs[0].backlog
}

#[test]
fn a_late_commit_is_neither_waited_for_nor_lost() {
    for engine in chosen(&SERVERS) {
        let db = captured(engine, 50);
        let late = Client::connect(&db.url);
        late.query("BEGIN; UPDATE s SET v = -1 WHERE id = 1");
        db.execute("update s set v = -2 where id = 2");
        assert_eq!((backlog(&db), run(&db).updated, backlog(&db)), (Some(1), 1, Some(0)), "{engine}");
        late.query("COMMIT");
        let report = run(&db);
        assert_eq!((report.updated, report.full_comparison), (1, None), "{engine}");
        assert_equal(&db);
    }
}

#[test]
fn a_write_at_any_step_is_copied_whole_by_this_run_or_the_next() {
    std::thread::scope(|scope| {
        for engine in chosen(&SERVERS) {
            scope.spawn(move || {
                // Workers make the full comparison.
                let db = captured(engine, 41_000);
                let total = |table| db.value(&format!("select sum(v) from {table}"));
                for (full_refresh, stride) in [(false, 1), (true, 3)] {
                    for at in (0..).step_by(stride) {
                        db.execute("update s set v = v + 1 where id = 1");
                        let url = db.url.clone();
                        let transfer = move || {
                            let sql = "BEGIN; UPDATE s SET v = v + 2 WHERE id = 1; UPDATE s SET v = v - 2 WHERE id = 41000; COMMIT";
                            Client::connect(&url).query(sql);
                        };
                        let options = Options { full_refresh, ..Options::default() };
                        let (was_hit, outcome) = run_with_fault(&db, JOB, options, at, transfer);
                        outcome.unwrap_or_else(|error| panic!("{engine}, step {at}: {error}"));
                        assert_eq!(total("t"), total("s"), "{engine}, step {at}");
                        assert_eq!(run(&db).full_comparison, None, "{engine}, step {at}");
                        let ends = |table| db.query(&format!("select v from {table} where id in (1, 41000) order by id"));
                        assert_eq!(ends("t"), ends("s"), "{engine}, step {at}");
                        if !was_hit {
                            break;
                        }
                    }
                }
            });
        }
    });
}

#[test]
fn a_long_backlog_is_answered_by_a_scan() {
    for engine in chosen(&["mysql", "postgres", "sqlite"]) {
        let db = captured(engine, 21_000);
        db.execute("update s set v = v + 1");
        let report = run(&db);
        assert_eq!(report.full_comparison.as_deref(), Some("a scan is cheaper than looking up 21000 keys"));
        assert_eq!((report.updated, backlog(&db)), (21_000, Some(0)), "{engine}");
    }
}

#[test]
fn installing_waits_for_an_open_transaction_without_holding_up_others() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 50);
        let early = Client::connect(&db.url);
        early.query("BEGIN; INSERT INTO s VALUES (100, 100)");
        let impatient = Options { wait: Some(Duration::ZERO), ..db.options() };
        let refusal = rowsync::capture_install(&spec(JOB), &impatient, &CaptureOptions::default()).unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::Busy, "{engine}: {refusal}");
        let options = db.options();
        std::thread::scope(|scope| {
            scope.spawn(|| rowsync::capture_install(&spec(JOB), &options, &CaptureOptions::default()).unwrap());
            std::thread::sleep(Duration::from_millis(300));
            db.execute("update s set v = -2 where id = 2");
            run(&db);
            early.query("COMMIT");
        });
        run(&db);
        assert_equal(&db);
    }
}

#[test]
fn a_dba_installs_and_removes_it_by_the_printed_statements() {
    let made = regex::Regex::new("rowsync_capture_\\w+").unwrap();
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 50);
        let (tables, printing) = (db.tables(), CaptureOptions { print: true, ..CaptureOptions::default() });
        let script = rowsync::capture_install(&spec(JOB), &db.options(), &printing).unwrap().sql.unwrap();
        assert_eq!(db.tables(), tables);
        db.run_script(&script, true).unwrap();
        // These names are a released format.
        let names: std::collections::BTreeSet<_> =
            made.find_iter(&script).map(|name| name.as_str()).filter(|name| !name.contains("_r")).collect();
        let released = ["", "_d45e9e9", "_i45e9e9", "_u45e9e9"].map(|end| format!("rowsync_capture_s_8f7488{end}"));
        assert_eq!(Vec::from_iter(names), released, "{engine}");
        run(&db);
        db.execute("delete from s where id = 1");
        install(&db);
        let report = run(&db);
        assert_eq!((report.deleted, report.full_comparison.is_some()), (1, engine == "oceanbase"), "{engine}");

        let script = rowsync::capture_remove(&spec(JOB), &db.options(), &printing).unwrap().sql.unwrap();
        db.run_script(&script, true).unwrap();
        db.execute("update s set id = 99 where id = 2");
        assert!(!db.dump().contains("rowsync_capture") && db.rows_of("rowsync_state").is_empty(), "{engine}");
    }
}

#[test]
fn removing_mends_the_writes_that_a_renamed_key_broke() {
    for engine in chosen(&["mysql", "mariadb", "postgres"]) {
        let db = captured(engine, 50);
        let warnings = rowsync::check(&spec(JOB), &db.options(), &Default::default()).unwrap().warnings;
        assert!(warnings.iter().any(|warning| warning.contains("fail if id is renamed")), "{warnings:?}");
        db.execute(if engine == "postgres" { "alter table s rename id to n" } else { "alter table s change id n int" });
        assert!(db.client.try_query("delete from s where n = 1").is_err(), "{engine}");
        let output =
            support::binary().args(["capture", "remove", "--url", &db.url]).arg(db.file("job.yaml", JOB)).output();
        assert_eq!(support::stdout(&output.unwrap()), "ok t: its capture is removed\n");
        db.execute("delete from s where n = 1");
    }
}

#[test]
fn the_application_needs_no_right_on_the_log_and_keeps_its_last_id() {
    for engine in chosen(&["mysql", "mariadb", "postgres"]) {
        let id = if engine == "postgres" { "serial" } else { "int auto_increment" };
        let db = Database::with(
            engine,
            &format!("create table s (id {id} primary key, v int);\ncreate table t (id int primary key, v int);"),
        );
        install(&db);
        let (account, last_id) = match engine {
            "postgres" => ("{db}", "lastval()"),
            _ => ("{db}@'127.0.0.1'", "last_insert_id()"),
        };
        db.execute(&format!("create user {account};\ngrant insert on s to {account};\ninsert into s (v) values (1), (2);\ndelete from s where v = 2"));
        if engine == "postgres" {
            db.execute("grant usage on s_id_seq to {db}");
        }
        let application =
            Client::connect(&db.url.replace("root@", "postgres@").replace("postgres@", &format!("{}@", db.name)));
        application.query("insert into s (v) values (3)");
        assert_eq!(application.value(&format!("select {last_id}")), db.value("select id from s where v = 3"));
        assert_eq!(backlog(&db), Some(4), "{engine}");
    }
}

#[test]
fn two_bulk_writers_do_not_meet_in_the_log() {
    for engine in chosen(&["mysql", "mariadb"]) {
        let db = captured(engine, 50);
        let first = Client::connect(&db.url);
        first.query("BEGIN; UPDATE s SET v = -1 WHERE id = 9");
        std::thread::scope(|scope| {
            // It notes eight keys and then waits for the ninth row, in the middle of its statement.
            let url = db.url.clone();
            scope.spawn(move || Client::connect(&url).query("UPDATE s SET v = v + 1 WHERE id < 10"));
            running::wait_until("the second writer waits", || !running::busy_with(&db, "^(UPDATE|INSERT)").is_empty());
            first.query("UPDATE s SET v = -1 WHERE id > 40; COMMIT");
        });
        assert_eq!(run(&db).updated, 19, "{engine}");
    }
}

#[test]
fn a_filter_that_changes_by_itself_is_refused() {
    let filters = [
        ("mysql", ["v < year(now())", "current_date > v", "curdate() > v", "utc_date > v", "v = @least"]),
        (
            "postgres",
            [
                "current_date is null",
                "age(make_date(v, 1, 1)) is null",
                "'today'::date is null",
                "transaction_timestamp() is null",
                "current_setting('jit') = 'on'",
            ],
        ),
        ("sqlite", ["v < date()", "v < julianday( )", "v < strftime('%Y')", "v < date('now')", "v < random()"]),
    ];
    for (engine, filters) in filters.into_iter().filter(|(engine, _)| !chosen(&[engine]).is_empty()) {
        let db = drifted(engine, 5);
        let check = |filter: &str| {
            let text =
                format!("syncs: [{{source: {{table: s, where: {filter:?}}}, target: t, mode: upsert, capture: true}}]");
            rowsync::check(&spec(&text), &db.options(), &Default::default()).map(drop).map_err(|error| error.message)
        };
        for filter in filters {
            assert!(check(filter).is_err_and(|message| message.contains("fires no trigger")), "{engine}: {filter}");
        }
        assert_eq!(check("cast(v as char(9)) <> 'a@b' and abs(v) > 0"), Ok(()), "{engine}");
    }
}

#[test]
fn an_account_that_could_not_write_the_log_makes_no_trigger() {
    for engine in chosen(&["mariadb"]) {
        let db = drifted(engine, 5);
        db.execute("create user {db}@'127.0.0.1';\ngrant create, drop, trigger, select on {db}.* to {db}@'127.0.0.1'");
        let options = Options { url: Some(db.url.replace("root@", &format!("{}@", db.name))), ..Options::default() };
        let refusal = rowsync::capture_install(&spec(JOB), &options, &CaptureOptions::default()).unwrap_err();
        assert!(refusal.message.contains("INSERT command denied"), "{refusal}");
        db.execute("update s set v = 0");
    }
}
