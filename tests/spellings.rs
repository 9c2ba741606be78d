//! Each line of `spellings/` gives in a sync what the server makes of it by hand, wherever a spec takes SQL.
//! `⏎` stands for a line break. A line that a server refuses by hand is left out for that server.

#[allow(dead_code, reason = "only some routes are taken")]
#[path = "support/routes.rs"]
mod routes;
mod support;

use itertools::Itertools;
use routes::Route;
use rowsync::{Options, Strategy};
use serde_json::{Value, json};
use support::{Database, ENGINES, Rows, chosen, spec, stderr};

/// Enough for three key ranges.
const ROWS: u64 = 44_000;
/// Two neighbours in each 4,000 rows, so that slow subqueries stay affordable.
const SAMPLE: &str = "id % 4000 in (1, 2)";
const LINES_IN_A_SYNC: usize = 64;
const TEXT: &str = "a;'b $rowsync_step$ $$ -- /*";

fn database(engine: &'static str) -> Database {
    let db = Database::with(
        engine,
        "create table s (id int primary key, n int, v varchar(9), at datetime, day int, note int);
         create table people (id int primary key, name varchar(9));
         create table tried (result text);
         create index people_by_name on people (name);
         insert into people values (1, 'Ann'), (2, 'Bob');",
    );
    db.execute(&format!(
        "insert into s select n, n % 9, ' x ', '2020-01-02 03:04:05', 1 + n % 7, 0 from {};
         update s set v = null, at = '2021-03-04 00:00:00' where id % 3 = 2;
         {};",
        db.numbers(ROWS),
        if db.is_mysql_like() { "analyze table s" } else { "analyze s" }
    ));
    db
}

fn by_hand(sql: &str) -> String {
    sql.replace(":text", &format!("'{}'", TEXT.replace('\'', "''"))).replace(":number", "1")
}

/// Each as text.
fn accepted_lines(db: &Database) -> Vec<String> {
    let own = match db.engine {
        "postgres" => include_str!("spellings/postgres.sql"),
        "sqlite" => include_str!("spellings/sqlite.sql"),
        _ => include_str!("spellings/mysql.sql"),
    };
    let text_type = if db.is_mysql_like() { "char" } else { "text" };
    let lines = include_str!("spellings/all.sql").lines().chain(own.lines());
    // These two run a subquery for every row, before the filter, so a search of `s` itself takes minutes.
    let is_affordable =
        |line: &&str| !["mariadb", "oceanbase"].contains(&db.engine) || !has_word(line, "(from|join) s");
    lines
        .filter(is_affordable)
        .map(|line| format!("cast(({}\n) as {text_type})", line.replace('⏎', "\n")))
        .filter(|sql| {
            db.client.try_query(&format!("insert into tried select {} from s where {SAMPLE}", by_hand(sql))).is_ok()
        })
        .collect()
}

fn has_word(sql: &str, words: &str) -> bool {
    regex::Regex::new(&format!(r"(?i)\b({words})\b")).unwrap().is_match(sql)
}

/// A bare column beside rows of an unknown shape. On the target's side, rowsync asks for its table's name.
fn is_ambiguous(sql: &str) -> bool {
    has_word(
        sql,
        "values|generate_series|unnest|jsonb?_(each|array_elements)\\w*|string_to_table|regexp_split_to_table",
    ) && has_word(sql, "select")
}

/// A sync that puts `lines` in one place of a spec.
struct Trial {
    place: &'static str,
    lines: Vec<String>,
    sync: Value,
    reset: &'static str,
    result: &'static str,
    expected: Rows,
}

/// The places that give values: each line fills a column of `t`.
fn value_trials(db: &Database, lines: &[String]) -> Vec<Trial> {
    let columns = (0..lines.len()).map(|at| format!("c{at}")).collect_vec();
    db.execute(&format!(
        "drop table if exists t;\ncreate table t (id int primary key, {} text);",
        columns.join(" text, ")
    ));
    let named = lines.iter().zip(&columns).map(|(sql, column)| format!("{sql} as {column}")).join(", ");
    let query = format!("select id, {named} from s where {SAMPLE}");
    let map: serde_json::Map<_, _> = columns.into_iter().zip(lines.iter().map(|sql| json!(sql))).collect();
    let expected = db.client.query(&format!("{} order by id", by_hand(&query)));
    let syncs = [
        ("map", json!({"source": {"table": "s", "where": SAMPLE}, "target": "t", "map": map})),
        ("query", json!({"source": {"query": query}, "target": "t"})),
        ("hook", json!({"source": "people", "target": "t", "apply": [], "post_sql": format!("insert into t {query}")})),
    ];
    let trial = |(place, sync)| Trial {
        place,
        lines: lines.to_vec(),
        sync,
        reset: "delete from t;\ninsert into t (id) values (-1);",
        result: "select * from t where id > 0 order by id",
        expected: expected.clone(),
    };
    syncs.map(trial).into()
}

/// A condition that holds for the second row of each sampled pair, if every line has its value by hand.
fn picks_the_second(db: &Database, lines: &[String], table: &str) -> String {
    let parts = lines.iter().map(|sql| format!("coalesce({sql}, '-')"));
    let joined = match db.is_mysql_like() {
        true => format!("md5(concat(id, {}))", parts.map(|part| format!("hex({part})")).join(", ")),
        false => format!("id || {}", parts.collect_vec().join(" || ")),
    };
    db.execute(&format!("drop table if exists {table};"));
    db.client
        .query(&format!("create table {table} as select {} as joined from s where id % 4000 = 2", by_hand(&joined)));
    format!("case when {SAMPLE} then {joined} in (select joined from {table}) else false end")
}

