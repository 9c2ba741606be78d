//! What is printed grows in step with the input, and input past a limit is refused.

mod support;

use std::process::Output;

use support::{Database, stderr, stdout};

/// Prints the script for `syncs` over the tables of `ddl`, offline.
fn print(dialect: &str, ddl: &str, syncs: &str, arguments: &[&str]) -> Output {
    let scratch = Database::new("sqlite");
    let mut rowsync = scratch.rowsync("sql", &format!("defaults: {{mode: mirror}}\nsyncs:\n{syncs}"));
    rowsync
        .args(["--dialect", dialect, "--schema"])
        .arg(scratch.file("tables.sql", ddl))
        .args(arguments)
        .output()
        .unwrap()
}

fn size(output: &Output) -> usize {
    assert!(output.status.success(), "{}", stderr(output));
    output.stdout.len()
}

/// Tables `t0`, `t1`, … with their sources, each with a key to the `parents` before it.
fn related(count: usize, parents: usize, action: &str) -> String {
    let table = |at: usize| {
        let links = (1..=parents.min(at))
            .map(|back| format!(", foreign key (p{back}) references t{} (id) {action}", at - back));
        let columns = "id int primary key, p1 int, p2 int";
        format!("create table s{at} ({columns});\ncreate table t{at} ({columns}{});\n", links.collect::<String>())
    };
    (0..count).map(table).collect()
}

fn syncs(count: usize) -> String {
    (0..count).rev().map(|at| format!("  - {{source: s{at}, target: t{at}}}\n")).collect()
}

#[test]
fn a_script_grows_with_the_number_of_related_tables() {
    let [few, many] = [100, 400].map(|count| size(&print("postgres", &related(count, 2, ""), &syncs(count), &[])));
    assert!(many < 5 * few, "{few} bytes, then {many}");
}

#[test]
fn a_script_grows_with_the_number_of_tables_that_cascade() {
    for dialect in ["mysql", "oceanbase", "postgres", "sqlite"] {
        let [few, many] =
            [15, 60].map(|count| size(&print(dialect, &related(count, 2, "on delete cascade"), &syncs(1), &[])));
        assert!(few < 50_000 && many < 5 * few, "{dialect}: {few} bytes, then {many}");
    }
}

#[test]
fn a_cascade_past_a_limit_is_refused() {
    let tangle = print("postgres", &related(60, 2, "on delete cascade"), &syncs(1), &["--strategy", "direct"]);
    let chain = print("postgres", &related(300, 1, "on delete cascade"), &syncs(300), &[]);
    for (output, cause) in [(tangle, "more than 5000 chains"), (chain, "more than 20000 tables")] {
        assert!(output.status.code() == Some(2) && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}

#[test]
fn thousands_of_joins_are_passed_on() {
    let joins: String = (0..3000).map(|at| format!(" join s0 j{at} on j{at}.id = s0.id")).collect();
    let sync = format!("  - {{source: {{query: 'select s0.id from s0{joins}'}}, target: t0}}");
    assert!(stdout(&print("postgres", &related(1, 0, ""), &sync, &[])).contains("join s0 j2999 on j2999.id = s0.id"));
}

#[test]
fn a_feature_that_a_dialect_lacks_is_an_error_in_every_command() {
    let scratch = Database::new("sqlite");
    let schema = scratch.file("tables.sql", related(1, 0, ""));
    for key in [
        "log: runs",
        "backup: true",
        "watermark: id",
        "reject: {into: bad, max: 1}",
        "commit_every: 5",
        "strategy: staged",
    ] {
        for command in ["check", "sql"] {
            let mut rowsync =
                scratch.rowsync(command, &format!("syncs: [{{source: s0, target: t0, mode: mirror, {key}}}]"));
            let output = rowsync.args(["--dialect", "oceanbase-oracle", "--schema"]).arg(&schema).output().unwrap();
            assert_eq!(output.status.code(), Some(2), "{command} with {key}: {}", stderr(&output));
        }
    }
}
