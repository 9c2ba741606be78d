//! Printed SQL in the hands of other programs: their splitting, their substitution and their transactions.

mod support;

use rowsync::{Format, Offline, Options, SqlOptions};
use support::{Client, Database, ENGINES, SERVERS, chosen, recipe, spec, split_naively, stderr, stdout};

const FORMATS: [Format; 4] = [Format::Script, Format::Statements, Format::Single, Format::Procedure];

fn tables(engine: &'static str) -> Database {
    let db = Database::new(engine);
    db.execute(
        "create table s (id int primary key, day date not null, v varchar(60));
         create table t (id int primary key, day date not null, v varchar(60));
         insert into s values (1, '2024-05-01', 'a'), (2, '2024-05-02', 'b'), (3, '2024-05-02', 'c');
         insert into t values (2, '2024-05-02', 'B')",
    );
    db
}

fn print(db: &Database, text: &str, printing: SqlOptions) -> String {
    rowsync::sql(&spec(text), &db.options(), &printing).unwrap_or_else(|error| panic!("{}: {error}", db.engine))
}

fn formats(engine: &str) -> impl Iterator<Item = Format> + use<> {
    let is_old = support::is_mysql_5(engine);
    FORMATS
        .into_iter()
        .take(if engine == "sqlite" { 2 } else { 4 })
        .filter(move |format| !is_old || *format != Format::Single)
}

fn send(db: &Database, format: Format, printed: &str, arguments: &str) {
    match format {
        Format::Script => db.run_script(printed, true).unwrap(),
        Format::Statements => serde_json::from_str::<Vec<String>>(printed)
            .unwrap()
            .iter()
            .for_each(|statement| drop(db.client.query(statement))),
        Format::Single => drop(db.client.query(printed)),
        _procedure => {
            db.run_script(printed, true).unwrap();
            db.client.query(&format!("CALL rowsync_job({arguments})"));
        }
    }
}

#[test]
fn text_survives_what_hosts_split_on_and_substitute() {
    const AWKWARD: &str = "a;b ${x} @table {{ y }} {% z %} {# w #} \\ 'q'\n-- c";
    let text = format!(
        "vars: {{note: {}}}\nsyncs: [{{name: \"it's; {{{{ odd\", source: s, target: t, mode: upsert, map: {{v: ':note'}}}}]",
        serde_json::json!(AWKWARD)
    );
    for engine in chosen(&ENGINES) {
        for format in formats(engine) {
            let db = tables(engine);
            let printed = print(&db, &text, SqlOptions { format, ..SqlOptions::default() });
            for hazard in ["${", "@table", "{{", "{%", "{#", "/*!"] {
                assert!(!printed.contains(hazard), "{engine} {format:?} has {hazard}");
            }
            match format {
                Format::Script => split_naively(&printed).iter().for_each(|statement| drop(db.client.query(statement))),
                Format::Procedure => send(&db, format, &printed, ""),
                _ => {
                    assert!(!printed.contains(';'), "{engine} {format:?}");
                    send(&db, format, &printed, "");
                }
            }
            assert_eq!(db.query("select distinct v from t"), [[Some(AWKWARD.to_owned())]], "{engine} {format:?}");
        }
    }
}

#[test]
fn a_parameter_is_filled_in_by_the_host_or_the_caller() {
    let text = "syncs: [{source: {table: s, where: \"day = :day and v <> :other and v not like '%z'\"}, target: t, mode: upsert}]";
    for engine in chosen(&ENGINES) {
        for format in formats(engine) {
            let db = tables(engine);
            let printed = print(
                &db,
                text,
                SqlOptions { format, params: vec!["day".into(), "other".into()], ..SqlOptions::default() },
            );
            send(&db, format, &printed.replace("${day}", "2024-05-02").replace("${other}", "c"), "'2024-05-02', 'c'");
            assert_eq!(db.query("select v from t"), [[Some("b".to_owned())]], "{engine} {format:?}");
        }
    }
}

#[test]
fn each_value_of_a_parameter_has_its_own_watermark() {
    let text = "syncs: [{source: {table: s, where: 'day = :day'}, target: t, mode: upsert, watermark: {column: id, lookback: 0}}]";
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        let script = print(&db, text, SqlOptions { params: vec!["day".into()], ..SqlOptions::default() });
        for day in ["2024-05-02", "2024-05-01"] {
            db.run_script(&script.replace("${day}", day), true).unwrap();
        }
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
    }
}

