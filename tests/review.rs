//! What a reviewer gets: the page, in a real browser, plain statements, and a script that reads well.

mod support;

use std::{os::unix::fs::MetadataExt, path::Path, process::Command};

use itertools::Itertools;
use regex::Regex;
use rowsync::{Format, PlanOptions, SqlOptions};
use support::{Client, Database, ENGINES, SERVERS, chosen, pipe, spec, statements_of, stderr, stdout};

const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";

fn print(db: &Database, text: &str, format: Format) -> String {
    let printing = SqlOptions { format, ..SqlOptions::default() };
    rowsync::sql(&spec(text), &db.options(), &printing).unwrap_or_else(|error| panic!("{}: {error}", db.engine))
}

fn drifted(engine: &'static str, rows: u64) -> Database {
    let db = Database::new(engine);
    db.execute(&format!(
        "create table s (id int, v varchar(80), w int);
         create table t (id int primary key, v varchar(80), w int);
         insert into s select n, 'new', 0 from {0};
         insert into t select n + 1, case when n < 3 then 'old' else 'new' end, 0 from {0}",
        db.numbers(rows)
    ));
    db
}

fn browse(page: &Path, action: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let is_root = profile.path().metadata().unwrap().uid() == 0;
    let quiet =
        ["gpu", "quic", "background-networking", "component-update", "sync"].map(|part| format!("--disable-{part}"));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-first-run", action]).args(quiet).args(is_root.then_some("--no-sandbox"));
    let output = chromium.arg(format!("--user-data-dir={}", profile.path().display())).arg(page).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stdout(&output)
}

/// Writes the page, prints it, and gives the text on paper.
fn on_paper(db: &Database, text: &str) -> String {
    let [page, paper] = ["plan.html", "plan.pdf"].map(|name| db.folder.path().join(name));
    let shown = PlanOptions { html: Some(page.clone()), rows: 10, ..PlanOptions::default() };
    rowsync::plan(&spec(text), &db.options(), &shown).unwrap();
    browse(&page, &format!("--print-to-pdf={}", paper.display()));
    stdout(&Command::new("pdftotext").arg("-layout").arg(paper).arg("-").output().unwrap())
}

#[test]
fn the_page_tells_what_a_run_does_and_shows_data_as_text() {
    const HOSTILE: &str = "</td><img src=x><script>alert(1)</script>";
    let markup = Regex::new(r"<(img|script|link|b id)|https?://").unwrap();
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 20);
        db.execute(&format!(
            "update s set v = '{HOSTILE}' where id = 1;
             create table child (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
             insert into child values (1, 21)"
        ));
        let text = "syncs: [{name: '<b id=x>', source: s, target: t, mode: mirror, max_updates: 8, backup: true}]";
        let paper = on_paper(&db, text).split_whitespace().join(" ");
        let in_order = [
            "Ready to run. 1 to insert, 2 to update and 1 to delete",
            "<b id=x> loses 1 row of 20",
            "child has 1 row deleted",
            "Changed columns v 2",
            "1 of 100 allowed",
            "2 of 8 allowed",
            "old → new",
            "The run locks",
            "DELETE",
            "rowsync undo",
            "Approved by",
        ];
        assert!(Regex::new(&in_order.map(regex::escape).join(".*")).unwrap().is_match(&paper), "{engine}: {paper}");
        assert!(!paper.contains("duplicate key in the source"), "{engine}: guards are folded");
        let dom = browse(&db.folder.path().join("plan.html"), "--dump-dom");
        assert!(dom.contains("&lt;img src=x&gt;") && dom.contains("duplicate key in the source"), "{engine}");
        assert_eq!(markup.find(&dom), None, "{engine}");

        db.execute("insert into s values (2, 'twice', 0)");
        assert!(on_paper(&db, text).contains("A run would be refused"), "{engine}");
    }
}

#[test]
fn the_page_for_200_tables_has_the_few_that_change_in_front() {
    let db = Database::new("sqlite");
    for at in 0..200 {
        db.execute(&format!("create table s{at} (id int primary key);\ncreate table t{at} (id int primary key)"));
    }
    db.execute("insert into s7 values (1);\ninsert into s150 values (1), (2)");
    let syncs = (0..200).map(|at| format!("{{source: s{at}, target: t{at}, mode: mirror}}")).join(", ");
    let paper = on_paper(&db, &format!("syncs: [{syncs}]"));
    let pages = paper.split_terminator('\u{c}').collect_vec();
    assert!(pages.len() <= 4, "{} pages", pages.len());
    assert!(
        ["in 2 of 200 syncs", "198 unchanged", "t150"].iter().all(|words| pages[0].contains(words)),
        "{}",
        pages[0]
    );
}

#[test]
fn plain_statements_are_writes_alone_whose_plans_show_rows() {
    let forbidden = Regex::new(r"(?m)@|^(SET [a-z_]+ =|DO |BEGIN|COMMIT|ROLLBACK)|rowsync_(step|work)").unwrap();
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 300);
        if engine == "postgres" {
            db.execute("analyze");
        }
        let plain = print(&db, MIRROR, Format::Plain);
        assert!(plain.contains("-- Given up: ") && forbidden.find(&plain).is_none(), "{plain}");
        for statement in statements_of(&plain) {
            let sql = statement.lines().filter(|line| !line.is_empty() && !line.starts_with("--")).join("\n");
            assert!(["INSERT", "UPDATE", "DELETE", "MERGE"].iter().any(|verb| sql.starts_with(verb)), "{sql}");
            let explain = if engine == "sqlite" { "EXPLAIN QUERY PLAN" } else { "EXPLAIN" };
            let plan = db.client.query(&format!("{explain} {sql}")).into_iter().flatten().flatten().join(" ");
            let shows_rows = Regex::new(if engine == "sqlite" { "SCAN [st]" } else { r"\b[23]\d\d\b" }).unwrap();
            assert!(shows_rows.is_match(&plan) && !plan.starts_with("1 DELETE Impossible"), "{engine}: {sql}\n{plan}");
            Client::connect(&db.url).query(&sql);
        }
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
    }
}

