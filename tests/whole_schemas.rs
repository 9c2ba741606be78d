//! `source: prod.*`, and a SQLite database that is attached as a source.

mod support;

use rowsync::{Offline, SqlOptions};
use support::{Database, ENGINES, chosen, spec};

const TABLES: &str = "create table a (id int primary key, email varchar(20));
    create table b (id int primary key, v int);
    create table tmp_1 (id int primary key);
    create table audit (id int primary key);
    create view seen as select * from a;
    insert into a values (1, 'ann@example.com');
    insert into b values (1, 1)";

fn names(report: &rowsync::Report) -> Vec<&str> {
    report.syncs.iter().map(|sync| sync.name.as_str()).collect()
}

#[test]
fn a_schema_gives_a_sync_for_each_table_that_is_not_left_out() {
    for engine in chosen(&ENGINES) {
        let (source, target) = (Database::with(engine, TABLES), Database::new(engine));
        let text = format!(
            "source_url: {}
defaults: {{mode: mirror, create: true, log: sync_log}}
syncs:
  - {{source: '*', target: '*', except: [TMP_*, audit], mask: {{email: 'substr(email, 1, 1)'}}}}
  - {{source: b, target: other}}",
            source.url
        );
        let report = rowsync::run(&spec(&text), &target.options()).unwrap();
        assert_eq!((names(&report), target.value("select email from a")), (vec!["a", "other"], "a".into()), "{engine}");
        let status = rowsync::status(&spec(&text), &target.options(), None).unwrap();
        assert!(status.syncs.len() == 2 && status.syncs.iter().all(|sync| sync.last_run.is_some()), "{engine}");
        for (right, wrong) in [("audit]", "audti]"), ("{email:", "{emial:")] {
            let error = rowsync::run(&spec(&text.replace(right, wrong)), &target.options()).unwrap_err();
            assert!(error.help.as_ref().is_some_and(|help| help.contains("did you mean")), "{engine}: {error}");
        }
    }
}

#[test]
fn a_schema_on_the_same_server_is_also_printed() {
    for engine in chosen(&["mysql", "postgres"]) {
        let db = Database::with(engine, TABLES);
        db.execute("create schema {db}_stage");
        let source = if engine == "postgres" { "public" } else { &db.name };
        let spec =
            spec(&format!("syncs: [{{source: {source}.*, target: {}_stage.*, mode: mirror, create: true}}]", db.name));
        db.run_script(&rowsync::sql(&spec, &db.options(), &SqlOptions::default()).unwrap(), true).unwrap();
        let report = rowsync::run(&spec, &db.options()).unwrap();
        assert!(names(&report) == ["a", "audit", "b", "tmp_1"] && !report.has_changes(), "{engine}");
        assert_eq!(db.value("select v from {db}_stage.b"), "1");
    }
}

#[test]
fn an_attached_database_is_a_source() {
    let source = Database::with("sqlite", TABLES);
    let target =
        Database::with("sqlite", "create table b (id int primary key, v int);\ninsert into b values (1, 0), (2, 2)");
    let attach = format!("pre_sql: ATTACH '{}' AS prod\n", source.url.trim_start_matches("sqlite://"));
    let one = spec(&format!("{attach}syncs: [{{source: prod.b, target: b, mode: mirror}}]"));
    assert!(rowsync::check(&one, &target.options(), &Offline::default()).unwrap().warnings.is_empty());
    let script = rowsync::sql(&one, &target.options(), &SqlOptions::default()).unwrap();
    let report = rowsync::run(&one, &target.options()).unwrap();
    assert_eq!((report.syncs[0].updated, report.syncs[0].deleted, target.rows_of("b")), (1, 1, source.rows_of("b")));
    source.execute("insert into b values (7, 7)");
    target.run_script(&script, true).unwrap();
    assert_eq!(target.rows_of("b"), source.rows_of("b"));

    let all = spec(&format!("{attach}syncs: [{{source: prod.*, target: '*', mode: mirror, create: true}}]"));
    rowsync::run(&all, &target.options()).unwrap();
    assert_eq!(target.contents(), source.contents());
    let backwards = spec(&format!("{attach}syncs: [{{source: b, target: prod.b, mode: mirror}}]"));
    assert!(rowsync::run(&backwards, &target.options()).unwrap_err().message.contains("can only be a source"));
}
