//! The catalog read from an engine's dump equals the one read from the engine.

#[path = "../../../tests/support/mod.rs"]
mod support;

use itertools::Itertools;

use crate::{
    db::{Address, Connection},
    dialect::Dialect,
    emit::Printer,
    schema::{Catalog, Column, ColumnDefault, Table, TableName, Wanted},
};
use support::{Database, ENGINES, chosen};

struct Both {
    live: Catalog,
    dumped: Catalog,
    dialect: Dialect,
}

fn live_catalog(db: &Database) -> (Catalog, Dialect) {
    let home = match db.engine {
        "postgres" => "public",
        "sqlite" => "main",
        _ => &db.name,
    };
    let wanted = Wanted { schemas: vec![home.to_owned()], ..Wanted::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (live, sql) = runtime.block_on(async {
        let address = Address::parse(&db.url).unwrap();
        let mut connection = Connection::open(&address).await.unwrap();
        let sql = Printer::new(connection.dialect(&address).await.unwrap());
        let live = Catalog::read(&mut connection, &sql, &wanted).await.unwrap();
        connection.close().await;
        (live, sql)
    });
    (live, sql.dialect.clone())
}

impl Both {
    fn of(db: &Database) -> Self {
        let (live, dialect) = live_catalog(db);
        let dumped = Catalog::from_dump("dump.sql", db.dump().as_bytes(), &dialect, &Wanted::default()).unwrap();
        Self { live, dumped, dialect }
    }

    fn table(&self, name: &str) -> std::rc::Rc<Table> {
        self.live.find(&TableName { schema: String::new(), name: name.into() }, &self.dialect).unwrap().unwrap()
    }

    fn column(&self, table: &str, name: &str) -> Column {
        self.table(table).column(name).unwrap().clone()
    }

    /// Each fact that only one of them has.
    fn differences(&self) -> Vec<String> {
        let (live, dumped) = (self.facts(&self.live), self.facts(&self.dumped));
        assert!(!live.is_empty());
        let only = |side: &str, own: &[String], other: &[String]| {
            own.iter().filter(|fact| !other.contains(fact)).map(|fact| format!("{fact} ({side})")).collect_vec()
        };
        [only("live", &live, &dumped), only("dump", &dumped, &live)].concat().into_iter().sorted().collect()
    }

    fn facts(&self, catalog: &Catalog) -> Vec<String> {
        let mut facts = Vec::new();
        for table in catalog.tables.values().filter(|table| table.name.name != "sqlite_sequence") {
            let name = &table.name.name;
            for (at, column) in table.columns.iter().enumerate() {
                facts.push(match table.is_view {
                    // A dump does not tell the types of a view's expressions.
                    true => format!("{name}.{at} {} {}", column.name, column.not_null),
                    false => format!("{name}.{at} {:?}", self.comparable(&table.name, column)),
                });
            }
            let indexes =
                table.indexes.iter().map(|index| crate::schema::Index { name: String::new(), ..index.clone() });
            facts.extend(indexes.map(|index| format!("{name} {index:?}")));
            let rest = Table { columns: Vec::new(), indexes: Vec::new(), ..Table::clone(table) };
            facts
                .push(format!("{:?}", Table { name: TableName { schema: String::new(), name: name.clone() }, ..rest }));
        }
        for key in catalog.foreign_keys.iter() {
            let bare = |table: &TableName| TableName { schema: String::new(), name: table.name.clone() };
            facts.push(format!(
                "{:?}",
                crate::schema::ForeignKey { child: bare(&key.child), parent: bare(&key.parent), ..key.clone() }
            ));
        }
        // pg_dump qualifies every name.
        facts.into_iter().map(|fact| fact.replace("public.", "")).collect()
    }

    /// Leaves out what may differ: the case of a type, and a default that one side admits it cannot read.
    fn comparable(&self, table: &TableName, column: &Column) -> Column {
        let is_unreadable = |catalog: &Catalog| {
            let table = catalog.names.alike(&table.name).next().and_then(|name| catalog.tables.get(name));
            table
                .and_then(|table| table.column(&column.name))
                .is_some_and(|own| own.default == Some(ColumnDefault::Unreadable))
        };
        let mut column = Column { declared: column.declared.to_lowercase().replace(", ", ","), ..column.clone() };
        if is_unreadable(&self.live) || is_unreadable(&self.dumped) {
            column.default = column.default.and(Some(ColumnDefault::Unreadable));
        }
        column
    }
}

fn awkward(engine: &'static str) -> Option<Both> {
    let engine = chosen(&[engine]).pop().filter(|engine| !support::is_mysql_5(engine))?;
    let db = Database::new(engine);
    let path = format!("{}/tests/dumps/{engine}.sql", env!("CARGO_MANIFEST_DIR"));
    for statement in std::fs::read_to_string(path).unwrap().split(";\n").filter(|text| !text.trim().is_empty()) {
        // A statement that starts with a version is for servers from that one on.
        let since = statement.trim().strip_prefix("-- since ").and_then(|rest| rest.lines().next());
        let number = |text: &str| {
            text.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse::<u32>().ok()).collect_vec()
        };
        if since.is_none_or(|since| number(&db.version()) >= number(since)) {
            db.client.query(statement);
        }
    }
    let both = Both::of(&db);
    assert!(both.differences().is_empty(), "{}", both.differences().join("\n"));
    Some(both)
}

