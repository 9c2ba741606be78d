//! The recipes of docs/hosts.md through real JDBC drivers, Liquibase and Airflow.

mod support;

use std::{
    net::{Shutdown, TcpListener},
    os::unix::net::UnixStream,
    process::{Command, Output},
};

use itertools::Itertools;
use rowsync::{Format, SqlOptions};
use support::{Database, SERVERS, chosen, recipe, spec, split_naively, stderr, stdout};

const JOB: &str = "syncs:
  - source: {table: s, where: 'day <= :day'}
    target: {table: t, where: 'true'}
    mode: mirror
    map: {n: {type: int}}";
const DAY: &str = "2027-01-02";

fn tool(name: &str) -> String {
    let variable = format!("ROWSYNC_TEST_{name}");
    std::env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: run the tests through scripts/test"))
}

fn tables(engine: &'static str) -> Database {
    let db = Database::with(
        engine,
        "create table s (id int primary key, day date, n varchar(9));
         create table t (id int primary key, day date, n int);
         insert into s values (1, '2027-01-01', '10'), (2, '2027-01-02', '20'), (3, '2027-01-03', '30');
         insert into t values (2, '2027-01-02', 0), (9, '2027-01-02', 0);",
    );
    db.file("job.yaml", JOB);
    db
}

/// The account and the address. A server on a unix socket gets a port that passes bytes on.
fn login(db: &Database) -> (String, String) {
    let (user, place) = db.url.split_once("://").unwrap().1.split_once('@').unwrap();
    let Some((_, socket)) = place.split_once("socket=") else { return (user.into(), place.into()) };
    let (listener, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), socket.to_owned());
    let place = format!("{}/{}", listener.local_addr().unwrap(), db.name);
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            client.set_nodelay(true).unwrap();
            let server = UnixStream::connect(&socket).unwrap();
            let (to_client, to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut &server, &mut &to_client));
            std::thread::spawn(move || {
                (std::io::copy(&mut &client, &mut &to_server), to_server.shutdown(Shutdown::Both))
            });
        }
    });
    (user.into(), place)
}

fn jdbc_url(db: &Database) -> String {
    let (user, place) = login(db);
    format!("jdbc:{}://{place}?user={user}", if db.engine == "postgres" { "postgresql" } else { "mariadb" })
}

/// `host` must sync the rows, and then refuse an empty source.
fn assert_syncs_and_refuses(db: &Database, host: impl Fn() -> Output) {
    let expected = db.query("select * from s where id < 3 order by id");
    let output = host();
    assert!(output.status.success(), "{}: {}{}", db.engine, stdout(&output), stderr(&output));
    assert_eq!(db.rows_of("t"), expected, "{}", db.engine);
    db.execute("delete from s");
    let output = host();
    let said = stdout(&output) + &stderr(&output);
    assert!(!output.status.success() && said.contains("the source is empty"), "{}: {said}", db.engine);
    assert_eq!(db.rows_of("t"), expected, "{}", db.engine);
}

#[test]
fn every_hook_form_runs_over_jdbc_as_kettle_sends_it() {
    let classes = tempfile::tempdir().unwrap();
    let compiled = Command::new("javac")
        .args(["-Xlint:all", "-Werror", "tests/hosts/Kettle.java", "-d"])
        .arg(classes.path())
        .status();
    assert!(compiled.unwrap().success());
    let drivers =
        ["mariadb-java-client", "postgresql"].map(|name| format!("{}/internal/lib/{name}.jar", tool("LIQUIBASE")));
    let class_path = format!("{}:{}", classes.path().display(), drivers.join(":"));
    for (engine, format) in
        itertools::iproduct!(chosen(&SERVERS), [Format::Script, Format::Statements, Format::Procedure])
    {
        let db = tables(engine);
        let printing = SqlOptions { format, params: vec!["day".into()], ..SqlOptions::default() };
        let logged = spec(&format!("{JOB}\n    log: sync_log\n    backup: true"));
        let printed = rowsync::sql(&logged, &db.options(), &printing).unwrap().replace("${day}", DAY);
        let statements = match format {
            Format::Script => split_naively(&printed.lines().filter(|line| !line.starts_with("--")).join("\n")),
            Format::Statements => serde_json::from_str(&printed).unwrap(),
            _ => db.run_script(&printed, true).map(|()| vec![format!("CALL rowsync_job('{DAY}')")]).unwrap(),
        };
        let file = db.file("statements", statements.iter().map(|statement| statement.trim()).join("\0"));
        let url = jdbc_url(&db);
        assert_syncs_and_refuses(&db, || {
            Command::new("java").args(["-cp", &class_path, "Kettle", &url]).arg(&file).output().unwrap()
        });
    }
}

#[test]
fn liquibase_runs_the_documented_changeset() {
    for engine in chosen(&["mysql", "oceanbase", "postgres"]) {
        let db = tables(engine);
        db.shell(&format!("mkdir sql\n{}", recipe("rowsync sql job.yaml --no-transaction --param day > sql/sync")));
        db.file("changelog.yaml", recipe("databaseChangeLog:"));
        let url = format!("--url={}", jdbc_url(&db));
        assert_syncs_and_refuses(&db, || {
            let mut liquibase = Command::new("bash");
            liquibase.arg(format!("{}/liquibase", tool("LIQUIBASE"))).current_dir(db.folder.path());
            // MariaDB's driver misreads what OceanBase says of the current database.
            let schemas = ["liquibase", "default"].map(|role| format!("--{role}-schema-name={}", db.name));
            liquibase
                .args(schemas.iter().filter(|_| engine == "oceanbase"))
                .args(["update", &url, "--changelog-file=changelog.yaml", &format!("-Dday={DAY}")])
                .output()
                .unwrap()
        });
    }
}

#[test]
#[ignore = "Airflow takes minutes to install: scripts/test --matrix"]
fn airflow_runs_the_documented_task() {
    let program = format!(
        "import json\nfrom pathlib import Path\n\
         from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator\n\
         {}task.render_template_fields({{'ds': '{DAY}'}})\ntask.execute({{}})",
        recipe("statements = json")
    );
    for engine in chosen(&SERVERS) {
        let db = tables(engine);
        db.shell("rowsync sql job.yaml --format statements --param day > job.json");
        let (user, place) = login(&db);
        let url = format!("{}://{user}@{place}", if engine == "postgres" { engine } else { "mysql" });
        assert_syncs_and_refuses(&db, || {
            let mut python = Command::new(tool("AIRFLOW"));
            python.args(["-c", &program]).current_dir(db.folder.path()).env("AIRFLOW_HOME", db.folder.path());
            python.env("AIRFLOW_CONN_SHOP", &url).env("SCARF_ANALYTICS", "false").output().unwrap()
        });
    }
}
