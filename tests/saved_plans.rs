//! `plan --out` and `run --plan`: a run makes the approved changes, or none.

mod support;

use std::process::Output;

use serde_json::Value;
use support::{Database, ENGINES, chosen, stderr};

const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";

fn tables(engine: &'static str) -> Database {
    Database::with(
        engine,
        "create table s (id int primary key, v varchar(20));
         create table t (id int primary key, v varchar(20), own int);
         create table u (id int primary key, v varchar(20));
         create table child (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
         insert into s values (1, 'kumquat'), (2, 'medlar'), (3, 'same');
         insert into t values (2, 'quince', 0), (3, 'same', 0), (4, 'sloe', 0);",
    )
}

fn save(db: &Database, spec: &str, arguments: &[&str]) -> String {
    let file = db.folder.path().join("plan.json");
    let output = db.rowsync("plan", spec).arg("--out").arg(&file).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}: {}", db.engine, stderr(&output));
    std::fs::read_to_string(file).unwrap()
}

fn run(db: &Database, spec: &str, plan: &str, arguments: &[&str]) -> Output {
    db.rowsync("run", spec).arg("--plan").arg(db.file("approved.json", plan)).args(arguments).output().unwrap()
}

fn assert_stale(db: &Database, spec: &str, plan: &str, arguments: &[&str], says: &str) {
    let before = db.contents();
    let output = run(db, spec, plan, arguments);
    let context = format!("{}, expecting {says:?}: {}", db.engine, stderr(&output));
    assert!(output.status.code() == Some(3) && stderr(&output).contains(says), "{context}");
    assert_eq!(db.contents(), before, "{context}");
}

fn assert_runs(db: &Database, spec: &str, plan: &str) {
    let output = run(db, spec, plan, &[]);
    assert!(output.status.success(), "{}: {}", db.engine, stderr(&output));
}

#[test]
fn a_stale_plan_of_every_kind_is_refused_with_no_row_changed() {
    // Each change, what takes it back, and what the refusal says.
    let changes = [
        ("update s set v = 'Medlar' where id = 2", "update s set v = 'medlar' where id = 2", "other values"),
        ("update s set v = null where id = 1", "update s set v = 'kumquat' where id = 1", "other values"),
        ("update t set v = 'pear' where id = 2", "update t set v = 'quince' where id = 2", "other values"),
        ("update t set own = 1 where id = 4", "update t set own = 0 where id = 4", "rows to delete"),
        ("update s set id = 9 where id = 1", "update s set id = 1 where id = 9", "other values"),
        ("insert into s values (5, 'new')", "delete from s where id = 5", "were 2 and are 3"),
        ("insert into t values (5, 'new', 0)", "delete from t where id = 5", "were 1 and are 2"),
        ("delete from s where id = 1", "insert into s values (1, 'kumquat')", "were 2 and are 1"),
        ("insert into child values (1, 4)", "delete from child", "children in"),
        ("alter table t add column extra int", "alter table t drop column extra", "columns of"),
        ("alter table s add column extra int", "alter table s drop column extra", "a table has changed"),
    ];
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        let plan = save(&db, MIRROR, &[]);
        for (change, back, says) in changes {
            db.execute(change);
            assert_stale(&db, MIRROR, &plan, &[], says);
            db.execute(back);
        }
        assert_stale(&db, &MIRROR.replace("mirror", "upsert"), &plan, &[], "spec has been edited");
        assert_stale(&db, MIRROR, &plan, &["--allow-mass-delete"], "--allow-mass-delete");
        assert_stale(&tables(engine), MIRROR, &plan, &[], "another server or database");
        assert_stale(
            &Database::new(if engine == "sqlite" { engine } else { "sqlite" }),
            MIRROR,
            &plan,
            &[],
            "another server",
        );

        // Neither bears on what was approved.
        db.execute("update t set own = 7 where id < 4;\ncreate index by_own on t (own)");
        assert_runs(&db, MIRROR, &format!("\u{feff}{}", plan.replace('\n', "\r\n")));
        assert_eq!(db.query("select id, v from t order by id"), db.rows_of("s"), "{engine}");
        assert_stale(&db, MIRROR, &plan, &[], "were 2 and are 0");

        let plan = save(&db, MIRROR, &[]);
        db.execute("create unique index by_v on t (v)");
        assert_stale(&db, MIRROR, &plan, &[], "unique indexes of");
    }
}

#[test]
fn a_replica_is_another_server() {
    for engine in chosen(&["mysql"]) {
        let (db, replica) = (tables(engine), support::server_url("replica"));
        let copy = support::Client::connect(&replica);
        copy.query(&format!("CREATE DATABASE IF NOT EXISTS {}", db.name));
        assert_stale(
            &db,
            MIRROR,
            &save(&db, MIRROR, &[]),
            &["--url", &format!("{replica}{}", db.name)],
            "another server",
        );
        copy.query(&format!("DROP DATABASE {}", db.name));
    }
}

