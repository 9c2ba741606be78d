//! What release 0.1.0 stored in a database is used as it is.

mod support;

use rowsync::{Report, Spec};
use support::{Database, ENGINES, chosen, is_mysql_5};

/// The databases as that release left them. Its spec has `dedupe`, which MySQL 5.7 lacks.
fn released() -> impl Iterator<Item = (Database, Spec)> {
    let read = |name: &str| std::fs::read_to_string(format!("tests/released/{name}.sql")).unwrap();
    let restore = move |engine| {
        (Database::with(engine, &(read("tables") + &read(engine))), Spec::load("tests/released/spec.yaml").unwrap())
    };
    chosen(&ENGINES).into_iter().filter(|engine| !is_mysql_5(engine)).map(restore)
}

fn counts(report: &Report) -> Vec<[u64; 3]> {
    report.syncs.iter().map(|sync| [sync.inserted, sync.updated, sync.rejected]).collect()
}

#[test]
fn watermarks_are_trusted_and_rejects_and_logs_go_on() {
    for (db, spec) in released() {
        db.execute("update s set name = 'plum' where id <> 2;");
        let report = rowsync::run(&spec, &db.options()).unwrap();
        // Row 1 is behind every mark, so only a full read would update it.
        assert_eq!(counts(&report), [[0, 1, 0], [0, 1, 1], [0, 1, 0]], "{}", db.engine);
        let count = |rows: &str| db.value(&format!("select count(*) from {rows}"));
        let stored = ["rowsync_state where mapping is not null", "rejects", "sync_log where outcome = 'ok'"].map(count);
        assert_eq!(stored, ["3", "1", "6"], "{}", db.engine);
    }
}

#[test]
fn a_script_writes_the_old_log_and_status_reads_it() {
    for (db, spec) in released() {
        db.execute("update s set name = 'plum' where id <> 2;");
        db.run_script(&rowsync::sql(&spec, &db.options(), &Default::default()).unwrap(), true).unwrap();
        let status = rowsync::status(&spec, &db.options(), Some(std::time::Duration::from_secs(600))).unwrap();
        let runs = status.syncs.iter().flat_map(|sync| &sync.last_run).map(|run| (run.updated, run.run_id));
        assert_eq!(runs.collect::<Vec<_>>(), [(Some(1), None); 3], "{}", db.engine);
        assert!(status.is_well() && status.syncs[0].undo.is_some(), "{status:?}");
    }
}

#[test]
fn a_backup_can_be_undone() {
    for (db, spec) in released() {
        assert_eq!(db.value("select count(*) from plain"), "3");
        let report = rowsync::undo(&spec, &db.options()).unwrap();
        assert_eq!(
            (report.syncs[0].deleted, db.value("select count(*) from plain").as_str()),
            (3, "0"),
            "{}",
            db.engine
        );
    }
}
