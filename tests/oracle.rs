//! OceanBase's Oracle mode has no free server. Its statements are parsed with the vendor's grammar,
//! and their guards and DML run on H2 in Oracle mode.

mod support;

use std::process::Command;

use itertools::Itertools;
use rowsync::{Format, Offline, Options, SqlOptions};
use support::{pipe, spec, stderr, stdout};

const SYNCS: [(&str, &str); 8] = [
    ("mode: append", "1 same, 2 old, 3 gone, 4 new, 5 blank, 6 text"),
    ("mode: upsert", "1 same, 2 OLD, 3 gone, 4 new, 5 -, 6 text!"),
    ("mode: mirror", "1 same, 2 OLD, 4 new, 5 -, 6 text!"),
    ("mode: mirror, track: {deleted_at: gone_at}", "1 same, 2 OLD, 3 gone x, 4 new, 5 -, 6 text!"),
    ("mode: reload", "1 same, 2 OLD, 4 new, 5 -, 6 text!"),
    ("mode: changes, op: op", "2 OLD, 3 gone, 4 new, 5 blank, 6 text"),
    (
        "mode: changes, op: op, dedupe: seen desc, track: {deleted_at: gone_at}",
        "1 same x, 2 OLD, 3 gone, 4 new, 5 blank, 6 text",
    ),
    (
        "mode: upsert, compare: notes, map: {name: \"upper(name) || :mark\"}",
        "1 same, 2 old, 3 gone, 4 NEW;, 5 blank, 6 TEXT;!",
    ),
];

const H2_TABLES: &str = "
    CREATE SCHEMA SHOP; SET SCHEMA SHOP;
    CREATE SCHEMA DBMS_LOB; CREATE ALIAS DBMS_LOB.COMPARE AS 'Integer compare(String a, String b) { return a == null || b == null ? null : a.compareTo(b); }';
    CREATE TABLE STAGE (ID NUMBER(10), NAME VARCHAR2(40), PRICE NUMBER(8,2), NOTES CLOB, SEEN DATE, OP VARCHAR2(10));
    CREATE TABLE ITEM (ID NUMBER(10) PRIMARY KEY, NAME VARCHAR2(20), PRICE NUMBER(8,2), NOTES CLOB, SEEN DATE, GONE_AT TIMESTAMP);
    INSERT INTO ITEM (ID, NAME, NOTES) VALUES (1, 'same', 'a'), (2, 'old', NULL), (3, 'gone', NULL), (5, 'blank', NULL), (6, 'text', 'a');
    INSERT INTO STAGE (ID, NAME, NOTES, OP) VALUES (1, 'same', 'a', 'D'), (2, 'OLD', NULL, 'U'), (4, 'new', NULL, 'I'), (5, '', NULL, 'identical'), (6, 'text', '!', 'identical');";
const H2_ROWS: &str = "SELECT 'rows: ' || LISTAGG(ID || ' ' || NVL(NAME, '-') || CASE WHEN CAST(NOTES AS VARCHAR2) = '!' THEN '!' END || CASE WHEN GONE_AT IS NOT NULL THEN ' x' END, ', ') WITHIN GROUP (ORDER BY ID) FROM ITEM";

fn print(sync: &str, format: Format, with_schema: bool, params: &[&str]) -> String {
    let columns = if with_schema { "exclude: op" } else { "key: id, columns: [name, price]" };
    let text = format!("vars: {{mark: ';'}}\nsyncs: [{{source: shop.stage, target: shop.item, {columns}, {sync}}}]");
    let offline = Offline {
        dialect: Some("oceanbase-oracle".into()),
        schema: with_schema.then(|| "tests/oracle/tables.sql".into()),
        server_version: None,
    };
    let printing = SqlOptions {
        format,
        offline,
        params: params.iter().map(|name| name.to_string()).collect(),
        ..SqlOptions::default()
    };
    rowsync::sql(&spec(&text), &Options::default(), &printing)
        .unwrap_or_else(|error| panic!("{sync}, {format:?}: {error}"))
}

/// The statements as obclient would send them.
fn statements(printed: &str, format: Format) -> Vec<String> {
    let code = printed.lines().filter(|line| !line.trim().starts_with("--")).join("\n");
    let split = |text: &str| {
        text.split(";\n")
            .map(|statement| statement.trim().trim_end_matches(';').to_owned())
            .filter(|statement| !statement.is_empty())
            .collect_vec()
    };
    match (
        format,
        code.split_once("DELIMITER //").and_then(|(before, rest)| Some((before, rest.split_once("//\nDELIMITER ;")?))),
    ) {
        (Format::Statements, _) => serde_json::from_str(printed).unwrap(),
        (_, Some((before, (block, after)))) => [split(before), vec![block.trim().to_owned()], split(after)].concat(),
        (Format::Plain | Format::Checks, _) => split(&code),
        _ => vec![code],
    }
}

/// The guards and the DML inside a block, as plain SQL.
fn inside(block: &str) -> Vec<String> {
    let body = block.split_once("\nBEGIN\n").unwrap().1;
    let is_sql = |statement: &&str| {
        ["SELECT", "MERGE", "INSERT", "UPDATE", "DELETE"].iter().any(|verb| statement.starts_with(verb))
    };
    body.split(";\n")
        .map(str::trim)
        .filter(is_sql)
        .map(|statement| statement.replace(" INTO rowsync_refusal", "").replace("rowsync_now", "LOCALTIMESTAMP"))
        .collect()
}