#[test]
fn a_later_sync_is_held_to_all_rows_that_it_reads_even_in_batches() {
    for (engine, batches) in itertools::iproduct!(chosen(&ENGINES), ["", ", commit_every: 1"]) {
        let spec = format!(
            "syncs: [{{source: s, target: t, mode: mirror{batches}}}, {{source: t, target: u, mode: mirror, exclude: own}}]"
        );
        let db = tables(engine);
        let plan = save(&db, &spec, &[]);
        db.execute("insert into u values (8, 'precious')");
        assert_stale(&db, &spec, &plan, &[], "u were 0 and are 1");
        db.execute("delete from u");
        assert_runs(&db, &spec, &plan);
        assert_eq!(db.rows_of("u"), db.rows_of("s"), "{engine}");
    }
}

#[test]
fn the_file_has_no_password_and_no_row_unless_asked() {
    let spec = "vars: {token: hunter2, least: 0}\nsyncs: [{source: {table: s, where: 'v <> :token and id > :least'}, target: t, mode: upsert}]";
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        assert!(save(&db, spec, &["--rows", "5"]).contains("kumquat"));
        let plan = save(&db, spec, &["--var", "least=1", "--var", "token=hunter3"]);
        for secret in ["hunter", "kumquat", "medlar", "quince"] {
            assert!(!plan.contains(secret), "{engine}: {secret}");
        }
        let json: Value = serde_json::from_str(&plan).unwrap();
        assert_eq!((&json["format_version"], &json["syncs"][0]["updated"]), (&1.into(), &1.into()));
        assert!(json["sql"]["steps"].as_array().unwrap().iter().any(|step| step["kind"] == "write"));
        assert_stale(&db, spec, &plan, &["--var", "least=0"], "--var least");
        assert_runs(&db, spec, &plan);
        assert_eq!(db.value("select count(*) from t where id = 1"), "0", "{engine}");
    }
}

#[test]
fn nothing_else_is_overwritten_or_taken_for_a_plan() {
    let db = tables("sqlite");
    let output = db.rowsync("plan", MIRROR).arg("--out").arg(db.folder.path().join("job.yaml")).output().unwrap();
    assert!(output.status.code() == Some(2) && stderr(&output).contains("not an earlier plan"), "{}", stderr(&output));
    let plan = save(&db, MIRROR, &[]);
    let newer = plan.replace("\"format_version\": 1", "\"format_version\": 2");
    for (text, says) in [(&plan[..plan.len() / 2], "not a saved plan"), (&newer, "newer rowsync")] {
        let output = run(&db, MIRROR, text, &[]);
        assert!(output.status.code() == Some(2) && stderr(&output).contains(says), "{}", stderr(&output));
    }
}

/// The digests of format 1, which later releases must go on computing.
#[test]
fn digests_stay_as_they_were_released() {
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        let plan: Value = serde_json::from_str(&save(&db, MIRROR, &[]).replace(&db.name, "shop")).unwrap();
        let of_source = plan["tables"]
            .as_object()
            .unwrap()
            .iter()
            .find(|(part, _)| part.starts_with("unique") && part.ends_with('s'));
        insta::assert_snapshot!(
            format!("digests.{engine}"),
            format!("{:#}\n{}", plan["syncs"][0]["digests"], of_source.unwrap().1)
        );
    }
}

#[test]
fn the_clock_makes_no_plan_stale_and_hides_no_value() {
    let spec = "syncs: [{source: s, target: timed, mode: upsert, map: {at: current_timestamp, v: 'case when current_date is not null then v end'}}]";
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        db.execute("create table timed (id int primary key, v varchar(20), at datetime)");
        let plan = save(&db, spec, &[]);
        db.execute("update s set v = 'other' where id = 3");
        assert_stale(&db, spec, &plan, &[], "other values");
        db.execute("update s set v = 'same' where id = 3");
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert_runs(&db, spec, &plan);
    }
}

#[test]
fn children_that_go_with_their_parents_are_held_to_the_plan() {
    for engine in chosen(&ENGINES) {
        let spec = "syncs: [{source: s, target: t, mode: mirror, on_referenced: cascade}]";
        let db = Database::with(
            engine,
            "create table s (id int primary key);
             create table t (id int primary key);
             create table c (id int primary key, t_id int, note varchar(9), foreign key (t_id) references t (id));
             insert into s values (1), (2);
             insert into t values (1), (2), (3);
             insert into c values (1, 3, 'junk'), (2, 1, 'precious');",
        );
        let plan = save(&db, spec, &[]);
        db.execute("update c set t_id = 4 - t_id");
        assert_stale(&db, spec, &plan, &[], "children in");
        db.execute("update c set t_id = 4 - t_id");
        assert_runs(&db, spec, &plan);
        assert_eq!(db.value("select note from c"), "precious", "{engine}");
    }
}