#[test]
fn a_watermark_spares_a_script_every_table_scan() {
    let text =
        "syncs: [{source: s, target: t, mode: upsert, watermark: {column: version, lookback: 0}, max_updates: 100}]";
    for engine in chosen(&["mysql", "mariadb", "postgres"]) {
        let db = Database::new(engine);
        db.execute(&format!(
            "create table s (id int, version bigint, v varchar(30));
             create table t (id int primary key, version bigint, v varchar(9));
             insert into s select n, n, 'old' from {};
             create index by_version on s (version)",
            db.numbers(30_000)
        ));
        let printed =
            print(&db, text, SqlOptions { format: Format::Statements, no_transaction: true, ..SqlOptions::default() });
        send(&db, Format::Statements, &printed, "");
        db.execute("update s set v = 'new', version = 30000 + id where id <= 10");
        db.query(if engine == "postgres" { "ANALYZE; BEGIN" } else { "ANALYZE TABLE s, t" });
        let counters = match engine {
            "postgres" => "SELECT '', seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables",
            _ => "SHOW SESSION STATUS LIKE 'Handler_read%'",
        };
        let rows_read =
            || db.query(counters).iter().map(|row| row[1].as_ref().unwrap().parse::<u64>().unwrap()).sum::<u64>();
        let before = rows_read();
        send(&db, Format::Statements, &printed, "");
        let read = rows_read() - before;
        assert!(read < 1000, "{engine} read {read} rows");
        assert_eq!(db.value("select count(*) from t where v = 'new'"), "10");
    }
}

#[test]
fn the_host_gets_its_settings_back() {
    let text = "settings: {SETTING}\nsyncs: [{source: s, target: t, mode: mirror, lock_timeout: 7s, statement_timeout: 9m, strategy: staged}]";
    for (engine, format) in
        itertools::iproduct!(chosen(&SERVERS), [Format::Script, Format::Statements, Format::Procedure])
    {
        let db = tables(engine);
        let (own, listing) = if engine == "postgres" {
            ("work_mem: 9MB", "SHOW ALL")
        } else {
            ("div_precision_increment: 9", "SHOW SESSION VARIABLES")
        };
        let printed = print(&db, &text.replace("SETTING", own), SqlOptions { format, ..SqlOptions::default() });
        if db.is_mysql_like() {
            db.execute("SET NAMES utf8mb4 COLLATE utf8mb4_bin;\nSET sql_mode = 'ANSI_QUOTES', sql_safe_updates = ON");
        }
        let is_setting = |row: &Vec<Option<String>>| {
            ![
                "timestamp",
                "_count",
                "last_",
                "identity",
                "rand_seed",
                "gtid",
                "schema_version",
                "trace_id",
                "statement_id",
                "plpgsql",
            ]
            .iter()
            .any(|changing| row[0].as_ref().unwrap().contains(changing))
        };
        let settings = || db.query(listing).into_iter().filter(is_setting).collect::<Vec<_>>();
        let before = settings();
        match format {
            Format::Script => split_naively(&printed).iter().for_each(|statement| drop(db.client.query(statement))),
            _ => send(&db, format, &printed, ""),
        }
        let changed: Vec<_> = settings().into_iter().filter(|row| !before.contains(row)).collect();
        assert!(changed.is_empty(), "{engine} {format:?}: {changed:?}");
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
        assert!(
            rowsync::run(&spec("syncs: [{source: s, target: t, mode: mirror}]"), &db.options()).is_ok(),
            "{engine} {format:?}: the lock was kept"
        );
    }
}

#[test]
fn without_a_transaction_of_its_own_the_host_decides() {
    for (engine, format) in itertools::iproduct!(chosen(&ENGINES), [Format::Script, Format::Statements]) {
        let db = tables(engine);
        let before = db.contents();
        let printed = print(
            &db,
            "syncs: [{source: s, target: t, mode: mirror}]",
            SqlOptions { format, no_transaction: true, ..SqlOptions::default() },
        );
        let statements =
            if format == Format::Script { split_naively(&printed) } else { serde_json::from_str(&printed).unwrap() };
        for (end, is_kept) in [("ROLLBACK", false), ("COMMIT", true)] {
            let host = Client::connect(&db.url);
            host.query("BEGIN");
            statements.iter().for_each(|statement| drop(host.query(statement)));
            host.query(end);
            assert_eq!(db.contents() != before, is_kept, "{engine} {format:?}");
        }
    }
}

