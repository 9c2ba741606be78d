//! `source_url`: what travels, at which instant, and what a failing source leaves behind.

#[path = "support/running.rs"]
mod running;
mod support;
#[path = "support/wire.rs"]
mod wire;

use std::sync::atomic::Ordering;

use itertools::Itertools;
use rowsync::{ErrorKind, Options, Report};
use support::{Client, Database, ENGINES, SERVERS, chosen, spec, stderr, stdout};
use wire::Wire;

fn run(source_url: &str, target: &Database, keys: &str) -> rowsync::Result<Report> {
    rowsync::run(
        &spec(&format!("syncs: [{{source_url: '{source_url}', source: s, target: t, {keys}}}]")),
        &target.options(),
    )
}

fn counts(report: rowsync::Result<Report>) -> [u64; 3] {
    let report = report.unwrap_or_else(|error| panic!("{error}"));
    [report.syncs[0].inserted, report.syncs[0].updated, report.syncs[0].deleted]
}

/// `table` has rows of about 200 bytes.
fn filled(engine: &'static str, table: &str, key: &str, rows: u64) -> Database {
    let db = Database::new(engine);
    let collation = if db.is_mysql_like() { "collate utf8mb4_general_ci" } else { "" };
    db.execute(&format!(
        "create table {table} (id int not null, code varchar(9) {collation} not null, v int, pad varchar(200), primary key ({key}));
         insert into {table} select n, concat(case when n % 3 = 0 then 'K' else 'k' end, n), n, repeat('x', 200) from {}",
        db.numbers(rows)
    ));
    db
}

#[test]
fn only_rows_that_differ_travel_whatever_the_key() {
    let pairs = [
        ("mysql", "mysql", "id"),
        ("mysql", "mariadb", "code"),
        ("mariadb", "oceanbase", "id, code"),
        ("postgres", "postgres", "code, id"),
    ];
    for (far, here, key) in pairs.into_iter().filter(|(far, here, _)| chosen(&[far, here]).len() == 2) {
        let (source, target) = (filled(far, "s", key, 45_000), filled(here, "t", key, 90_000));
        source.execute("delete from s where id % 1000 = 0;\nupdate s set v = null where id % 1000 = 1");
        target.execute("delete from t where id % 1000 = 2;\nupdate t set pad = upper(pad) where id = 3");
        let wire = Wire::before(&source.url, false);
        assert_eq!(
            counts(run(&wire.url, &target, "mode: mirror, max_deletes: 100%")),
            [45, 46, 45_000],
            "{far} to {here}"
        );
        assert!(wire.answered() < 45_000 * 100, "{far} sent {} bytes", wire.answered());
        assert_eq!(target.rows_of("t"), source.rows_of("s"), "{far} to {here}");

        source.execute("update s set v = -1 where id < 30000;\nupdate s set code = upper(code) where id = 40001");
        run(&wire.url, &target, "mode: mirror").unwrap();
        assert_eq!(target.rows_of("t"), source.rows_of("s"), "{far} to {here}");
    }
}

#[test]
fn values_that_read_alike_have_other_digests() {
    let rows = |values: &str| {
        format!(
            "create table s (id int primary key, a varchar(9), b varchar(9), n int, m int, f float);\ninsert into s values {values}"
        )
    };
    for engine in chosen(&SERVERS) {
        let source = Database::with(
            engine,
            &rows(
                "(1, 'a,', 'b', 1, 1, 1), (2, null, '', 1, 1, 1), (3, 'NULL', '', 1, 1, 1), (4, 'a ', '', 1, 1, 1), (5, '', '', null, 1, 1), (6, '', '', 1, 1, 1.0000001), (7, '', '', 1, 1, 1)",
            ),
        );
        let target = Database::with(engine, &rows("(1, 'a', ',b', 1, 1, 1), (2, '', null, 1, 1, 1), (3, null, '', 1, 1, 1), (4, 'a', '', 1, 1, 1), (5, '', '', 1, null, 1), (6, '', '', 1, 1, 1), (7, '', '', 1, 1, 1)").replace(" s ", " t "));
        assert_eq!(counts(run(&source.url, &target, "mode: mirror")), [0, 6, 0], "{engine}");
    }
}

