//! The command line, and specs as people really write them. None of this needs a server.

mod support;

use std::process::Output;

use serde_json::{Value, json};
use support::{Database, binary, stderr, stdout};

const MIRROR: &str = "syncs:\n  - source: s\n    target: t\n    mode: mirror\n";

fn database() -> Database {
    let db = Database::new("sqlite");
    db.execute(
        "create table s (id integer primary key, price int);
         create table t (id integer primary key, price int);
         insert into s values (1, 10), (2, 25);
         insert into t values (2, 20), (3, 30)",
    );
    db
}

fn json_of(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(output)))
}

fn complaint(spec: &str) -> String {
    let output = database().rowsync("check", spec).output().unwrap();
    assert_eq!((output.status.code(), stdout(&output)), (Some(2), String::new()), "{}", stderr(&output));
    stderr(&output)
}

#[test]
fn the_demo_shows_each_change_and_can_run_again() {
    let folder = tempfile::tempdir().unwrap();
    let marks = regex::Regex::new(r"(Added|Changed|Removed) +┆ \d{4}-\d\d-\d\d \d\d:").unwrap();
    for _ in 0..2 {
        let shown = stdout(&binary().arg("demo").current_dir(&folder).output().unwrap());
        assert_eq!(
            marks.captures_iter(&shown).map(|mark| mark[1].to_owned()).collect::<Vec<_>>(),
            ["Changed", "Removed", "Removed", "Added"]
        );
        assert!(shown.contains("20 → 25") && shown.lines().count() < 50, "{shown}");
        for file in ["rowsync-demo/fruit.sql", "rowsync-demo/fruit.html"] {
            assert!(shown.contains(file) && folder.path().join(file).exists(), "{file}");
        }
    }
    assert!(
        binary()
            .args(["plan", "rowsync-demo/fruit.yaml", "--exit-code"])
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    std::fs::write(folder.path().join("fruit.yaml"), "mine").unwrap();
    assert_eq!(binary().args(["demo", "."]).current_dir(&folder).output().unwrap().status.code(), Some(2));
    assert_eq!(std::fs::read_to_string(folder.path().join("fruit.yaml")).unwrap(), "mine");
}

#[test]
fn json_and_exit_codes_tell_the_outcome() {
    let db = database();
    let planned = db.rowsync("plan", MIRROR).args(["--json", "--exit-code"]).output().unwrap();
    assert_eq!(planned.status.code(), Some(4));
    for report in [json_of(&planned), json_of(&db.rowsync("run", MIRROR).arg("--json").output().unwrap())] {
        let sync = &report["syncs"][0];
        let counts = ["inserted", "updated", "deleted", "skipped", "rejected"].map(|count| sync[count].clone());
        assert_eq!(json!([report["status"], sync["name"], counts]), json!(["ok", "t", [1, 1, 1, 0, 0]]));
    }
    db.execute("delete from s");
    let refused = db.rowsync("plan", MIRROR).arg("--json").output().unwrap();
    assert_eq!(
        (refused.status.code(), &json_of(&refused)["status"], &json_of(&refused)["syncs"][0]["deleted"]),
        (Some(3), &json!("refused"), &json!(2))
    );
    let missing = db.rowsync("run", MIRROR).args(["--url", "sqlite:///nowhere/at/all.db", "--json"]).output().unwrap();
    assert_eq!((missing.status.code(), &json_of(&missing)["status"]), (Some(1), &json!("failed")));
}

#[test]
fn a_plan_marks_counts_that_depend_on_an_earlier_sync() {
    let db = database();
    db.execute("create table u (id integer primary key, price int)");
    let two = "defaults: {mode: upsert}\nsyncs: [{source: s, target: t}, {source: t, target: u}]";
    let exact = |args: &[&str]| {
        json_of(&db.rowsync("plan", two).arg("--json").args(args).output().unwrap())["syncs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|sync| sync["exact"] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!((exact(&[]), exact(&["--only", "u"])), (vec![true, false], vec![true]));
}

#[test]
fn a_plan_colours_old_and_new_and_explains_itself() {
    let db = database();
    let shown = stdout(&db.rowsync("plan", MIRROR).args(["--rows", "5"]).env("CLICOLOR_FORCE", "1").output().unwrap());
    assert!(shown.contains("\x1b[31m20\x1b[0m → \x1b[32m25\x1b[0m"), "{shown}");
    let explained = db.rowsync("plan", &format!("{MIRROR}    watermark: price")).arg("--explain").output().unwrap();
    assert!(
        stdout(&explained).contains("SCAN s")
            && stderr(&explained).contains(r#"CREATE INDEX "s_price_idx" ON "s" ("price");"#)
    );
}

#[test]
fn errors_point_at_the_line_and_say_what_to_write() {
    let cases = [
        ("    unique_key: id", "did you mean `key`?"),
        ("    primary_key: id", "did you mean `key`?"),
        ("    update_key: id", "did you mean `key`?"),
        ("    batch_size: 10", "did you mean `commit_every`?"),
        ("    preSql: select 1", "did you mean `pre_sql`?"),
        ("    exlude: price", "did you mean `exclude`?"),
        ("    compare: prise", "did you mean `price`?"),
        ("    map: {price: prize * 2}", "did you mean `price`?"),
        ("    map: {price: {position: 3}}", "has columns 1 to 2"),
        ("    map: {price: {type: integr}}", "did you mean `int`?"),
        ("    max_deletes: many", "neither a count"),
        ("    reject: {into: rejects}", "needs `max`"),
        ("    pre_sql: drop table s", "cannot hold DDL"),
        ("    map: {price: {type: decimal(10,2)}}", "type: \"decimal(10,2)\""),
        ("    map: {price: coalesce(price, 0)}", "price: \"coalesce(price,0)\""),
        ("    key: id, price", "[id, price]"),
        ("    map: {price: {type: datetime, format: '%Y-%m-%d %H:%i:%s'}}", "%M for minutes"),
    ];
    for (line, advice) in cases {
        let message = complaint(&format!("{MIRROR}{line}\n"));
        assert!(message.contains("job.yaml:5:") && message.contains(advice), "{message}");
    }
    for query in ["select * from s", "SELECT s.id, s.price FROM s"] {
        let message = complaint(&MIRROR.replace("source: s", &format!("source: {query}")));
        assert!(message.contains("job.yaml:2:") && message.contains("source: {query: SELECT"), "{message}");
    }
    let message = complaint(&MIRROR.replace("mirror", "replace"));
    assert!(
        message.contains("job.yaml:4:") && message.contains("`overwrite`") && message.contains("`reload`"),
        "{message}"
    );
    let message = complaint(
        "defaults: {mode: upsert, key: idd}\nsyncs:\n  - {source: s, target: t}\n  - {source: ss, target: t}",
    );
    assert!(
        message.contains("job.yaml:1:") && message.contains("job.yaml:4:") && message.contains("did you mean `s`?"),
        "{message}"
    );
}

#[test]
fn a_spec_may_be_saved_any_way() {
    let db = database();
    let clean = stdout(&db.rowsync("sql", MIRROR).args(["--format", "statements"]).output().unwrap());
    assert!(clean.contains("DELETE FROM"));
    let merged = "vars: {table: t}\ndefaults: &common {mode: mirror}\nsyncs: {<<: *common, source: {table: s}, target: '${table}', key: [id]}";
    for variant in [
        format!("\u{feff}{}", MIRROR.replace('\n', "\r\n")),
        MIRROR.to_uppercase(),
        format!("---\n{MIRROR}...\n"),
        merged.into(),
    ] {
        let printed = stdout(&db.rowsync("sql", &variant).args(["--format", "statements"]).output().unwrap());
        assert_eq!(printed.to_lowercase(), clean.to_lowercase(), "{variant}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs: String =
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let filter = |text: String| format!("syncs: [{{source: {{table: s, where: '{text}'}}, target: t, mode: upsert}}]");
    let cases = [
        (format!("{MIRROR}#{}", "x".repeat(5 << 20)), "larger than 4 MiB"),
        (format!("a0: &a0 x\n{laughs}"), "aliases"),
        (format!("syncs: {}{}", "[".repeat(100), "]".repeat(100)), "nested"),
        (filter(format!("{}1{}", "(".repeat(5000), ")".repeat(5000))), "nested"),
        (filter(format!("{}1", "1+".repeat(40_000))), "operators deep"),
        (filter(format!("{}1", "not ".repeat(10_000))), "recursion limit|operators deep|not one SQL"),
        (filter(format!("id in ({}1)", "1,".repeat(100_000))), "tokens"),
        (
            format!(
                "syncs: [{{source: {{query: '{}select 1'}}, target: t, mode: upsert}}]",
                "select 1 union ".repeat(15_000)
            ),
            "set operations",
        ),
        ("syncs: [{source: {tables: 's{0..99999999999}'}, target: t, mode: upsert}]".into(), "1024 shards"),
        (format!("syncs: [{{source: {{tables: '{}'}}, target: t, mode: upsert}}]", "{0..9}".repeat(30)), "1024 shards"),
    ];
    for (spec, cause) in cases {
        let message = complaint(&spec);
        assert!(
            regex::Regex::new(cause).unwrap().is_match(&message) && message.len() < 5000,
            "{cause}: {}",
            &message[..message.floor_char_boundary(500)]
        );
    }
}

#[test]
fn the_default_output_runs_on_every_version_or_names_the_one_it_needs() {
    let db = database();
    let print = |extra: &str, version: &[&str]| {
        db.rowsync("sql", &format!("{MIRROR}    key: id\n    columns: price\n{extra}"))
            .args(["--dialect", "mysql"])
            .args(version)
            .output()
            .unwrap()
    };
    assert!(stdout(&print("", &[])).contains("for MySQL 5.7 or later"));
    assert!(stderr(&print("    dedupe: price", &[])).contains("--server-version 8.0"));
    assert!(
        stdout(&print("    dedupe: price\n    hints: MAX_EXECUTION_TIME(5)", &["--server-version", "8.4"]))
            .contains("INSERT /*+ MAX_EXECUTION_TIME(5) */ INTO")
    );
    assert!(stderr(&print("", &["--server-version", "5.6"])).contains("too old"));
}

#[test]
fn completions_man_page_and_schema_come_from_the_definitions() {
    let generate = |what| stdout(&binary().args(["generate", what]).output().unwrap());
    for what in ["bash", "zsh", "fish", "powershell", "man"] {
        assert!(generate(what).replace("\\-", "-").contains("allow-mass-delete"), "{what}");
    }
    let schema: Value = serde_json::from_str(&generate("schema")).unwrap();
    let reference = std::fs::read_to_string("docs/spec.md").unwrap();
    for key in schema["$defs"]["SyncSpec"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .chain(schema["properties"].as_object().unwrap().keys())
    {
        assert!(reference.contains(&format!("`{key}`")), "docs/spec.md lacks `{key}`");
    }
}

#[test]
fn the_docs_show_each_example_as_it_is() {
    let page = ["docs/jobs.md", "docs/nightly.md"].map(|page| std::fs::read_to_string(page).unwrap()).concat();
    let specs: Vec<_> = std::fs::read_dir("examples")
        .unwrap()
        .filter_map(|entry| std::fs::read_to_string(entry.unwrap().path().join("spec.yaml")).ok())
        .collect();
    assert!(specs.len() >= 6);
    specs.iter().for_each(|spec| assert!(page.contains(spec), "the docs lack:\n{spec}"));
}

#[test]
fn a_variable_from_the_environment_is_used_and_never_shown() {
    let db = database();
    let spec = "vars: {salt: '${SALT}'}\nsyncs: [{source: s, target: t, mode: mirror, log: sync_log, mask: {price: 'length(:salt)'}}]";
    assert!(complaint(spec).contains("set SALT"));
    let files = ["plan.json", "plan.html"].map(|name| db.folder.path().join(name).display().to_string());
    let commands: [&[&str]; 3] =
        [&["plan", "--explain", "--out", &files[0], "--html", &files[1]], &["run", "--json"], &["status"]];
    let mut shown = String::new();
    for command in commands {
        let output =
            db.rowsync(command[0], spec).args(&command[1..]).arg("-v").env("SALT", "pink; salt").output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        shown.extend([stdout(&output), stderr(&output)]);
    }
    shown.extend(files.map(|file| std::fs::read_to_string(file).unwrap()));
    assert!(!shown.contains("pink") && shown.contains("length('***')"), "{shown}");
    assert_eq!(
        [db.value("select distinct price from t"), db.value("select variables from sync_log")],
        ["10", "salt=***"]
    );
}
