//! Tables that are large enough for several connections and several key ranges.

mod support;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use rowsync::{ErrorKind, Options, Strategy};
use support::{Database, SERVERS, chosen, spec};

const ROWS: u64 = 45_000;
const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";

/// Against `s`, `t` lacks 450 rows, differs in 900 and has 225 more. `setup` can use `{numbers}`.
fn drifted(engine: &'static str, setup: &str) -> Database {
    let db = Database::new(engine);
    let tables = "create table s (id int primary key, v int not null);
        create table t (id int primary key, v int not null);
        insert into s select n, n from {numbers} where n % 200 <> 2;
        insert into t select n, case when n % 50 = 0 then 0 else n end from {numbers} where n % 100 <> 1;";
    db.execute(&format!("{tables}\n{setup}").replace("{numbers}", &db.numbers(ROWS)));
    db
}

fn side_by_side(db: &Database) -> Options {
    Options { jobs: Some(3), ..db.options() }
}

/// Inserted, updated, deleted and rejected, on which the plan and the run must agree.
fn planned_and_run(db: &Database, text: &str) -> [u64; 4] {
    let counts = |report: rowsync::Result<rowsync::Report>| {
        let sync = report.unwrap_or_else(|error| panic!("{} {text}: {error}", db.engine)).syncs.remove(0);
        [sync.inserted, sync.updated, sync.deleted, sync.rejected]
    };
    let planned = counts(rowsync::plan(&spec(text), &side_by_side(db), &Default::default()));
    assert_eq!(counts(rowsync::run(&spec(text), &side_by_side(db))), planned, "{} {text}", db.engine);
    planned
}

#[test]
fn tables_are_compared_in_ranges_whatever_their_key() {
    let keys = [
        ("k bigint not null", "n * 1.0 * n", "k"),
        ("k varchar(40) not null", "concat(case when n % 2 = 0 then 'É''' else 'e;' end, n * 7919 % 50021)", "k"),
        ("k int not null, l int not null", "n % 3, n", "k, l"),
        ("k int not null, l varchar(9) not null", "7, concat('#', n)", "k, l"),
        ("k decimal(12,2) not null", "n / 4.0 - 3000", "k"),
    ];
    for (engine, (columns, values, key)) in itertools::iproduct!(chosen(&SERVERS), keys) {
        let db = Database::new(engine);
        let numbers = db.numbers(50_000);
        db.execute(&format!(
            "create table s ({columns}, v int, primary key ({key}));
             create table t ({columns}, v int, primary key ({key}));
             insert into s select {values}, n from {numbers} where n % 100 <> 1;
             insert into t select {values}, case when n % 50 = 0 then null else n end from {numbers} where n % 200 <> 2"
        ));
        let options = side_by_side(&db);
        for report in
            [rowsync::plan(&spec(MIRROR), &options, &Default::default()), rowsync::run(&spec(MIRROR), &options)]
        {
            let sync = report.unwrap_or_else(|error| panic!("{engine} {columns}: {error}")).syncs.remove(0);
            assert_eq!(
                (sync.inserted, sync.updated, sync.deleted, sync.strategy),
                (250, 1000, 500, Strategy::Staged),
                "{engine} {columns}"
            );
        }
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine} {columns}");
    }
}

#[test]
fn every_kind_of_source_gives_the_same_rows() {
    let shards: String = (0..3)
        .map(|at| {
            format!(
                "create table s_{at} (id int primary key, v int not null);
                 insert into s_{at} select * from s where id % 3 = {at};\n"
            )
        })
        .collect();
    let sources = [
        (shards.as_str(), "source: {tables: 's_{0..2}'}", 0),
        ("create table heap (id int, v int);\ninsert into heap select * from s", "source: heap", 0),
        ("", "source: {query: select * from s}", 0),
        (
            "create table feed (id int not null, age int not null, v int, primary key (id, age));
             insert into feed select id, 0, v from s union all select id, 1, -1 from s where id % 3 = 0",
            "source: feed, exclude: age, dedupe: age",
            0,
        ),
        (
            "create table typed (id int primary key, v varchar(9));
             insert into typed select id, concat(v, '') from s;
             insert into typed select n + 45000, 'n/a' from {numbers} where n <= 300",
            "source: typed, reject: {into: rejects, max: 300}",
            300,
        ),
        ("create index s_v on s (v);\ncreate index t_v on t (v)", "source: s, split_key: v", 0),
    ];
    for (engine, (setup, keys, rejected)) in itertools::iproduct!(chosen(&SERVERS), sources) {
        if keys.contains("dedupe") && support::is_mysql_5(engine) {
            continue;
        }
        let db = drifted(engine, setup);
        let text = format!("syncs: [{{target: t, mode: mirror, {keys}}}]");
        assert_eq!(planned_and_run(&db, &text), [450, 900, 225, rejected], "{engine} {keys}");
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine} {keys}");
        assert!(rejected == 0 || db.rows_of("rejects").len() == 300, "{engine}");
    }
}

