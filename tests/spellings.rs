//! Each line of `spellings/` gives in a sync what the server makes of it by hand. `⏎` stands for a line break.

mod support;

use support::{Database, ENGINES, chosen, stderr};

const TABLES: &str = "
    create table s (id int primary key, n int, v varchar(9), at datetime, day int);
    insert into s values (1, 7, ' x ', '2020-01-02 03:04:05', 3), (2, 1, null, '2021-03-04 00:00:00', 4);
    create table people (id int primary key, name varchar(9));
    insert into people values (1, 'Ann'), (2, 'Bob');
";

fn spellings(db: &Database) -> Vec<String> {
    let own = match db.engine {
        "postgres" => include_str!("spellings/postgres.sql"),
        "sqlite" => include_str!("spellings/sqlite.sql"),
        _ => include_str!("spellings/mysql.sql"),
    };
    include_str!("spellings/all.sql").lines().chain(own.lines()).map(|line| line.replace('⏎', "\n")).collect()
}

#[test]
fn an_expression_means_what_it_means_by_hand() {
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLES);
        let text_type = if db.is_mysql_like() { "char" } else { "text" };
        let values: Vec<_> = spellings(&db).iter().map(|sql| format!("cast(({sql}\n) as {text_type})")).collect();
        let columns: Vec<_> = (0..values.len()).map(|at| format!("c{at}")).collect();
        db.execute(&format!("create table t (id int primary key, {} text);", columns.join(" text, ")));
        let map: serde_json::Map<_, _> =
            columns.iter().cloned().zip(values.iter().map(|sql| sql.clone().into())).collect();
        for strategy in ["direct", "staged"] {
            let sync = serde_json::json!({"source": "s", "target": "t", "mode": "mirror", "new_columns": "ignore", "map": map});
            let spec = serde_json::json!({"vars": {"text": "a;'b", "number": 1}, "syncs": [sync]});
            db.execute("delete from t;");
            let output = db.rowsync("run", &format!("{spec:#}")).args(["--strategy", strategy]).output().unwrap();
            assert!(output.status.success(), "{engine}: {}", stderr(&output));
            for (column, sql) in columns.iter().zip(&values) {
                let by_hand = sql.replace(":text", "'a;''b'").replace(":number", "1");
                let expected = db.client.query(&format!("select {by_hand} from s order by id"));
                assert_eq!(db.query(&format!("select {column} from t order by id")), expected, "{engine}: {sql}");
            }
        }
    }
}

#[test]
fn a_variable_that_is_never_used_is_an_error() {
    let db = Database::with("sqlite", &format!("{TABLES}create table t (id int primary key);"));
    let cases: [(&str, &[&str], Option<&str>); 6] = [
        ("v = :day", &["--var", "day=a"], None),
        ("v = :day or v = ':day'", &[], None),
        ("v = ':day'", &[], Some("inside quotes")),
        ("v = :day", &["--var", "dya=a"], Some("never uses `dya`")),
        ("v = :day", &["--var", "day=a", "--var", "day=b"], Some("twice")),
        ("v = :day", &["--var", "other=t", "--only", "first"], None),
    ];
    for (filter, arguments, complaint) in cases {
        let spec = format!(
            "vars: {{day: x, other: t}}\ndefaults: {{mode: upsert, new_columns: ignore}}\nsyncs:
  - {{name: first, source: {{table: s, where: \"{filter}\"}}, target: t}}
  - {{source: people, target: '${{other}}'}}"
        );
        let output = db.rowsync("run", &spec).args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(if complaint.is_some() { 2 } else { 0 }), "{}", stderr(&output));
        assert!(stderr(&output).contains(complaint.unwrap_or_default()), "{}", stderr(&output));
    }
}