fn constant(sql: &str) -> Option<ColumnDefault> {
    Some(ColumnDefault::Constant(sql.to_owned()))
}

fn assert_exact_defaults(both: &Both) {
    assert_eq!(both.column("defaults", "emoji").default, constant("'😀x'"));
    assert_eq!(both.column("defaults", "required").default, constant("'😀?'"));
    assert_eq!(both.column("defaults", "bytes").default, constant("X'61FF00'"));
    assert_eq!(both.column("defaults", "clock_text").default, constant("'CURRENT_TIMESTAMP'"));
    assert!(matches!(both.column("defaults", "clock").default, Some(ColumnDefault::Computed(_))));
}

#[test]
fn mysql_and_its_dump_agree() {
    let Some(both) = awkward("mysql") else { return };
    assert_exact_defaults(&both);
    assert!(both.column("defaults", "mood").lossy_members);
    assert_eq!(both.table("child").triggers[0].sets, ["at", "key"]);
    assert!(!both.column("joined", "id").not_null);
    assert!(both.table("keyless").columns.len() == 1 && both.table("keyless").indexes.is_empty());
}

#[test]
fn mariadb_and_its_dump_agree() {
    let Some(both) = awkward("mariadb") else { return };
    assert_exact_defaults(&both);
    assert!(both.column("versioned", "till").generated);
    assert_eq!(both.table("versioned").primary_key().unwrap().columns, ["id"]);
}

#[test]
fn oceanbase_and_its_dump_agree() {
    let Some(both) = awkward("oceanbase") else { return };
    assert_exact_defaults(&both);
}

#[test]
fn members_and_defaults_are_exact_in_a_table_with_rows() {
    for engine in chosen(&["mysql", "mariadb", "oceanbase"]) {
        let db = Database::new(engine);
        db.client
            .query(r"create table t (e enum('a\\b', 'c''d', 'e''f'), v char(1) not null default '?') charset utf8mb4");
        db.client.query("insert into t values (null, 'x')");
        let (live, _) = live_catalog(&db);
        let columns = &live.tables[0].columns;
        assert_eq!(
            columns[0].kind,
            crate::schema::Kind::Enum([r"a\b", "c'd", "e'f"].map(String::from).into()),
            "{engine}"
        );
        assert_eq!(columns[1].default, constant("'?'"), "{engine}");
    }
}

#[test]
fn postgres_and_its_dump_agree() {
    let Some(both) = awkward("postgres") else { return };
    let (parent, parted) = (both.table("parent"), both.table("parted"));
    assert!(
        parent.row_security && parent.has_rules && !both.table("priced").heirs.is_empty() && parted.heirs.is_empty()
    );
    assert!(parent.indexes.iter().any(|index| index.nulls_equal));
    assert_eq!(both.column("parent", "ticket").sequence.as_deref(), Some("tickets"));
    assert_eq!(parent.triggers.iter().flat_map(|trigger| &trigger.sets).collect_vec(), ["fulltext", "at", "note"]);
    assert_eq!(parted.triggers.len(), 2);
    assert!(both.live.foreign_keys.of(&parted.name).exactly_one().is_ok_and(|key| key.deferrable));
    assert!(!both.column("priced", "price").not_null);
}

#[test]
fn sqlite_and_its_dump_agree() {
    let Some(both) = awkward("sqlite") else { return };
    assert_eq!(both.table("child").triggers[0].sets, ["at"]);
    assert!(both.live.foreign_keys.iter().any(|key| key.name == "up" && key.deferrable));
}

