//! Scratch databases on real servers, with their native clients.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::{
    cell::RefCell,
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use rowsync::{Options, Spec};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Executor, Row, mysql::MySqlConnectOptions, postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};

pub const ENGINES: [&str; 5] = ["mysql", "oceanbase", "mariadb", "postgres", "sqlite"];
pub const SERVERS: [&str; 4] = ["mysql", "oceanbase", "mariadb", "postgres"];
pub type Rows = Vec<Vec<Option<String>>>;

/// The engines to test: all, unless a run of the version matrix narrows them.
pub fn chosen(engines: &[&'static str]) -> Vec<&'static str> {
    let only = std::env::var("ROWSYNC_TEST_ONLY").ok().filter(|only| !only.is_empty());
    engines
        .iter()
        .copied()
        .filter(|engine| only.as_ref().is_none_or(|only| only.split(',').any(|name| name == *engine)))
        .collect()
}

/// For a further version of a server: each case goes by two routes, and fewer seeds are drawn.
pub fn is_short() -> bool {
    std::env::var_os("ROWSYNC_TEST_SHORT").is_some()
}

pub fn server_url(engine: &str) -> String {
    let variable = format!("ROWSYNC_TEST_{}", engine.to_uppercase());
    std::env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set: run the tests through scripts/test"))
}

enum Driver {
    MySql(Box<sqlx::MySqlConnection>),
    Postgres(Box<sqlx::PgConnection>),
    Sqlite(sqlx::SqliteConnection),
}

/// A blocking connection that returns every value as text.
pub struct Client {
    driver: RefCell<Driver>,
    runtime: tokio::runtime::Runtime,
}

impl Client {
    pub fn connect(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let driver = runtime.block_on(async {
            Ok::<_, sqlx::Error>(match url.split_once("://").unwrap() {
                ("sqlite", path) => {
                    Driver::Sqlite(SqliteConnectOptions::new().filename(path).create_if_missing(true).connect().await?)
                }
                ("postgres", _) => Driver::Postgres(Box::new(url.parse::<PgConnectOptions>()?.connect().await?)),
                _ => {
                    let options = url
                        .parse::<MySqlConnectOptions>()?
                        .pipes_as_concat(false)
                        .no_engine_substitution(false)
                        .timezone(None)
                        .set_names(false);
                    let mut connection = options.connect().await?;
                    connection.execute("SET NAMES utf8mb4").await?;
                    Driver::MySql(Box::new(connection))
                }
            })
        });
        Self { driver: RefCell::new(driver.unwrap_or_else(|error| panic!("{url}: {error}"))), runtime }
    }

    pub fn try_query(&self, sql: &str) -> Result<Rows, String> {
        macro_rules! fetch {
            ($driver:expr, $type:ty) => {{
                let rows = self
                    .runtime
                    .block_on($driver.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql))))
                    .map_err(|error| error.to_string())?;
                let text = |value: $type| String::from_utf8_lossy(value.as_ref()).into_owned();
                Ok(rows
                    .iter()
                    .map(|row| (0..row.len()).map(|at| row.get_unchecked::<Option<$type>, _>(at).map(text)).collect())
                    .collect())
            }};
        }
        match &mut *self.driver.borrow_mut() {
            Driver::MySql(driver) => fetch!(driver, Vec<u8>),
            Driver::Postgres(driver) => fetch!(driver, String),
            Driver::Sqlite(driver) => fetch!(driver, Vec<u8>),
        }
    }

    /// Ends the session in good order, so that the server frees its locks at once.
    pub fn close(self) {
        let _ = self.try_query("ROLLBACK");
        let _ = self.try_query("DO RELEASE_ALL_LOCKS()");
    }

    pub fn query(&self, sql: &str) -> Rows {
        self.try_query(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    pub fn value(&self, sql: &str) -> String {
        self.query(sql).remove(0).remove(0).unwrap_or_else(|| "NULL".into())
    }
}

/// An empty database that is dropped with this value.
pub struct Database {
    pub engine: &'static str,
    pub name: String,
    pub url: String,
    pub client: Client,
    pub folder: tempfile::TempDir,
}

impl Database {
    pub fn new(engine: &'static str) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let folder = tempfile::tempdir().unwrap();
        let url = match engine {
            "sqlite" => format!("sqlite://{}", folder.path().join("test.db").display()),
            _ => {
                Client::connect(&server_url(engine)).query(&format!("CREATE DATABASE {name}"));
                url_of(engine, &name)
            }
        };
        let database = Self { engine, name, client: Client::connect(&url), url, folder };
        if engine == "oceanbase" {
            database.client.query("SET ob_query_timeout = 3600000000, ob_trx_timeout = 3600000000");
        }
        database
    }

    /// A database with `setup` done. OceanBase now and then fails DDL that runs beside other DDL, so it gets three tries.
    pub fn with(engine: &'static str, setup: &str) -> Self {
        let attempt = || {
            let database = Self::new(engine);
            database.try_execute(setup).map(|()| database)
        };
        attempt().or_else(|_| attempt()).or_else(|_| attempt()).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn is_mysql_like(&self) -> bool {
        !["postgres", "sqlite"].contains(&self.engine)
    }

    /// Tests write SQL as MySQL spells it. `{db}` is this database's name.
    pub fn adapt(&self, sql: &str) -> String {
        let sql = sql.replace("{db}", &self.name);
        match self.engine {
            "postgres" => regex::Regex::new(r"\bdatetime\b").unwrap().replace_all(&sql, "timestamp").replace('`', "\""),
            _ => sql,
        }
    }

    pub fn query(&self, sql: &str) -> Rows {
        self.client.query(&self.adapt(sql))
    }

    pub fn value(&self, sql: &str) -> String {
        self.client.value(&self.adapt(sql))
    }

    /// Runs statements that each end a line with a semicolon.
    pub fn execute(&self, statements: &str) {
        self.try_execute(statements).unwrap_or_else(|error| panic!("{error}"));
    }

    fn try_execute(&self, statements: &str) -> Result<(), String> {
        let text = format!("{statements}\n");
        let run = |statement| {
            self.client.try_query(&self.adapt(statement)).map(drop).map_err(|error| format!("{statement}: {error}"))
        };
        text.split(";\n").filter(|statement| !statement.trim().is_empty()).try_for_each(run)
    }

    /// A derived table with the numbers 1 to `count` in `n`.
    pub fn numbers(&self, count: u64) -> String {
        let digits = (0..10).map(|digit| format!("SELECT {digit} AS d")).collect::<Vec<_>>().join(" UNION ALL ");
        let places = 0..(count - 1).max(1).ilog10() + 1;
        let sum =
            places.clone().map(|place| format!("d{place}.d * {}", 10_u64.pow(place))).collect::<Vec<_>>().join(" + ");
        let from = places.map(|place| format!("({digits}) AS d{place}")).collect::<Vec<_>>().join(" CROSS JOIN ");
        format!("(SELECT n FROM (SELECT 1 + {sum} AS n FROM {from}) AS every WHERE n <= {count}) AS numbers")
    }

    pub fn tables(&self) -> Vec<String> {
        let listing = match self.engine {
            "sqlite" => "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'".into(),
            engine => {
                let schema = if engine == "postgres" { "current_schema()" } else { "DATABASE()" };
                format!(
                    "SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND table_schema = {schema}"
                )
            }
        };
        let mut tables: Vec<_> = self.query(&listing).into_iter().flatten().flatten().collect();
        tables.sort();
        tables
    }

    pub fn rows_of(&self, table: &str) -> Rows {
        let quote = if self.is_mysql_like() { "`" } else { "\"" };
        let mut rows =
            self.client.query(&format!("SELECT * FROM {quote}{}{quote}", table.replace(quote, &quote.repeat(2))));
        rows.sort();
        rows
    }

    /// The rows of every table that is not rowsync's own, nor its rejects or log.
    pub fn contents(&self) -> Vec<(String, Rows)> {
        let is_synced = |name: &String| !["rowsync_", "rejects", "sync_log"].iter().any(|own| name.starts_with(own));
        self.tables()
            .into_iter()
            .filter(is_synced)
            .map(|name| (name.clone(), self.rows_of(&name)))
            .filter(|(_, rows)| !rows.is_empty())
            .collect()
    }

    pub fn work_tables(&self) -> Vec<String> {
        self.tables()
            .into_iter()
            .filter(|name| ["rowsync_work", "rowsync_kept", "rowsync_reach"].iter().any(|role| name.starts_with(role)))
            .collect()
    }

    /// Waits until the server can vouch that nobody writes `s`, so that a run reads it without a copy.
    pub fn let_rest(&self) {
        let may_write = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 's' \
            AND (update_time > NOW() - INTERVAL 2 SECOND OR update_time IN (SELECT trx_started FROM information_schema.innodb_trx))";
        while self.engine == "mariadb" && self.value(may_write) != "0" {
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
    }

    pub fn options(&self) -> Options {
        Options { url: Some(self.url.clone()), ..Options::default() }
    }

    pub fn file(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    /// The binary, set to run `command` on `spec` against this database.
    pub fn rowsync(&self, command: &str, spec: &str) -> Command {
        let mut rowsync = binary();
        rowsync.arg(command).arg(self.file("job.yaml", spec)).env("DATABASE_URL", &self.url);
        rowsync
    }

    /// Runs commands in this database's folder, with the binary on the path.
    pub fn shell(&self, commands: &str) {
        let program = PathBuf::from(binary().get_program());
        let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", commands]).env("PATH", path).env("DATABASE_URL", &self.url).current_dir(self.folder.path());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
    }

    /// A native tool of the MySQL family, pointed at this database.
    pub fn mysql_tool(&self, program: &str) -> Command {
        let options: MySqlConnectOptions = self.url.parse().unwrap();
        let mut tool = Command::new(program);
        tool.args(["--no-defaults", "-uroot"]);
        match options.get_socket() {
            Some(socket) => tool.arg("--socket").arg(socket),
            None => tool.args(["-h", options.get_host(), "-P", &options.get_port().to_string()]),
        };
        tool.arg(&self.name);
        tool
    }

    /// The engine's own client, which stops at an error or carries on.
    pub fn native_client(&self, stops: bool) -> Command {
        let mut client = match self.engine {
            "sqlite" => Command::new("sqlite3"),
            "postgres" => Command::new("psql"),
            engine => self.mysql_tool(if engine == "mariadb" { "mariadb" } else { "mysql" }),
        };
        match self.engine {
            "sqlite" => client.args(stops.then_some("-bail")).arg(self.url.trim_start_matches("sqlite://")),
            "postgres" => client
                .args(["-Xq", &format!("-vON_ERROR_STOP={}", u8::from(stops)), &self.url])
                .env("PGCLIENTENCODING", "LATIN1"),
            _ => client.args(["--comments", "--default-character-set=latin1"]).args((!stops).then_some("--force")),
        };
        client
    }

    pub fn run_script(&self, script: &str, stops: bool) -> Result<(), String> {
        let output = pipe(&mut self.native_client(stops), script);
        if output.status.success() { Ok(()) } else { Err(stderr(&output)) }
    }

    /// The tables' DDL, as the engine's own tool prints it.
    pub fn dump(&self) -> String {
        let output = match self.engine {
            "mysql" => self.mysql_tool("mysqldump").args(["--no-data", "--routines", "--column-statistics=0"]).output(),
            "mariadb" => self.mysql_tool("mariadb-dump").args(["--no-data", "--routines"]).output(),
            "postgres" => Command::new("pg_dump").args(["--schema-only", &self.url]).output(),
            "sqlite" => self.native_client(true).arg(".schema").output(),
            _ => {
                let shown: String = self
                    .query("SHOW TABLES")
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|table| format!("SHOW CREATE TABLE `{}`\\G\n", table.replace('`', "``")))
                    .collect();
                Ok(pipe(self.mysql_tool("mysql").arg("--default-character-set=utf8mb4"), &shown))
            }
        };
        let output = output.unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        stdout(&output)
    }

    /// Makes a dbt project `shop` on this database, without models. The closure gives the command that runs it.
    pub fn dbt_project(&self) -> impl Fn() -> Command {
        let program = std::env::var("ROWSYNC_TEST_DBT").expect("ROWSYNC_TEST_DBT names dbt: use scripts/test");
        let (port, schema) = (self.value("SELECT @@port"), &self.name);
        let login = "username: root, password: '', ssl_disabled: true";
        let output = format!("{{type: mysql, server: 127.0.0.1, port: {port}, schema: {schema}, {login}}}");
        self.file("profiles.yml", format!("shop: {{target: test, outputs: {{test: {output}}}}}"));
        self.file("dbt_project.yml", "name: shop\nversion: '1.0'\nconfig-version: 2\nprofile: shop\n");
        std::fs::create_dir_all(self.folder.path().join("models")).unwrap();
        move || {
            let mut dbt = Command::new(&program);
            dbt.args(["--no-version-check", "--no-send-anonymous-usage-stats", "run", "--profiles-dir", "."]);
            dbt.env("DO_NOT_TRACK", "1").current_dir(self.folder.path());
            dbt
        }
    }

    pub fn version(&self) -> String {
        match self.engine {
            "sqlite" => self.value("SELECT sqlite_version()"),
            "postgres" => self.value("SHOW server_version"),
            "oceanbase" => "4.3".into(),
            _ => self.value("SELECT VERSION()"),
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.engine != "sqlite" {
            let _ = self.client.try_query("ROLLBACK");
            let force = if self.engine == "postgres" { " WITH (FORCE)" } else { "" };
            let admin = Client::connect(&server_url(self.engine));
            // A test's further schemas are named after its database.
            let siblings = if self.is_mysql_like() {
                admin.query(&format!("SET foreign_key_checks = 0; SHOW DATABASES LIKE '{}\\_%'", self.name))
            } else {
                Vec::new()
            };
            for name in siblings.iter().flatten().flatten().chain([&self.name]) {
                let _ = admin.try_query(&format!("DROP DATABASE {name}{force}"));
            }
        }
    }
}

pub fn is_mysql_5(engine: &str) -> bool {
    engine == "mysql" && Client::connect(&server_url(engine)).value("SELECT VERSION()").starts_with('5')
}

pub fn url_of(engine: &str, database: &str) -> String {
    let server = server_url(engine);
    let (place, options) =
        server.split_once('?').map_or((&*server, String::new()), |(place, options)| (place, format!("?{options}")));
    format!("{place}{database}{options}")
}

pub fn spec(text: &str) -> Spec {
    Spec::parse("job.yaml", text).unwrap()
}

/// The statements of `--format plain` or `checks`, each with the comments before it.
pub fn statements_of(printed: &str) -> impl Iterator<Item = &str> {
    printed.split_inclusive(";\n").filter_map(|statement| statement.strip_suffix(";\n"))
}

/// Splits as Kettle does: it knows single and double quotes and `--`, but no backticks, `$$` or DELIMITER.
pub fn split_naively(script: &str) -> Vec<String> {
    let piece = regex::Regex::new(r#"(?:--[^\n]*|'[^']*'|"[^"]*"|[^;])+"#).unwrap();
    let has_code =
        |statement: &&str| statement.lines().any(|line| !line.trim().is_empty() && !line.trim().starts_with("--"));
    piece.find_iter(script).map(|found| found.as_str()).filter(has_code).map(str::to_owned).collect()
}

/// The block of code in docs/hosts.md that starts with these words.
pub fn recipe(start: &str) -> String {
    let page = std::fs::read_to_string("docs/hosts.md").unwrap();
    let mut blocks = page.split("```").filter_map(|block| Some(block.split_once('\n')?.1));
    blocks.find(|code| code.starts_with(start)).unwrap_or_else(|| panic!("no recipe starts with {start}")).to_owned()
}

pub fn binary() -> Command {
    let mut rowsync = Command::new(option_env!("CARGO_BIN_EXE_rowsync").unwrap_or("rowsync"));
    rowsync.env_remove("DATABASE_URL");
    rowsync
}

pub fn pipe(command: &mut Command, input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    command.stdin(Stdio::from(file)).output().unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