#[test]
fn a_source_that_is_cut_off_or_stalls_changes_nothing() {
    let pairs = [("mysql", "mysql"), ("mysql", "postgres"), ("postgres", "postgres"), ("postgres", "sqlite")];
    for (far, here) in pairs.into_iter().filter(|(far, here)| chosen(&[far, here]).len() == 2) {
        let source = filled(far, "s", "id", 3000);
        let target = Database::new(here);
        let wire = Wire::before(&source.url, false);
        run(&source.url, &target, "mode: mirror, create: true").unwrap();
        source.execute("update s set v = 0 where id % 10 = 0;\ndelete from s where id % 100 = 1");
        let text = format!(
            "syncs: [{{source_url: '{}', source: s, target: t, mode: mirror, max_deletes: 100%, statement_timeout: 2s}}]",
            wire.url
        );
        let (spec, before) = (spec(&text), target.contents());
        rowsync::plan(&spec, &target.options(), &rowsync::PlanOptions::default()).unwrap();
        let whole = wire.answered();
        let doubling = (0..whole.ilog2()).map(|power| 1 << power);
        for allowed in doubling.chain((1..20).map(|part| whole * part / 20)).chain([whole * 99 / 100]) {
            wire.allow(Some(allowed));
            let error = rowsync::run(&spec, &target.options())
                .map(drop)
                .expect_err(&format!("{far} cut at {allowed} of {whole}"));
            assert_eq!(
                (error.kind, target.contents(), target.work_tables()),
                (ErrorKind::Failed, before.clone(), vec![]),
                "{far} at {allowed}: {error}"
            );
        }
        wire.traffic.stalls.store(true, Ordering::SeqCst);
        wire.allow(Some(whole * 3 / 4));
        let error = rowsync::run(&spec, &target.options()).unwrap_err();
        assert!(error.message.contains("statement_timeout") && target.contents() == before, "{far}: {error}");
        wire.allow(None);
        assert_eq!(counts(rowsync::run(&spec, &target.options())), [0, 300, 30]);
    }
}

#[test]
fn all_sources_of_a_server_are_read_at_one_instant() {
    for (far, here) in chosen(&SERVERS).into_iter().zip(chosen(&ENGINES).into_iter().rev()) {
        let source = Database::with(
            far,
            "create table a (id int primary key, v int);\ncreate table b (id int primary key, v int);\ninsert into a values (1, 0);\ninsert into b values (1, 0)",
        );
        let target = Database::new(here);
        let text =
            format!("source_url: {}\nsyncs: [{{source: '*', target: '*', mode: mirror, create: true}}]", source.url);
        for at in 0.. {
            let url = source.url.clone();
            let transfer = move || {
                drop(Client::connect(&url).query("BEGIN; UPDATE a SET v = v + 1; UPDATE b SET v = v - 1; COMMIT"))
            };
            let (was_reached, outcome) = running::run_with_fault(&target, &text, Options::default(), at, transfer);
            outcome.unwrap();
            assert_eq!(target.value("select a.v + b.v from a, b"), "0", "{far} to {here}, at step {at}");
            if !was_reached {
                break;
            }
        }
    }
}

#[test]
fn a_watermark_filters_at_the_source() {
    let marks = ["id", "at", "stamp"];
    for (far, (here, mark)) in chosen(&["mysql", "postgres"])
        .into_iter()
        .cartesian_product(chosen(&ENGINES).into_iter().zip(marks.into_iter().cycle()))
    {
        let (source, target) = (Database::new(far), Database::new(here));
        let instant = if far == "postgres" { "timestamptz" } else { "timestamp null" };
        source.execute(&format!(
            "create table s (id int primary key, v varchar(9), at datetime, stamp {instant});
             insert into s values (1, 'ancient', '2020-01-01', '2020-01-01'), (2, 'late', '2021-06-01 12:00', '2021-06-01 12:00')"
        ));
        let keys = format!(
            "mode: upsert, create: true, watermark: {{column: {mark}, lookback: {}}}",
            if mark == "id" { "0" } else { "1h" }
        );
        let wire = Wire::before(&source.url, true);
        assert_eq!(counts(run(&wire.url, &target, &keys)), [2, 0, 0]);
        wire.traffic.kept.as_ref().unwrap().lock().unwrap().clear();
        source.execute("insert into s values (3, 'behind', '2021-06-01 11:01', '2021-06-01 11:01')");
        assert_eq!(counts(run(&wire.url, &target, &keys)), [1, 0, 0], "{far} to {here} by {mark}");
        assert!(wire.has_carried("behind") && !wire.has_carried("ancient"), "{far} to {here} by {mark}");
    }
}