fn rejected_by_the_grammar(statements: &[String]) -> Vec<String> {
    let output = pipe(
        Command::new("node").args(["--stack-size=4000", "tests/oracle/parse.js"]),
        &serde_json::json!(statements).to_string(),
    );
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}{}", stdout(&output), stderr(&output)))
}

#[test]
fn the_vendors_grammar_accepts_every_statement() {
    let wrong = [
        "MERGE INTO a AS t USING b s ON (1 = 1) WHEN MATCHED THEN UPDATE SET t.x = 1",
        "SELECT 1 FROM a WHERE x <=> y",
        "DECLARE x NUMBER; BEGIN IF THEN END;",
    ];
    assert_eq!(rejected_by_the_grammar(&wrong.map(str::to_owned)).len(), wrong.len());

    let typed = "mode: upsert, hints: PARALLEL(2), map: {price: op, seen: {from: name, format: '%d/%m/%Y'}}, pre_sql: 'delete from log'";
    let mut all = Vec::new();
    for (sync, format, with_schema) in itertools::iproduct!(
        SYNCS.iter().map(|(sync, _)| *sync).chain([typed]),
        [Format::Script, Format::Statements, Format::Single, Format::Procedure],
        [true, false]
    ) {
        if !(format == Format::Single && sync == typed) && (with_schema || !sync.contains("notes")) {
            all.extend(statements(
                &print(sync, format, with_schema, if format == Format::Procedure { &["mark"] } else { &[] }),
                format,
            ));
        }
    }
    let stateless = itertools::iproduct!(&SYNCS[..2], [Format::Plain, Format::Checks]);
    all.extend(stateless.flat_map(|((sync, _), format)| statements(&print(sync, format, true, &[]), format)));
    // The grammar for PL passes over the SQL inside a block, so that is parsed by itself as well.
    all.extend(
        all.iter().filter(|statement| statement.contains("\nBEGIN\n")).flat_map(|block| inside(block)).collect_vec(),
    );
    // That grammar does not know that a block may hold a MERGE.
    let merge = regex::Regex::new(r"(?m)^  MERGE [^;]*;").unwrap();
    let all = all.iter().map(|statement| merge.replace_all(statement, "  NULL;").into_owned()).unique().collect_vec();
    assert!(all.len() > 50);
    assert_eq!(rejected_by_the_grammar(&all).join("\n\n"), "");
}

/// What H2 prints for the statements.
fn on_h2(statements: &[String]) -> String {
    let jar =
        std::env::var("ROWSYNC_TEST_H2").expect("ROWSYNC_TEST_H2 names the H2 jar: run the tests through scripts/test");
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, format!("{H2_TABLES}\n{};\n{H2_ROWS};", statements.join(";\n"))).unwrap();
    let output = Command::new("java")
        .args(["-cp", &jar, "org.h2.tools.RunScript", "-url", "jdbc:h2:mem:;MODE=Oracle", "-showResults", "-script"])
        .arg(script.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stdout(&output).lines().filter_map(|line| line.strip_prefix("--> ")).filter(|result| *result != "null").join("\n")
}

#[test]
fn the_dml_leaves_the_right_rows_on_h2() {
    for (sync, rows) in SYNCS {
        let block = statements(&print(sync, Format::Statements, true, &[]), Format::Statements)
            .into_iter()
            .find(|statement| statement.starts_with("DECLARE"))
            .unwrap();
        assert_eq!(on_h2(&[inside(&block), inside(&block)].concat()), format!("rows: {rows}"), "{sync}");
    }
}

#[test]
fn the_guards_speak_on_h2() {
    let block = statements(&print("mode: mirror", Format::Script, true, &[]), Format::Script)
        .into_iter()
        .find(|statement| statement.starts_with("DECLARE"))
        .unwrap();
    let guards = inside(&block).into_iter().filter(|statement| statement.starts_with("SELECT")).collect_vec();
    let faults = [
        ("DELETE FROM STAGE", "is empty"),
        ("INSERT INTO STAGE (ID) VALUES (4)", "duplicate key in the source: ID = 4"),
        ("UPDATE STAGE SET NAME = RPAD('x', 21, 'x')", "is longer than 20"),
        ("UPDATE STAGE SET ID = NULL WHERE ID = 1", "ID is NULL"),
    ];
    for (fault, refusal) in faults {
        let said = on_h2(&[vec![fault.to_owned()], guards.clone()].concat());
        assert!(said.contains(refusal), "{fault}: {said}");
    }
}

#[test]
fn names_fold_to_upper_case_unless_quoted() {
    let script = print("mode: upsert, map: {'\"Mixed\"': name}", Format::Script, false, &[]);
    assert!(script.contains(r#"MERGE INTO "SHOP"."ITEM" t"#) && script.contains(r#""NAME" AS "Mixed""#), "{script}");
    insta::assert_snapshot!(print(SYNCS[3].0, Format::Script, true, &[]));
}
