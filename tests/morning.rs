//! Trying a night's work dry, and seeing next morning what it did: the log and `status`.

mod support;

use std::time::Duration;

use itertools::Itertools;
use rowsync::{RunOptions, SqlOptions};
use serde_json::Value;
use support::{Database, ENGINES, chosen, spec, stderr, stdout};

const LOGGED: &str = "vars: {least: 0, token: hunter2}
syncs:
  - {source: {table: s, where: 'id > :least and v <> :token'}, target: {table: t, where: 'true'}, mode: mirror, log: sync_log,
     backup: true, watermark: {column: id, lookback: 0}, reject: {into: rejects, max: 1}}";

fn tables(engine: &'static str) -> Database {
    Database::with(
        engine,
        "create table s (id int primary key, v varchar(9));
         create table t (id int primary key, v varchar(3));
         create table u (id int primary key, v varchar(9));
         insert into s values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'too long');
         insert into t values (2, 'old'), (9, 'old');",
    )
}

fn json(db: &Database, command: &str, arguments: &[&str]) -> (Option<i32>, Value) {
    let output = db.rowsync(command, LOGGED).arg("--json").args(arguments).output().unwrap();
    (output.status.code(), serde_json::from_str(&stdout(&output)).unwrap_or_else(|_| panic!("{}", stderr(&output))))
}

fn last_row(db: &Database) -> String {
    let columns = "outcome, inserted, updated, deleted, rejected, rows_read, watermark, variables";
    let rows = db.query(&format!("select {columns} from sync_log order by rowsync_n desc limit 1"));
    rows[0].iter().map(|value| value.as_deref().unwrap_or("-")).join(" ")
}

#[test]
fn a_run_and_a_script_log_the_same_facts_and_status_shows_them() {
    for (engine, by_script) in itertools::iproduct!(chosen(&ENGINES), [false, true]) {
        let db = tables(engine);
        assert_eq!(json(&db, "status", &[]).0, Some(0), "{engine}");
        assert_eq!(json(&db, "status", &["--max-age", "26h"]).0, Some(4), "{engine}");
        let report = match by_script {
            true => db
                .run_script(&rowsync::sql(&spec(LOGGED), &db.options(), &SqlOptions::default()).unwrap(), true)
                .map(|()| None),
            false => Ok(Some(json(&db, "run", &[]).1)),
        };
        assert_eq!(last_row(&db), "ok 2 1 1 1 4 4 least=0, token=***", "{engine} {report:?}");
        let ids = ["run_id from sync_log", "run_id from rejects", "id from rowsync_run"]
            .map(|id| db.value(&format!("select {id}")));
        assert!(ids.iter().all_equal(), "{engine}: {ids:?}");

        let (code, status) = json(&db, "status", &["--max-age", "26h"]);
        let (sync, run) = (&status["syncs"][0], &status["syncs"][0]["last_run"]);
        assert_eq!(
            (code, &sync["watermark"], run["run_id"].to_string()),
            (Some(0), &"4".into(), ids[0].clone()),
            "{status}"
        );
        assert_eq!((&sync["undo"]["restores"], &sync["undo"]["removes"]), (&2.into(), &2.into()), "{status}");
        if let Some(report) = report.unwrap() {
            assert_eq!([&report["run_id"], &report["spec_hash"]], [&run["run_id"], &run["spec_hash"]]);
            for fact in ["inserted", "rows_read", "seconds"] {
                assert_eq!(report["syncs"][0][fact], run[fact], "{engine}: {fact}");
            }
            assert_eq!((&report["syncs"][0]["watermark"], &report["variables"]["token"]), (&"4".into(), &"***".into()));
        }
        assert!(stdout(&db.rowsync("status", LOGGED).output().unwrap()).contains("restore 2 rows and remove 2"));
        let with = |value| json(&db, "status", &["--max-age", "26h", "--var", value]).0;
        assert_eq!([with("least=0"), with("least=1")], [Some(0), Some(4)], "{engine}");
        db.execute("update sync_log set started_at = '2020-01-01 00:00:00'");
        let status = rowsync::status(&spec(LOGGED), &db.options(), Some(Duration::from_hours(26))).unwrap();
        assert!(status.syncs[0].problem.as_ref().unwrap().contains("more than 1day 2h old"), "{status:?}");
    }
}

