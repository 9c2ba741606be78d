//! Servers as they are really set up: accounts, TLS, session modes and time zones.
//! These tests change global settings, so they take turns.

mod support;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rowsync::{ErrorKind, Format, Offline, Options, PlanOptions, SqlOptions, Strategy};
use support::{Client, Database, SERVERS, chosen, spec, stderr, stdout};

const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";
const MYSQL_FAMILY: [&str; 3] = ["mysql", "oceanbase", "mariadb"];
const PASSWORD: &str = "p@ss:w/rd#?&=[x] é";

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tables(engine: &'static str, rows: u64) -> Database {
    let db = Database::new(engine);
    db.execute(&format!(
        "create table s (id int primary key, v varchar(20));
         create table t (id int primary key, v varchar(20));
         insert into s select n, 'new' from {0};
         insert into t select n + 1, case when n = 1 then 'old' else 'new' end from {0}",
        db.numbers(rows)
    ));
    db
}

/// Undoes a change to the server when the test ends, however it ends.
struct Restore(Client, String);

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = self.0.try_query(&self.1);
    }
}

fn set_global(db: &Database, name: &str, value: &str) -> Restore {
    let old = db.value(&format!("SELECT @@global.{name}"));
    db.query(&format!("SET GLOBAL {name} = {value}"));
    Restore(
        Client::connect(&db.url),
        format!("SET GLOBAL {name} = {}", if old.parse::<u64>().is_ok() { old } else { format!("'{old}'") }),
    )
}

/// An account with `rights` on `s` and `t` alone, and the URL that logs in with it, as a person would type it.
fn account(db: &Database, rights: &str) -> (String, Restore) {
    let user = format!("u{}", db.name);
    let (create, drop) = match db.engine {
        "postgres" => (
            format!(
                "CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}'; REVOKE ALL ON DATABASE {{db}} FROM PUBLIC; GRANT CONNECT ON DATABASE {{db}} TO {user}"
            ),
            format!("DROP OWNED BY {user}; DROP ROLE {user}"),
        ),
        _ => (format!("CREATE USER {user} IDENTIFIED BY '{PASSWORD}'"), format!("DROP USER {user}")),
    };
    db.query(&create);
    db.execute(&format!("GRANT SELECT ON s TO {user};\nGRANT {rights} ON t TO {user}"));
    let (scheme, place) = (db.url.split_once("://").unwrap().0, db.url.split_once('@').unwrap().1);
    (format!("{scheme}://{user}:{PASSWORD}@{place}"), Restore(Client::connect(&db.url), drop))
}

fn at(url: &str) -> Options {
    Options { url: Some(url.into()), ..Options::default() }
}

#[test]
fn an_account_with_dml_rights_alone_syncs_large_tables() {
    let _turn = take_turn();
    for engine in chosen(&SERVERS) {
        let db = tables(engine, 21_000);
        let (url, _account) = account(&db, "SELECT, INSERT, UPDATE, DELETE");
        let sync =
            rowsync::run(&spec(MIRROR), &at(&url)).unwrap_or_else(|error| panic!("{engine}: {error}")).syncs.remove(0);
        assert_eq!((sync.inserted, sync.updated, sync.deleted, sync.strategy), (1, 1, 1, Strategy::Direct), "{engine}");
        assert!(db.rows_of("t") == db.rows_of("s"));
    }
}

#[test]
fn a_read_only_account_plans_and_check_prints_the_missing_grant() {
    let _turn = take_turn();
    for engine in chosen(&SERVERS) {
        let db = tables(engine, 21_000);
        let (url, _account) = account(&db, "SELECT");
        let incremental =
            spec("syncs: [{source: s, target: t, mode: mirror, watermark: id, reject: {into: rejects, max: 1}}]");
        let sync = rowsync::plan(&incremental, &at(&url), &PlanOptions { rows: 5, ..PlanOptions::default() })
            .unwrap_or_else(|error| panic!("{engine}: {error}"))
            .syncs
            .remove(0);
        assert_eq!((sync.inserted, sync.updated, sync.deleted, sync.rows.len()), (1, 1, 1, 3), "{engine}");

        for lacking in [spec(MIRROR), incremental] {
            let error = rowsync::check(&lacking, &at(&url), &Offline::default()).unwrap_err();
            let grants: Vec<_> =
                [&error].into_iter().chain(error.others()).filter_map(|error| error.help.clone()).collect();
            assert!(grants[0].starts_with("GRANT "), "{engine}: {error}");
            grants.iter().for_each(|grant| drop(db.query(grant)));
            rowsync::check(&lacking, &at(&url), &Offline::default())
                .unwrap_or_else(|error| panic!("{engine}: {error}"));
            rowsync::run(&lacking, &at(&url)).unwrap_or_else(|error| panic!("{engine}: {error}"));
        }
    }
}

