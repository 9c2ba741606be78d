//! Whole schemas and real data.

mod support;

use std::fmt::Write;

use rowsync::{Mode, Offline, Options, PlanOptions, SqlOptions, Strategy};
use support::{Database, ENGINES, SERVERS, chosen, spec};

/// A file of tests/shop, without the lines that name other engines.
fn shop(file: &str, engine: &str) -> String {
    let text = std::fs::read_to_string(format!("tests/shop/{file}.sql")).unwrap();
    let for_engine = |line: &str| match line.trim_start().strip_prefix("/* ").and_then(|rest| rest.split_once("*/")) {
        Some((engines, rest)) => engines.split(' ').any(|name| name == engine).then(|| rest.to_owned()),
        None => Some(line.to_owned()).filter(|line| !line.starts_with("--")),
    };
    text.lines().filter_map(for_engine).collect::<Vec<_>>().join("\n")
}

#[test]
fn init_leads_to_an_exact_mirror_of_a_drifted_shop() {
    for (engine, route) in itertools::iproduct!(chosen(&SERVERS), ["run", "staged", "script"]) {
        let db = Database::new(engine);
        let enter = |schema: &str| {
            db.query(&format!("{} {{db}}_{schema}", if engine == "postgres" { "SET search_path =" } else { "USE" }))
        };
        for schema in ["live", "copy"] {
            db.query(&format!("CREATE SCHEMA {{db}}_{schema}"));
            enter(schema);
            db.execute(&shop(if engine == "postgres" { "postgres" } else { "mysql" }, engine));
            db.execute(&shop("rows", engine));
        }
        enter("live");
        db.execute(&shop("drift", engine));
        let wanted = db.contents();
        enter("copy");
        assert!(wanted.len() >= 12 && db.contents() != wanted);

        let written =
            rowsync::init(Some(&db.url), &db.adapt("{db}_live"), &db.adapt("{db}_copy"), Mode::Mirror).unwrap();
        let options = Options { strategy: (route == "staged").then_some(Strategy::Staged), ..db.options() };
        let outcome = rowsync::check(&spec(&written), &options, &Offline::default()).and_then(|_| match route {
            "script" => rowsync::sql(&spec(&written), &options, &SqlOptions::default())
                .map(|script| db.run_script(&script, true).unwrap()),
            _ => rowsync::run(&spec(&written), &options).map(drop),
        });
        outcome.unwrap_or_else(|error| panic!("{engine} {route}: {error}"));
        assert_eq!(db.contents(), wanted, "{engine} {route}");
    }
}

#[test]
fn init_into_an_empty_schema_creates_the_tables() {
    for engine in chosen(&SERVERS) {
        let db = Database::new(engine);
        db.execute(
            "create schema {db}_live;
             create schema {db}_copy;
             create table {db}_live.item (id int primary key, name varchar(9));
             create table {db}_live.note (body varchar(9));
             insert into {db}_live.item values (1, 'a');
             insert into {db}_live.note values ('b'), ('b');",
        );
        let written =
            rowsync::init(Some(&db.url), &db.adapt("{db}_live"), &db.adapt("{db}_copy"), Mode::Mirror).unwrap();
        rowsync::run(&spec(&written), &db.options()).unwrap_or_else(|error| panic!("{engine}: {error}\n{written}"));
        for table in ["item", "note"] {
            let [copy, live] = ["copy", "live"].map(|side| db.query(&format!("select * from {{db}}_{side}.{table}")));
            assert_eq!(copy, live, "{engine}");
        }
    }
}

/// SQLite has one schema, so the source tables stand beside the targets, and `init` pairs them one by one.
#[test]
fn init_mirrors_the_shop_table_by_table_on_sqlite() {
    for engine in chosen(&["sqlite"]) {
        let (live, copy) = (Database::new(engine), Database::new(engine));
        for db in [&live, &copy] {
            db.execute(&format!("{}\n{}", shop("sqlite", engine), shop("rows", engine)));
        }
        live.execute(&shop("drift", engine));
        copy.query(&format!("ATTACH '{}' AS live", live.url.trim_start_matches("sqlite://")));
        let mut written = "defaults: {mode: mirror}\nsyncs:\n".to_owned();
        for table in live.tables() {
            copy.query(&format!("CREATE TABLE new_{table} AS SELECT * FROM live.{table}"));
            written += rowsync::init(Some(&copy.url), &format!("new_{table}"), &table, Mode::Mirror)
                .unwrap()
                .split_once("syncs:\n")
                .unwrap()
                .1;
        }
        rowsync::run(&spec(&written), &copy.options()).unwrap();
        live.tables().iter().for_each(|table| assert_eq!(copy.rows_of(table), live.rows_of(table), "{table}"));
    }
}