#[test]
fn a_night_that_fails_leaves_a_row_too() {
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        let script = rowsync::sql(&spec(LOGGED), &db.options(), &SqlOptions::default()).unwrap();
        let assert_noticed = |outcome: &str, says: &str| {
            let (code, status) = json(&db, "status", &[]);
            assert!(last_row(&db).starts_with(outcome), "{engine}: {}", last_row(&db));
            assert!(code == Some(4) && status["syncs"][0]["problem"].to_string().contains(says), "{engine}: {status}");
        };
        db.execute("alter table s add column extra int");
        assert_eq!(json(&db, "run", &[]).0, Some(2));
        assert_noticed("invalid 0 0 0", "extra");
        for stops in [true, false] {
            let _ = db.run_script(&script, stops);
            assert_noticed("started", "did not commit");
        }
        db.execute("alter table s drop column extra");
        db.run_script(&script, true).unwrap();
        assert_eq!(json(&db, "status", &[]).0, Some(0), "{engine}");
        db.execute("delete from s");
        assert_eq!(json(&db, "run", &[]).0, Some(3));
        assert_noticed("refused 0 0 0", "the source is empty");
        assert_eq!(db.value("select count(*) from sync_log"), "5", "{engine}");
    }
}

#[test]
fn a_dry_run_counts_a_chain_exactly_and_leaves_nothing() {
    let chain = "pre_sql: [PRE]\npost_sql: delete from s\ndefaults: {mode: mirror, log: sync_log, commit_every: 1, backup: true}
syncs: [{source: s, target: u}, {source: u, target: made, create: true}, {source: {table: made, where: 'id <> 4'}, target: t, mode: upsert}]";
    let dry = RunOptions { dry_run: true, ..RunOptions::default() };
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        let before = db.contents();
        let try_with = |pre_sql| {
            let report = rowsync::run_with(&spec(&chain.replace("PRE", pre_sql)), &db.options(), &dry).unwrap();
            let counts = report.syncs.iter().map(|sync| (sync.inserted, sync.updated, sync.exact)).collect_vec();
            (counts, report.warnings.join("\n"))
        };
        let (counts, warnings) = try_with("insert into s (id) values (5)");
        assert_eq!(counts, [(5, 0, true), (5, 0, true), (3, 1, true)], "{engine}");
        assert_eq!(warnings, "the dry run left out post_sql (DELETE), which would commit");
        let (counts, warnings) = try_with("create table other (n int)");
        assert!(counts[0] == (4, 0, false) && warnings.contains("pre_sql (CREATE)"), "{engine}: {warnings}");
        assert_eq!(db.contents(), before, "{engine}");
        assert_eq!(
            db.tables().into_iter().filter(|table| table != "rowsync_lock").collect_vec(),
            ["s", "t", "u"],
            "{engine}"
        );
    }
}

#[test]
fn the_result_table_has_totals_and_folds_unchanged_syncs() {
    let db = tables("sqlite");
    db.execute("create table v (id int primary key, v text);\ncreate table w (id int primary key, v text);\ncreate table x (id int primary key, v text)");
    let text = "defaults: {mode: upsert}\nsyncs: [{source: w, target: x}, {source: w, target: t}, {source: s, target: u}, {source: s, target: v}]";
    let shown = stdout(&db.rowsync("run", text).output().unwrap());
    let cells = |line: &str| line.split(['│', '┆']).map(str::trim).skip(1).take(2).join(" ");
    assert_eq!(
        shown.lines().skip(3).take(4).map(cells).collect_vec(),
        ["u 4", "v 4", "2 unchanged 0", "total 8"],
        "{shown}"
    );
}