#[test]
fn a_password_is_never_shown_and_need_not_be_on_the_command_line() {
    let _turn = take_turn();
    for engine in chosen(&MYSQL_FAMILY) {
        let db = tables(engine, 3);
        let (url, _account) = account(&db, "SELECT");
        let without = url.replace(&format!(":{PASSWORD}"), "");
        assert!(
            db.rowsync("plan", MIRROR)
                .args(["--url", &without])
                .env("ROWSYNC_PASSWORD", PASSWORD)
                .output()
                .unwrap()
                .status
                .success(),
            "{engine}"
        );
        let wrong = url.replace(PASSWORD, "s3cr@t/x");
        for text in [
            format!("url: '{wrong}'\n{MIRROR}"),
            format!("url: '{wrong}'\nsyncz: []"),
            format!("url: '{wrong}\n{MIRROR}"),
            format!("url: 'my{wrong}'\n{MIRROR}"),
        ] {
            let output = db.rowsync("run", &text).arg("--json").output().unwrap();
            assert!(
                !output.status.success() && !format!("{}{}", stdout(&output), stderr(&output)).contains("s3cr"),
                "{engine}: {}",
                stderr(&output)
            );
        }
        assert!(rowsync::run(&spec(MIRROR), &at(&wrong)).unwrap_err().help.unwrap().contains("allowlist"), "{engine}");
    }
}

#[test]
fn a_tenant_user_is_sent_as_typed() {
    let _turn = take_turn();
    for engine in chosen(&["mysql"]) {
        let db = tables(engine, 3);
        let user = format!("u{}@tenant#cluster", std::process::id());
        db.execute(&format!("CREATE USER '{user}' IDENTIFIED BY 'x';\nGRANT ALL ON {{db}}.* TO '{user}'"));
        let _account = Restore(Client::connect(&db.url), format!("DROP USER '{user}'"));
        let url = db.url.replace("mysql://root@", &format!("oceanbase://{user}:x@"));
        assert!(rowsync::run(&spec(MIRROR), &at(&url)).unwrap().has_changes());
    }
}

#[test]
fn a_password_login_works_with_and_without_tls() {
    let _turn = take_turn();
    for engine in chosen(&["mysql"]).into_iter().filter(|engine| !support::is_mysql_5(engine)) {
        let db = tables(engine, 3);
        let (url, _account) = account(&db, "ALL");
        assert!(
            rowsync::plan(&spec(MIRROR), &at(&format!("{url}?ssl-mode=disabled")), &PlanOptions::default()).is_ok()
        );
        db.query(&format!("ALTER USER u{} REQUIRE SSL", db.name));
        assert_eq!(
            rowsync::run(&spec(MIRROR), &at(&format!("{url}?ssl-mode=disabled"))).unwrap_err().kind,
            ErrorKind::Failed
        );
        assert!(rowsync::run(&spec(MIRROR), &at(&format!("{url}?ssl-mode=required"))).unwrap().has_changes());
    }
}