/// The places that choose rows.
fn choice_trials(db: &Database, lines: &[String]) -> Vec<Trial> {
    let per_row = lines.iter().filter(|sql| !sql.contains(") over (")).cloned().collect_vec();
    // A row on its way into a table has neither that table's name nor a row id.
    let portable =
        per_row.iter().filter(|sql| !has_word(sql, "s|_?rowid_?|oid") && !is_ambiguous(sql)).cloned().collect_vec();
    let (picks, picks_anywhere) = (picks_the_second(db, &per_row, "wanted"), picks_the_second(db, &portable, "placed"));
    let stored = per_row
        .iter()
        .filter(|sql| {
            !has_word(sql, r"_?rowid_?|oid|from s|to_jsonb|row_to_json|s\)\.n|having.*s\.n") && !is_ambiguous(sql)
        })
        .cloned()
        .collect_vec();
    let picks_stored = picks_the_second(db, &stored, "owned");
    let expected = db.query("select id from s where id % 4000 = 2 order by id");
    let sampled = json!({"table": "s", "where": SAMPLE});
    let trial = |place, lines: &[String], sync, reset, result| Trial {
        place,
        lines: lines.to_vec(),
        sync,
        reset,
        result,
        expected: expected.clone(),
    };
    let clear = "delete from u0;\ndelete from u1;\ninsert into u0 (id, note) values (-1, -1);";
    let filled = "select id from u0 where id > 0 order by id";
    let dedupe = format!("case when {picks} then 0 else 1 end, id");
    let shards = json!({"tables": "u{0..1}", "shard_by": format!("case when {picks_anywhere} then 0 else 1 end")});
    vec![
        trial(
            "source.where",
            &per_row,
            json!({"source": {"table": "s", "where": picks}, "target": "u0"}),
            clear,
            filled,
        ),
        trial(
            "dedupe",
            &per_row,
            json!({"source": sampled, "target": "u0", "key": "note", "map": {"note": "id - id % 4000"}, "dedupe": dedupe}),
            clear,
            filled,
        ),
        trial("shard_by", &portable, json!({"source": sampled, "target": shards}), clear, filled),
        trial(
            "target.where",
            &stored,
            json!({"source": "noted", "target": {"table": "s", "where": picks_stored}, "mode": "mirror"}),
            "update s set note = 0 where id % 4000 = 2;",
            "select id from s where note = 1 order by id",
        ),
    ]
}

impl Trial {
    fn failure(&self, db: &Database, route: &str) -> Option<String> {
        db.execute(self.reset);
        let document = json!({
            "vars": {"text": TEXT, "number": 1},
            "defaults": {"mode": "upsert", "new_columns": "ignore", "statement_timeout": "1m"},
            "post_sql": "select :text, :number",
            "syncs": [self.sync],
        });
        let options = Options { strategy: (route == "run").then_some(Strategy::Direct), ..Options::default() };
        let options = if self.place == "shard_by" { Options::default() } else { options };
        let route = Route { name: route, database: db, spec: &spec(&format!("{document:#}")), undo: false };
        if let Err(failure) = route.sync(&options) {
            return Some(failure.to_string().chars().take(400).collect());
        }
        let found = db.query(self.result);
        if found.len() != self.expected.len() || db.value("select count(*) from s") != ROWS.to_string() {
            return Some(format!("other rows, by one of the lines from {:?} on", self.lines[0]));
        }
        let cells = |rows: &Rows| rows.iter().flat_map(|row| row.clone().into_iter().enumerate()).collect_vec();
        let ((at, found), (_, expected)) =
            cells(&found).into_iter().zip(cells(&self.expected)).find(|(a, b)| a != b)?;
        Some(format!("{found:?} for {expected:?} at {:?}", self.lines[at.saturating_sub(1)]))
    }
}

fn failures_on(engine: &'static str) -> Vec<String> {
    let db = &database(engine);
    let columns = "(id int primary key, n int, v varchar(9), at datetime, day int, note int)";
    db.execute(&format!(
        "create table u0 {columns};\ncreate table u1 {columns};\ncreate table noted {columns};
         insert into noted select id, n, v, at, day, 1 from s where id % 4000 = 2;"
    ));
    let lines = accepted_lines(db);
    println!("{engine} accepts {} lines", lines.len());
    assert!(lines.len() > 200, "{engine} accepts only {} lines", lines.len());
    let routes = ["run", "staged", "script", "procedure"].into_iter().filter(|route| Route::exists(route, engine));
    let mut failures = Vec::new();
    for lines in lines.chunks(LINES_IN_A_SYNC) {
        let trials = value_trials(db, lines).into_iter().chain(choice_trials(db, lines));
        for (trial, route) in trials.collect_vec().iter().cartesian_product(routes.clone()) {
            if trial.place == "dedupe" && support::is_mysql_5(engine) {
                continue;
            }
            failures.extend(trial.failure(db, route).map(|what| format!("{engine}, {}, {route}: {what}", trial.place)));
        }
    }
    failures
}

#[test]
fn a_piece_of_sql_means_what_it_means_by_hand() {
    let failures = std::thread::scope(|scope| {
        let threads = chosen(&ENGINES).into_iter().map(|engine| scope.spawn(move || failures_on(engine))).collect_vec();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect_vec()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_variable_that_is_never_used_is_an_error() {
    let db = Database::with(
        "sqlite",
        "create table s (id int primary key, v text);
 create table people (id int primary key);
 create table t (id int primary key);",
    );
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