/// Each type with defaults that it can have.
fn types(engine: &str) -> Vec<(&'static str, &'static [&'static str])> {
    let mut types: Vec<(&str, &[&str])> = vec![
        ("int", &["0", "-7"]),
        ("decimal(7,2)", &["1.50", "-0.25"]),
        ("varchar(20)", &["''", "'it''s'", "'a;b'", "'NULL'", "'é, (x'", r"'a\\b'", "'a\nb'", "'-- no'"]),
        ("char(3)", &["'a'"]),
        ("date", &["'2020-01-02'"]),
        ("double precision", &["1.5"]),
    ];
    types.extend(match engine {
        "postgres" => {
            [("timestamptz(3)", &["now()"][..]), ("int[]", &["'{1}'", "array[1, 2]"]), ("boolean", &["true"])]
        }
        "sqlite" => {
            [("", &["x'00'", "(1 + 2)"][..]), ("timestamp", &["current_timestamp"]), ("text collate nocase", &["word"])]
        }
        _ => [("datetime(3)", &["now(3)"][..]), ("enum('a','b,c')", &["'b,c'"]), ("bit(3)", &["b'101'"])],
    });
    types
}

fn drawn_schema(engine: &str, random: &mut fastrand::Rng) -> Vec<String> {
    let quote = if ["postgres", "sqlite"].contains(&engine) { '"' } else { '`' };
    let mut names = ["key", "period", "vector", "a b", "Mixed", "fulltext", "like", "begin", "exclude", "x;y", "1st"]
        .map(|name| format!("{quote}{name}{quote}"));
    let types = types(engine);
    let mut statements = Vec::new();
    for table in 0..6 {
        random.shuffle(&mut names);
        let mut elements = vec!["id int not null".to_owned(), "up int".to_owned()];
        for name in &names[..random.usize(2..8)] {
            let (declared, defaults) = types[random.usize(..types.len())];
            let default = random.choice(defaults).filter(|_| random.bool()).map(|value| format!(" default {value}"));
            elements.push(format!(
                "{name} {declared}{}{}",
                default.unwrap_or_default(),
                ["", " not null"][random.usize(..2)]
            ));
        }
        elements.push(["primary key (id)", "unique (id)"][random.usize(..2)].to_owned());
        if random.bool() {
            let rule = random.choice(["cascade", "set null", "restrict", "no action"]).unwrap();
            elements.push(format!("foreign key (up) references t{} (id) on delete {rule}", random.usize(..=table)));
        }
        statements.push(format!("create table t{table} ({})", elements.join(", ")));
        let unique = ["", "unique"][random.usize(..2)];
        statements.push(
            format!("create {unique} index i{table} on t{table} ({}, {} desc)", names[0], names[1])
                .replace(" desc", if engine == "oceanbase" { "" } else { " desc" }),
        );
    }
    statements
}

#[test]
fn drawn_schemas_and_their_dumps_agree() {
    let seeds = std::env::var("ROWSYNC_TEST_SCHEMAS").map_or(2, |count| count.parse().unwrap());
    for (engine, seed) in chosen(&ENGINES).into_iter().cartesian_product(0..seeds) {
        let db = Database::new(engine);
        drawn_schema(engine, &mut fastrand::Rng::with_seed(seed))
            .iter()
            .for_each(|statement| drop(db.client.query(statement)));
        let differences = Both::of(&db).differences();
        assert!(differences.is_empty(), "{engine}, seed {seed}:\n{}", differences.join("\n"));
    }
}

#[test]
fn a_user_who_may_only_read_learns_the_rule_of_a_key() {
    for engine in chosen(&["mysql", "mariadb"]) {
        let mut db = Database::with(
            engine,
            "create table p (id int primary key);
            create table c (p int, foreign key (p) references p (id) on delete set null);",
        );
        let user = format!("{}_reader", db.name);
        db.execute(&format!(
            "create user {user} identified by 'pw';
grant select on {}.* to {user};",
            db.name
        ));
        let own_url = db.url.clone();
        db.url = own_url.replace("root@", &format!("{user}:pw@"));
        let (live, _) = live_catalog(&db);
        db.url = own_url;
        db.execute(&format!("drop user {user};"));
        assert_eq!(
            live.foreign_keys.iter().map(|key| key.on_delete).collect_vec(),
            [crate::schema::Rule::Detach],
            "{engine}"
        );
    }
}