#[test]
fn a_mass_delete_or_a_duplicate_key_fails_inside_each_plain_statement_and_shows_in_the_checks() {
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 300);
        let (plain, checks) = (print(&db, MIRROR, Format::Plain), print(&db, MIRROR, Format::Checks));
        let found = || statements_of(&checks).flat_map(|check| db.client.query(check)).flatten().flatten().join("\n");
        assert_eq!(found(), "", "{engine}");
        let before = db.rows_of("t");
        db.execute("insert into s values (2, 'twice', 0)");
        assert!(found().contains("duplicate key in the source: id = 2"), "{engine}");
        assert!(statements_of(&plain).all(|statement| db.client.try_query(statement).is_err()), "{engine}");
        db.execute("delete from s where id > 9 or v = 'twice'");
        assert!(found().contains("292 rows would go"), "{engine}");
        let error = db.client.try_query(statements_of(&plain).next().unwrap()).unwrap_err();
        assert!(error.contains("rowsync: "), "{engine}: {error}");
        assert_eq!(db.rows_of("t"), before, "{engine}");
    }
}

#[test]
fn checks_serve_a_spec_that_plain_statements_cannot() {
    let text =
        "syncs: [{source: s, target: t, mode: mirror, backup: true, watermark: w, log: sync_log, max_deletes: 0}]";
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 5);
        let found =
            statements_of(&print(&db, text, Format::Checks)).flat_map(|check| db.client.query(check)).collect_vec();
        assert_eq!(found, [[Some("rowsync: t: 1 rows would go, more than max_deletes (0)".into())]], "{engine}");
    }
}

#[test]
fn a_script_outlines_its_writes_ends_with_its_counts_and_leads_a_refusal_with_its_reason() {
    let outline = Regex::new(r"--   \d+\. DESTRUCTIVE: Delete").unwrap();
    let counts = Regex::new(r"^ ?t\W+1 inserted, 2 updated, 1 deleted").unwrap();
    for engine in chosen(&ENGINES) {
        let db = drifted(engine, 20);
        let script = print(&db, MIRROR, Format::Script);
        let header = script.split("\n\n").next().unwrap();
        assert!(outline.is_match(header), "{header}");
        let shown = stdout(&pipe(&mut db.native_client(true), &script));
        let last = shown.lines().rfind(|line| line.contains("inserted")).unwrap();
        assert!(counts.is_match(last), "{engine}: {shown}");

        db.execute("delete from s");
        let output = pipe(&mut db.native_client(false), &script);
        let before_reason = match engine {
            "postgres" => "ERROR:  ",
            "mariadb" => r"\(45000\) at line \d+: ",
            _ => "'",
        };
        let refusal = Regex::new(&format!("{before_reason}rowsync: t: the source is empty")).unwrap();
        assert!(refusal.is_match(&stderr(&output)), "{engine}: {}", stderr(&output));
        assert!(!stdout(&output).contains("inserted"), "{engine}: {}", stdout(&output));
    }
}

#[test]
fn the_typed_load_is_short_and_has_no_long_line() {
    let example = |file| std::fs::read_to_string(format!("examples/typed-staging/{file}")).unwrap();
    for engine in chosen(&ENGINES) {
        let script = print(&Database::with(engine, &example("tables.sql")), &example("spec.yaml"), Format::Script);
        assert!(script.len() < 20_000, "{engine}: {} bytes", script.len());
        assert_eq!(script.lines().find(|line| line.len() > 160), None, "{engine}");
    }
}

#[test]
fn the_grants_on_the_page_are_enough_for_the_run() {
    let text = "syncs: [{source: s, target: t, mode: mirror, backup: true, log: sync_log, watermark: w}]";
    for engine in chosen(&SERVERS) {
        let db = drifted(engine, 20);
        let user = format!("r{}", db.name);
        let (create, drop, grantee) = match engine {
            "postgres" => {
                (format!("CREATE ROLE {user} LOGIN"), format!("DROP OWNED BY {user}; DROP ROLE {user}"), "postgres")
            }
            _ => (format!("CREATE USER {user}"), format!("DROP USER {user}"), "root"),
        };
        db.execute(&create);
        if engine == "postgres" {
            db.execute("alter table t alter id add generated by default as identity");
        }
        let page = db.folder.path().join("plan.html");
        rowsync::plan(&spec(text), &db.options(), &PlanOptions { html: Some(page.clone()), ..PlanOptions::default() })
            .unwrap();
        for grant in
            browse(&page, "--dump-dom").split("id=\"grants\">").nth(1).unwrap().split("</pre>").next().unwrap().lines()
        {
            db.client.query(&format!("{} TO {user}", grant.split_once(" TO ").unwrap().0));
        }
        let url = db.url.replace(&format!("//{grantee}@"), &format!("//{user}@"));
        let report = rowsync::run(&spec(text), &rowsync::Options { url: Some(url), ..Default::default() });
        let synced = db.rows_of("t");
        db.client.query(&drop);
        assert_eq!(report.map(|report| report.warnings).map_err(|error| error.message), Ok(Vec::new()), "{engine}");
        assert_eq!(synced, db.rows_of("s"), "{engine}");
    }
}