#[test]
fn neither_a_masked_value_nor_a_password_shows_anywhere() {
    let user = regex::Regex::new("//[a-z]+@").unwrap();
    for (far, here) in chosen(&["mysql", "postgres"]).into_iter().cartesian_product(chosen(&["mysql", "postgres"])) {
        let source = Database::with(
            far,
            "create table s (id int primary key, email varchar(40), age varchar(3), card varchar(20));
            insert into s values (1, 'hidden@example.com', '1', 'hidden'), (2, 'hidden@example.org', 'x', 'hidden')",
        );
        let target = Database::with(here, "create table t (id int primary key, email varchar(40), age int)");
        source.execute(match far {
            "mysql" => "create user {db} identified by 'hunter2';\ngrant select on s to {db}",
            _ => "create user {db} password 'hunter2';\ngrant select on s to {db}",
        });
        let (from, to) = (Wire::before(&source.url, true), Wire::before(&target.url, true));
        let url = user.replace(&from.url, format!("//{}:hunter2@", source.name));
        let text = "syncs: [{source_url: '${from}', source: s, target: t, mode: mirror, exclude: card, log: sync_log, backup: true,
            mask: {email: 'md5(concat(:salt, email))'}, reject: {into: rejects, max: 1}}]\nvars: {salt: '${SALT}'}";
        let mut shown = String::new();
        for command in [
            "check",
            "plan --rows 5 --explain --out plan.json --html plan.html",
            "run --plan plan.json",
            "run",
            "status",
        ] {
            let (name, options) = command.split_once(' ').unwrap_or((command, ""));
            let mut rowsync = target.rowsync(name, text);
            rowsync.args(options.split_whitespace()).args([
                "--verbose",
                "--url",
                &to.url,
                "--var",
                &format!("from={url}"),
            ]);
            let output = rowsync.env("SALT", "pepper").current_dir(target.folder.path()).output().unwrap();
            assert!(output.status.success(), "{far} to {here}, {command}: {}", stderr(&output));
            shown.extend([stdout(&output), stderr(&output)]);
        }
        shown.extend(
            ["plan.json", "plan.html"].map(|file| std::fs::read_to_string(target.folder.path().join(file)).unwrap()),
        );
        assert_eq!(
            target.value("select email from t"),
            source.value("select md5(concat('pepper', email)) from s where id = 1")
        );
        for secret in ["hidden@", "hunter2", "pepper"] {
            assert!(!shown.contains(secret) && !to.has_carried(secret), "{far} to {here}: {secret}");
        }
        assert!(from.has_carried("pepper") && !from.has_carried("hidden"));
        source.execute(if far == "mysql" { "drop user {db}" } else { "drop owned by {db};\ndrop user {db}" });
    }
}

#[test]
fn init_writes_a_spec_that_runs_and_has_no_password() {
    for (far, here) in chosen(&ENGINES).into_iter().zip(chosen(&ENGINES).into_iter().cycle().skip(2)) {
        let source = Database::with(
            far,
            "create table a (id int primary key, v varchar(9));\ncreate table b (v int);\ninsert into a values (1, 'x');\ninsert into b values (1), (1)",
        );
        let target = Database::new(here);
        let schema = |db: &Database| match db.engine {
            "postgres" => "public".into(),
            "sqlite" => "main".into(),
            _ => db.name.clone(),
        };
        // The test server for PostgreSQL asks for none, and so takes any.
        let url = source.url.replace("postgres@", "postgres:hunter2@");
        let text = rowsync::init_from(
            Some(&url),
            Some(&target.url),
            &schema(&source),
            &schema(&target),
            rowsync::Mode::Mirror,
        )
        .unwrap();
        rowsync::run(&spec(&text), &target.options()).unwrap_or_else(|error| panic!("{far} to {here}: {error}"));
        assert!(!text.contains("hunter2") && target.contents() == source.contents(), "{text}");
    }
}

#[test]
fn a_filter_that_leaves_no_row_is_refused_only_where_it_would_empty_the_target() {
    for engine in chosen(&["mysql", "postgres"]) {
        let (source, target) = (filled(engine, "s", "id", 9), filled(engine, "t", "id", 9));
        let run = |keys: &str| {
            let sides = "source: {table: s, where: id > 9}, target: {table: t, where: 'true'}";
            rowsync::run(
                &spec(&format!("syncs: [{{source_url: '{}', {sides}, {keys}}}]", source.url)),
                &target.options(),
            )
        };
        assert_eq!(counts(run("mode: upsert")), [0, 0, 0]);
        assert!(run("mode: mirror").unwrap_err().message.contains("the source is empty"));
        assert_eq!(counts(run("mode: mirror, min_source_rows: 0")), [0, 0, 9]);
    }
}

#[test]
fn an_instant_has_the_day_of_the_targets_zone() {
    if chosen(&["mysql", "postgres"]).len() == 2 {
        let source = Database::with(
            "postgres",
            "create table s as select 1 as id, timestamptz '2024-06-01 23:30Z' as day, timestamptz '2024-06-01 23:30Z' as at",
        );
        let target = Database::with("mysql", "create table t (id int primary key, day date, at datetime)");
        run(&source.url, &target, "mode: mirror").unwrap();
        assert_eq!(target.value("select concat(day, ', ', at) from t"), "2024-06-02, 2024-06-02 01:30:00");
    }
}