#[test]
fn global_settings_change_nothing() {
    let _turn = take_turn();
    let settings: [(&[&str], &str, &str); 7] = [
        (&MYSQL_FAMILY, "sql_mode", "''"),
        (&MYSQL_FAMILY, "sql_mode", "'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY'"),
        (&MYSQL_FAMILY, "sql_safe_updates", "1"),
        (&["mysql"], "sql_require_primary_key", "1"),
        (&["mysql", "mariadb"], "binlog_format", "'STATEMENT'"),
        (&["mysql", "mariadb"], "autocommit", "0"),
        (&["mysql", "mariadb"], "foreign_key_checks", "0"),
    ];
    let text = r"
        vars: {skipped: 'a\''b'}
        syncs:
          - {source: {table: s, where: 'v <> :skipped'}, target: {table: t, where: 'true'}, mode: mirror, watermark: id, backup: true, reject: {into: rejects, max: 5}}
          - {source: s, target: short, mode: upsert, map: {v: 'left(v, 3)'}, create: true}";
    for (engines, name, value) in settings {
        for (engine, is_printed) in itertools::iproduct!(chosen(engines), [false, true]) {
            let db = tables(engine, 5);
            if name == "sql_require_primary_key" && db.version().starts_with("5.7") {
                continue;
            }
            db.execute(r"alter table t modify v varchar(4);
                insert into s values (8, 'a\\''b'), (9, 'too long');
                create table child (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
                insert into child values (1, 6)");
            let _restore = set_global(&db, name, value);
            let outcome = match is_printed {
                true => rowsync::sql(&spec(text), &db.options(), &SqlOptions::default())
                    .map_err(|error| error.message)
                    .and_then(|script| db.run_script(&script, true)),
                false => rowsync::run(&spec(text), &db.options()).map(drop).map_err(|error| error.message),
            };
            assert_eq!(outcome, Ok(()), "{engine}, {name} = {value}");
            let counts = "select concat_ws(' ', (select count(*) from t where v = 'new'), (select count(*) from t), (select count(*) from rejects), (select count(*) from short), (select count(*) from child))";
            assert_eq!(db.value(counts), "5 5 1 7 0", "{engine}, {name} = {value}, printed: {is_printed}");
        }
    }
}

#[test]
fn workers_commit_their_findings_where_autocommit_is_off() {
    let _turn = take_turn();
    for engine in chosen(&["mysql", "mariadb"]) {
        let db = tables(engine, 45_000);
        db.execute("update t set v = null where id % 1000 = 0");
        let _restore = set_global(&db, "autocommit", "0");
        rowsync::run(&spec(MIRROR), &db.options()).unwrap();
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine}");
    }
}

#[test]
fn a_run_and_a_script_stamp_the_same_local_time() {
    let _turn = take_turn();
    let stamped = spec("syncs: [{source: s, target: t, mode: upsert, track: {changed_at: at}}]");
    for engine in chosen(&SERVERS) {
        let db = tables(engine, 3);
        db.execute("alter table t add `at` datetime");
        let _restore = (engine != "postgres").then(|| set_global(&db, "time_zone", "'-09:30'"));
        if engine == "postgres" {
            db.query("ALTER DATABASE {db} SET TimeZone = 'Pacific/Marquesas'");
        }
        rowsync::run(&stamped, &db.options()).unwrap();
        db.execute("update s set v = 'newer' where id = 3");
        db.run_script(&rowsync::sql(&stamped, &db.options(), &SqlOptions::default()).unwrap(), true).unwrap();
        let local = chrono::Utc::now().naive_utc() - chrono::TimeDelta::minutes(9 * 60 + 30);
        for id in [1, 3] {
            let at = chrono::NaiveDateTime::parse_from_str(
                &db.value(&format!("select `at` from t where id = {id}")),
                "%F %T%.f",
            )
            .unwrap();
            assert!((local - at).num_minutes().abs() < 30, "{engine}: {at}");
        }
    }
}

#[test]
fn a_target_that_cannot_roll_back_needs_consent() {
    let _turn = take_turn();
    for engine in chosen(&["mysql", "mariadb"]) {
        let db = tables(engine, 3);
        db.execute("alter table t engine = MyISAM");
        let error = rowsync::run(&spec(MIRROR), &db.options()).unwrap_err();
        assert!(error.kind == ErrorKind::Invalid && error.message.contains("MyISAM"), "{error}");
        rowsync::run(
            &spec("syncs: [{source: s, target: t, mode: mirror, allow_non_transactional: true}]"),
            &db.options(),
        )
        .unwrap();
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
    }
}

#[test]
fn a_url_without_a_database_serves_qualified_names() {
    let _turn = take_turn();
    for engine in chosen(&MYSQL_FAMILY) {
        let db = tables(engine, 3);
        rowsync::run(
            &spec(&db.adapt("syncs: [{source: '{db}.s', target: '{db}.t', mode: mirror}]")),
            &at(&support::server_url(engine)),
        )
        .unwrap();
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
    }
}

#[test]
fn a_statement_may_outlast_the_query_timeout_of_oceanbase() {
    let _turn = take_turn();
    let slow = spec("syncs: [{source: {table: s, where: 'sleep(1.2) = 0'}, target: t, mode: append}]");
    for engine in chosen(&["oceanbase"]) {
        for format in
            [None, Some(Format::Script), Some(Format::Statements), Some(Format::Single), Some(Format::Procedure)]
        {
            let db = tables(engine, 1);
            let host = Client::connect(&db.url);
            let limit = "SET ob_query_timeout = 1000000;";
            let printed = format
                .map(|format| {
                    rowsync::sql(&slow, &db.options(), &SqlOptions { format, ..SqlOptions::default() }).unwrap()
                })
                .unwrap_or_default();
            host.query(limit);
            assert!(
                host.try_query("INSERT INTO t SELECT id + 10, v FROM s WHERE sleep(1.2) = 0")
                    .unwrap_err()
                    .contains("Timeout")
            );
            match format {
                None => {
                    let _restore = set_global(&db, "ob_query_timeout", "1000000");
                    rowsync::run(&slow, &db.options()).unwrap();
                }
                Some(Format::Script) => db.run_script(&format!("{limit}\n{printed}"), true).unwrap(),
                Some(Format::Statements) => serde_json::from_str::<Vec<String>>(&printed)
                    .unwrap()
                    .iter()
                    .for_each(|statement| drop(host.query(statement))),
                Some(Format::Single) => drop(host.query(&printed)),
                Some(_procedure) => db.run_script(&format!("{printed}\n{limit}\nCALL rowsync_job();"), true).unwrap(),
            }
            assert_eq!(db.value("select count(*) from t"), "2", "{format:?}");
        }
    }
}

#[test]
fn work_tables_stay_out_of_the_binary_log() {
    let _turn = take_turn();
    for engine in chosen(&["mysql"]) {
        let db = tables(engine, 45_000);
        db.query("FLUSH BINARY LOGS");
        let file = db.query("SHOW BINARY LOGS").pop().unwrap().remove(0).unwrap();
        rowsync::run(&spec(MIRROR), &db.options()).unwrap();
        let events: Vec<_> =
            db.query(&format!("SHOW BINLOG EVENTS IN '{file}'")).into_iter().flatten().flatten().collect();
        assert!(events.iter().any(|event| event.ends_with(&format!("({}.t)", db.name))), "{events:?}");
        let is_work = |event: &&String| event.contains("rowsync_work") && !event.contains("TEMPORARY");
        assert_eq!(events.iter().find(is_work), None);
    }
}

#[test]
fn a_hook_runs_inside_the_transaction_of_a_host() {
    let _turn = take_turn();
    let printing = SqlOptions { format: Format::Statements, no_transaction: true, ..SqlOptions::default() };
    for engine in chosen(&["mysql", "sqlite"]) {
        let db = tables(engine, 21_000);
        db.execute(
            "create table child (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
            insert into child values (1, 21001)",
        );
        let statements: Vec<String> =
            serde_json::from_str(&rowsync::sql(&spec(MIRROR), &db.options(), &printing).unwrap()).unwrap();
        let send = |first: &str| {
            let host = Client::connect(&db.url);
            host.query(first);
            statements
                .iter()
                .try_for_each(|statement| host.try_query(statement).map(drop))
                .map(|()| host.query("COMMIT"))
        };
        if engine == "sqlite" {
            assert!(send("PRAGMA foreign_keys = OFF; BEGIN").unwrap_err().contains("foreign keys are off"));
        }
        send("BEGIN").unwrap();
        assert!(db.rows_of("t") == db.rows_of("s") && db.rows_of("child").is_empty(), "{engine}");
    }
}

#[test]
fn a_cluster_that_forbids_named_locks_is_locked_by_a_row() {
    let _turn = take_turn();
    for engine in chosen(&["mysql"]) {
        let db = tables(engine, 3);
        let (dialect, schema) = (Some("xtradb-cluster".into()), Some(db.file("dump.sql", db.dump())));
        let offline = Offline { dialect, schema, server_version: Some(db.version()) };
        let script =
            rowsync::sql(&spec(MIRROR), &Options::default(), &SqlOptions { offline, ..SqlOptions::default() }).unwrap();
        assert!(!script.contains("GET_LOCK") && script.contains("rowsync_lock"));
        db.run_script(&script, true).unwrap();
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
    }
}

#[test]
fn the_tls_of_mysql_5_stops_only_a_url_that_demands_tls() {
    for _ in chosen(&["mysql"]).into_iter().filter(|engine| support::is_mysql_5(engine)) {
        let url = support::server_url("replica");
        assert_eq!(Client::connect(&format!("{url}?ssl-mode=disabled")).value("SELECT @@have_ssl"), "YES");
        let complaint = |url: &str| rowsync::plan(&spec(MIRROR), &at(url), &PlanOptions::default()).unwrap_err();
        assert!(complaint(&format!("{url}?ssl-mode=required")).message.contains("cannot connect"));
        // It gets as far as missing the tables.
        assert_eq!(complaint(&url).kind, ErrorKind::Invalid, "{}", complaint(&url));
    }
}