#[test]
fn one_fault_in_the_last_range_refuses_the_run() {
    let faults = [
        (
            "create table s_0 (id int primary key, v int not null);
             create table s_1 (id int primary key, v int not null);
             insert into s_0 select * from s;
             insert into s_1 values (44999, 1)",
            "{tables: 's_{0..1}'}",
            "duplicate key in the source: id = 44999",
        ),
        (
            "create table feed (id int not null, v int);
             create index feed_id on feed (id);
             insert into feed select * from s union all select 44999, 1",
            "feed",
            "duplicate key in the source: id = 44999",
        ),
        (
            "create table typed (id int primary key, v varchar(9));
             insert into typed select id, case when id = 44999 then 'n/a' else concat(v, '') end from s",
            "typed",
            "id = 44999",
        ),
    ];
    for (engine, (setup, source, says)) in itertools::iproduct!(chosen(&SERVERS), faults) {
        let db = drifted(engine, setup);
        let before = db.rows_of("t");
        let text = format!("syncs: [{{source: {source}, target: t, mode: mirror}}]");
        let error = rowsync::run(&spec(&text), &side_by_side(&db)).unwrap_err();
        assert!(error.kind == ErrorKind::Refused && error.message.contains(says), "{engine} {source}: {error}");
        assert!(db.rows_of("t") == before && db.work_tables().is_empty(), "{engine} {source}");
    }
}

#[test]
fn what_pre_sql_sets_in_the_session_holds_for_every_range() {
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, "");
        let (set, floor) = match engine {
            "postgres" => ("SET app.floor = 0", "current_setting('app.floor', true)::int"),
            _ => ("SET @floor = 0", "@floor"),
        };
        let source = format!("{{table: s, where: \"id > {floor}\"}}");
        let text =
            format!("pre_sql: {set}\nsyncs: [{{source: {source}, target: {{table: t, where: 'true'}}, mode: mirror}}]");
        rowsync::run(&spec(&text), &side_by_side(&db)).unwrap_or_else(|error| panic!("{engine}: {error}"));
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine}");
    }
}

#[test]
fn undo_restores_them() {
    let text = "syncs: [{source: s, target: t, mode: mirror, backup: true}]";
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, "");
        let before = db.rows_of("t");
        assert_eq!(planned_and_run(&db, text), [450, 900, 225, 0], "{engine}");
        rowsync::undo(&spec(text), &side_by_side(&db)).unwrap_or_else(|error| panic!("{engine}: {error}"));
        assert!(db.rows_of("t") == before, "{engine}");
    }
}

#[test]
fn a_batched_first_load_needs_no_work_table_and_resumes() {
    let text = "syncs: [{source: s, target: t, mode: mirror, commit_every: 4000}]";
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, "delete from t");
        db.let_rest();
        let whole = rowsync::run(&spec(text), &side_by_side(&db)).unwrap().syncs.remove(0);
        assert_eq!((whole.inserted, whole.strategy), (ROWS - 225, Strategy::Direct), "{engine}");
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine}");

        db.execute("delete from t");
        let stop = Arc::new(AtomicBool::new(false));
        let stopper = stop.clone();
        let progress = move |step: &str| _ = stopper.fetch_or(step.ends_with(": 24000 rows"), Ordering::Relaxed);
        let options = Options { stop, progress: Some(Arc::new(progress)), ..side_by_side(&db) };
        assert_eq!(rowsync::run(&spec(text), &options).unwrap_err().kind, ErrorKind::Partial, "{engine}");
        let loaded = db.rows_of("t").len() as u64;
        assert!(loaded > 0 && loaded.is_multiple_of(4000), "{engine}: {loaded}");
        assert_eq!(planned_and_run(&db, text), [ROWS - 225 - loaded, 0, 0, 0], "{engine}");
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine}");
    }
}

#[test]
fn a_target_without_an_index_is_mirrored_by_either_strategy() {
    for (engine, strategy) in itertools::iproduct!(chosen(&SERVERS), ["staged", "direct"]) {
        let db = drifted(engine, "create table heap (id int, v int);\ninsert into heap select * from t");
        let text = format!("syncs: [{{source: s, target: heap, mode: mirror, key: id, strategy: {strategy}}}]");
        assert_eq!(planned_and_run(&db, &text), [450, 900, 225, 0], "{engine} {strategy}");
        assert!(db.rows_of("heap") == db.rows_of("s"), "{engine} {strategy}");
    }
}

#[test]
fn a_null_key_leaves_though_the_source_has_none() {
    for (engine, key) in itertools::iproduct!(support::chosen(&support::ENGINES), ["id", "id, part"]) {
        let db = support::Database::new(engine);
        db.execute(&format!(
            "create table s (id int not null, part int not null, primary key ({key}));
             create table t (id int, part int, unique ({key}));
             insert into s select n, 1 from {};
             insert into t select * from s;
             insert into t values (null, 1), (null, null){}",
            db.numbers(25_000),
            if key == "id" { "" } else { ", (1, null), (20000, null), (24999, null)" }
        ));
        let spec = support::spec(&format!("syncs: [{{source: s, target: t, mode: mirror, key: [{key}]}}]"));
        rowsync::run(&spec, &db.options()).unwrap();
        assert_eq!(db.value("select count(*) from t"), "25000", "{engine}, by {key}");
    }
}
