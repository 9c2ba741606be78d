use itertools::Itertools;

use crate::{
    dialect::Dialect,
    schema::{Catalog, TableName, Wanted},
    sql::mutation::mutants,
};

fn name(written: &str) -> TableName {
    let (schema, name) = written.split_once('.').unwrap_or(("", written));
    TableName { schema: schema.into(), name: name.into() }
}

/// Its columns, with `!` for NOT NULL, then its unique indexes and its parents. Or else the error.
fn shape(dialect: &str, ddl: &str, table: &str) -> String {
    let dialect = Dialect::load(dialect, None).unwrap();
    let wanted = Wanted { tables: vec![name(table)], ..Wanted::default() };
    let found = Catalog::from_dump("f.sql", ddl.as_bytes(), &dialect, &wanted)
        .and_then(|catalog| Ok((catalog.find(&name(table), &dialect)?, catalog)));
    let (table, catalog) = match found {
        Ok((Some(table), catalog)) => (table, catalog),
        Ok((None, _)) => return "missing".into(),
        Err(error) => return error.message,
    };
    let columns = table
        .columns
        .iter()
        .map(|column| format!("{} {}{}", column.name, column.declared, if column.not_null { "!" } else { "" }));
    let indexes = table.unique_indexes().map(|index| format!("({})", index.columns.join(" ")));
    let parents =
        catalog.foreign_keys.of(&table.name).map(|key| format!("{} -> {}", key.columns.join(" "), key.parent));
    columns.chain(indexes).chain(parents).join(", ")
}

const CASES: [(&str, &str, &str, &str); 21] = [
    (
        "postgres",
        "create table w (a int primary key) partition by list (a); create table t (a int not null); alter table only w attach partition t default",
        "t",
        "a int!, (a)",
    ),
    (
        "postgres",
        "create table t (id serial4, fulltext tsvector, key int, tags _text null)",
        "t",
        "id integer!, fulltext tsvector, key int, tags _text",
    ),
    (
        "postgres",
        "create table p (a int); create table t (b int) inherits (p); alter table p add c int, alter a set not null",
        "t",
        "a int!, b int, c int",
    ),
    (
        "postgres",
        "set search_path = a; create table t (x int); set search_path to b, a; alter table t rename x to y",
        "a.t",
        "y int",
    ),
    (
        "postgres",
        "create table t (a int primary key, b int unique); alter table t drop constraint t_pkey, alter b type text",
        "t",
        "a int, b text, (b)",
    ),
    (
        "postgres",
        "create table t (a int);\ncopy t from stdin;\nit's\n\\.\nalter table t add b int;",
        "t",
        "a int, b int",
    ),
    ("postgres", "create table m (a int primary key); create table t (like m, b int)", "t", "a int!, b int"),
    ("postgres", "create table t (a int); drop table if exists u, t cascade", "t", "missing"),
    (
        "mysql",
        "create table t (a int, b int, unique (b)); alter table t change b c bigint not null first, drop a, add d date after c",
        "t",
        "c bigint!, d date, (c)",
    ),
    (
        "mysql",
        "create table p (id int key); create table c (p int, foreign key (p) references p (id)); rename table p to q",
        "c",
        "p int, p -> q",
    ),
    (
        "mysql",
        "create table p (id int key); create table c (p int, foreign key (p) references p (id))",
        "shop.c",
        "p int, p -> shop.p",
    ),
    (
        "mysql",
        "create table t (a int);\nDELIMITER $$\ncreate procedure p() begin select 1; drop table t; end$$\nDELIMITER ;\nalter table t add b int",
        "t",
        "a int, b int",
    ),
    ("mariadb", "create table t (a date, b date, period for p (a, b))", "t", "a date, b date"),
    (
        "oceanbase",
        "create table t (e VECTOR(3), vector int, VECTOR KEY near (e) WITH (TYPE=HNSW) BLOCK_SIZE 16384)",
        "t",
        "e VECTOR(3), vector int",
    ),
    (
        "oceanbase-oracle",
        "create table t (id number(9), v date);\nPROMPT t's keys\nalter table t add (constraint k primary key (id) enable validate);\nalter table t modify (v not null enable)",
        "t",
        "ID number(9)!, V date!, (ID)",
    ),
    (
        "oceanbase-oracle",
        "create table t (id int, unique (id) disable);\nbegin\n  null;\nend;\n/\nalter table t add v date;",
        "t",
        "ID int, V date",
    ),
    ("mysql", "create table u (a int oddly); create table t (a int)", "t", "a int"),
    (
        "mysql",
        "create table t (\n  a int,\n  b int oddly\n)",
        "t",
        "f.sql, line 3: cannot read `oddly` as MySQL DDL of `t`",
    ),
    (
        "postgres",
        "create table t (a int);\nalter table t twist a;",
        "t",
        "f.sql, line 2: cannot read `twist a;` as PostgreSQL DDL of `t`",
    ),
    (
        "postgres",
        "create table t (a int) inherits (gone)",
        "t",
        "f.sql, line 1: cannot read `gone)` as PostgreSQL DDL of `t`",
    ),
    (
        "sqlite",
        "create table t (a int,",
        "t",
        "f.sql, line 1: cannot read `create table t (a int,` as SQLite DDL of `t`",
    ),
];

#[test]
fn ddl_gives_the_table_that_it_would_make_or_an_error_with_its_line() {
    for (dialect, ddl, table, expected) in CASES {
        assert_eq!(shape(dialect, ddl, table), expected, "{ddl}");
    }
}

#[test]
fn a_character_set_has_the_usual_collation_of_the_version() {
    for (version, collation) in [("5.7", "utf8mb4_general_ci"), ("8.4", "utf8mb4_0900_ai_ci")] {
        let dialect = Dialect::load("mysql", Some(version)).unwrap();
        let catalog =
            Catalog::from_ddl("", "create table t (v text) DEFAULT CHARACTER SET = utf8mb4", &dialect).unwrap();
        assert_eq!(catalog.tables[0].columns[0].collation.as_deref(), Some(collation));
    }
}

#[test]
fn no_mutant_panics() {
    let files = [
        include_str!("../../../tests/dumps/mysql.sql"),
        include_str!("../../../tests/dumps/mariadb.sql"),
        include_str!("../../../tests/dumps/postgres.sql"),
        include_str!("../../../tests/dumps/sqlite.sql"),
    ];
    let seeds = CASES.iter().map(|case| case.1).chain(files).collect_vec();
    let wanted = Wanted { tables: vec![name("shop.t")], ..Wanted::default() };
    for dialect in Dialect::names().map(|name| Dialect::load(name, None).unwrap()) {
        let read = |ddl: &String| {
            std::panic::catch_unwind(|| Catalog::from_dump("", ddl.as_bytes(), &dialect, &wanted).is_ok())
        };
        let readable = mutants(&seeds).filter(|ddl| read(ddl).unwrap_or_else(|_| panic!("{}: {ddl}", dialect.title)));
        assert!(readable.count() > 0);
    }
}