#[test]
fn init_suggests_and_says_what_it_could_not_match() {
    for engine in chosen(&ENGINES) {
        let db = Database::new(engine);
        db.execute(
            "create table s (sku varchar(9), `unitPrice` int, updated_at datetime, extra int);
             create table t (sku varchar(9) not null unique, unit_price int, updated_at datetime, deleted_at datetime, note text)",
        );
        let written = rowsync::init(Some(&db.url), "s", "t", Mode::Mirror).unwrap();
        for line in [
            "key: [sku]",
            "map: {unit_price: unitPrice}",
            "exclude: [extra]",
            "# track: {deleted_at: deleted_at}",
            "# watermark: updated_at",
            "left alone: note",
        ] {
            assert!(written.contains(line), "{engine}: {written}");
        }
        let findings = rowsync::check(
            &spec(&written.replace("# track", "track").replace("# watermark", "watermark")),
            &db.options(),
            &Offline::default(),
        )
        .unwrap();
        let create = findings
            .warnings
            .iter()
            .find(|warning| warning.contains("watermark"))
            .unwrap()
            .split_once("To add one: ")
            .unwrap()
            .1;
        db.query(create);
    }
}

#[test]
fn a_stored_comparison_is_a_change_feed() {
    for engine in chosen(&ENGINES) {
        let db = Database::new(engine);
        db.execute(
            "create table s (id int primary key, v int);
             create table t (id int primary key, v int);
             insert into s values (1, 1), (2, 20), (4, 4);
             insert into t values (1, 1), (2, 2), (3, 3)",
        );
        let into = |table: &str| {
            rowsync::plan(
                &spec("syncs: [{source: s, target: t, mode: mirror}]"),
                &db.options(),
                &PlanOptions { into: Some(table.into()), ..PlanOptions::default() },
            )
        };
        db.execute("create table precious (id int)");
        assert!(
            into("precious").is_err() && into("s").is_err() && into("diff").is_ok() && into("diff").is_ok(),
            "{engine}"
        );
        assert_eq!(
            db.query("select rowsync_op from diff order by id").concat(),
            ["identical", "changed", "deleted", "new"].map(|flag| Some(flag.to_owned()))
        );
        rowsync::run(&spec("syncs: [{source: diff, target: t, mode: changes}]"), &db.options()).unwrap();
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
    }
}

#[test]
fn rows_are_spread_over_256_shards_and_gathered_again() {
    let text = "syncs:
      - {source: s, target: {tables: 'part_{000..255}', shard_by: owner % 256}, mode: mirror, create: true}
      - {source: {tables: 'part_{000..255}'}, target: t, mode: mirror}";
    for engine in chosen(&ENGINES) {
        let db = Database::new(engine);
        db.execute(&format!("create table s (id int primary key, owner int);\ncreate table t (id int primary key, owner int);\ninsert into s select n, n from {}", db.numbers(600)));
        rowsync::run(&spec(text), &db.options()).unwrap_or_else(|error| panic!("{engine}: {error}"));
        db.execute("update s set owner = owner + 1 where id <= 10;\ndelete from s where id > 590");
        let report = rowsync::run(&spec(text), &db.options()).unwrap_or_else(|error| panic!("{engine}: {error}"));
        assert!(
            report.syncs.iter().all(|sync| (sync.inserted, sync.updated, sync.deleted) == (0, 10, 10)),
            "{engine}: {report:?}"
        );
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{engine}");
        assert_eq!(db.value("select count(*) from part_011"), "4", "{engine}");
    }
}

/// The subdivisions of ISO 3166-2 as two releases of pycountry ship them, from Debian's iso-codes project.
#[test]
fn iso_3166_2_is_mirrored_from_one_edition_to_the_next() {
    let folder =
        std::env::var("ROWSYNC_TEST_ISO").expect("ROWSYNC_TEST_ISO names the data: run the tests through scripts/test");
    for engine in chosen(&ENGINES) {
        let db = Database::new(engine);
        for (table, release) in [("t", "22.3.5"), ("s", "24.6.1")] {
            let data: serde_json::Value = serde_json::from_slice(
                &std::fs::read(format!("{folder}/{release}/pycountry/databases/iso3166-2.json")).unwrap(),
            )
            .unwrap();
            let mut values = String::new();
            for entry in data["3166-2"].as_array().unwrap() {
                let [code, name, kind] =
                    ["code", "name", "type"].map(|field| entry[field].as_str().unwrap().replace('\'', "''"));
                write!(values, ",('{code}', '{name}', '{kind}')").unwrap();
            }
            db.query(&format!(
                "create table {table} (code varchar(10) primary key, name varchar(200), type varchar(100))"
            ));
            db.client.query(&format!("insert into {table} values {}", &values[1..]));
        }
        let sync = rowsync::run(&spec("syncs: [{source: s, target: t, mode: mirror}]"), &db.options())
            .unwrap()
            .syncs
            .remove(0);
        assert_eq!((sync.inserted, sync.updated, sync.deleted), (83, 76, 160), "{engine}");
        assert!(db.rows_of("t") == db.rows_of("s"), "{engine}");
    }
}