#[test]
fn every_format_works_offline_from_a_dump_or_from_the_spec_alone() {
    let text = "syncs: [{source: s, target: t, mode: upsert, key: id, columns: [day, v]}]";
    for engine in chosen(&ENGINES) {
        for (format, has_dump) in itertools::iproduct!(formats(engine), [true, false]) {
            let db = tables(engine);
            let schema = has_dump.then(|| db.file("dump.sql", db.dump()));
            let server_version = (format == Format::Single).then(|| db.version());
            let printing = SqlOptions {
                format,
                offline: Offline { dialect: Some(engine.into()), schema, server_version },
                ..SqlOptions::default()
            };
            match rowsync::sql(&spec(text), &Options::default(), &printing) {
                Ok(printed) => {
                    assert_eq!(
                        printed.contains("-- Unchecked"),
                        !has_dump && matches!(format, Format::Script | Format::Procedure)
                    );
                    send(&db, format, &printed, "");
                    assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine} {format:?} {has_dump}");
                }
                // An upsert in one statement needs to know the unique indexes.
                Err(error) => {
                    assert!(format == Format::Single && db.is_mysql_like() && !has_dump, "{engine} {format:?}: {error}")
                }
            }
        }
    }
}

#[test]
fn a_dump_with_partitions_views_and_triggers_gives_the_live_script() {
    let text = "syncs: [{source: recent, target: {table: p, where: 'true'}, mode: mirror}, {source: s, target: t, mode: upsert}]";
    for engine in chosen(&ENGINES) {
        let db = tables(engine);
        db.execute("create view recent as select id, day, v from s where id > 1");
        let statements: &[&str] = match engine {
            "postgres" => &[
                "create table p (id int, day date, v varchar(60) default 'a;b', primary key (id, day)) partition by range (day)",
                "create table p_all partition of p default",
                "create function keep() returns trigger language plpgsql as $$ begin create temp table if not exists x (n int); return new; end $$",
                "create trigger touch before insert on t for each row execute function keep()",
                "comment on table t is 'create table no (x int);'",
            ],
            "sqlite" => &[
                "create table p (id int not null, day date not null, v varchar(60) default 'a;b', primary key (id, day)) without rowid",
                "create trigger touch before insert on t begin select 1; select 2; end",
            ],
            _ => &[
                "create table p (id int, day date, v varchar(60) default 'a;b' comment 'it''s (odd)', primary key (id, day), key (v(5))) comment 'create table no (x int);' partition by hash (id) partitions 3",
                "create trigger touch before insert on t for each row begin set @a = 1; set @b = 'x;y'; end",
                "create procedure tidy() begin create temporary table s (other int); end",
            ],
        };
        // SHOW CREATE TABLE tells nothing of triggers.
        statements
            .iter()
            .filter(|statement| engine != "oceanbase" || !statement.starts_with("create trigger"))
            .for_each(|statement| drop(db.query(statement)));
        let offline = Offline {
            dialect: Some(engine.into()),
            schema: Some(db.file("dump.sql", format!("\u{feff}{}", db.dump().replace('\n', "\r\n")))),
            server_version: Some(db.version()),
        };
        let from_dump = print(&db, text, SqlOptions { offline, ..SqlOptions::default() });
        let purposes = |script: &str| {
            script
                .lines()
                .filter(|line| line.contains("WRITE: ") || line.contains("DESTRUCTIVE: "))
                .map(|line| line.split_once(". ").unwrap().1.replace("public.", ""))
                .collect::<Vec<_>>()
        };
        assert_eq!(purposes(&from_dump), purposes(&print(&db, text, SqlOptions::default())), "{engine}");
        db.run_script(&from_dump, true).unwrap();
        assert_eq!((db.rows_of("p"), db.rows_of("t")), (db.rows_of("recent"), db.rows_of("s")), "{engine}");
    }
}

#[test]
fn dbt_runs_the_documented_hook() {
    // The adapter needs MySQL 8.
    for engine in chosen(&["mysql"]).into_iter().filter(|engine| !support::is_mysql_5(engine)) {
        let db = tables(engine);
        db.file("job.yaml", "syncs: [{source: staged, target: t, mode: mirror, key: id, columns: [day, v]}]");
        let dbt = db.dbt_project();
        db.file("models/staged.sql", "{{ config(materialized='table') }} select * from s");
        db.shell(&recipe("rowsync sql job.yaml --dialect mysql"));
        let run = || dbt().output().unwrap();
        let output = run();
        assert!(output.status.success(), "{}{}", stdout(&output), stderr(&output));
        assert_eq!(db.rows_of("t"), db.rows_of("s"));
        db.execute("delete from s");
        assert!(stdout(&run()).contains("the source is empty"));
        assert_eq!(db.rows_of("t").len(), 3);
    }
}
