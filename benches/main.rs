//! Runs rowsync and its rivals in turns on the same data, checks the rows that each leaves, and prints the times.
//! `scripts/bench [--engines mysql,postgres] [--rounds N] [SCENARIO...]` sets it all up.

mod outside;
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use clap::Parser;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use support::{Client, Database, SERVERS, stderr, stdout};

#[derive(Parser)]
struct Arguments {
    scenarios: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    engines: Vec<String>,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Leave out these contenders
    #[arg(long, value_delimiter = ',')]
    without: Vec<String>,
    /// Show each statement of `run` with its time
    #[arg(long)]
    verbose: bool,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Scenario {
    rows: u64,
    /// In percent.
    changed: f64,
    clustered: bool,
    engines: Vec<String>,
    /// It takes so long that it runs only when named.
    on_request: bool,
    key: Vec<String>,
    null_keys: bool,
    /// Further columns: name, type and value.
    extra: Vec<[String; 3]>,
    /// So many further integer columns.
    filler: usize,
    setup: String,
    reset: String,
    /// rowsync runs once before the timing starts.
    primed: bool,
    /// It has triggers, and rowsync empties their log before each turn.
    captured: bool,
    source: String,
    target: String,
    mode: String,
    sync: String,
    spec: Option<String>,
    result: String,
    rivals: IndexMap<String, String>,
    also: Vec<String>,
    /// The server that has the source, if that is not the target's.
    from: Option<String>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            rows: 200_000,
            changed: 1.0,
            clustered: false,
            engines: SERVERS.map(str::to_owned).into(),
            on_request: false,
            key: vec!["id".into()],
            null_keys: false,
            extra: Vec::new(),
            filler: 0,
            setup: String::new(),
            reset: "{{ drift() }}".into(),
            primed: false,
            captured: false,
            source: "s".into(),
            target: "t".into(),
            mode: "mirror".into(),
            sync: String::new(),
            spec: None,
            result: "t".into(),
            rivals: [("upsert and delete".into(), "{{ delete() }}{{ upsert() }}".into())].into(),
            also: Vec::new(),
            from: None,
        }
    }
}

impl Scenario {
    /// Either usual form of a delete can be the faster, so each rival runs with both.
    fn add_joined_rivals(&mut self) {
        let deleting = self.rivals.iter().filter(|(_, sql)| sql.contains("{{ delete("));
        let joined =
            deleting.map(|(name, sql)| (format!("{name}, joined"), sql.replace("{{ delete(", "{{ joined_delete(")));
        self.rivals.extend(joined.collect_vec());
    }
}

struct Bench<'a> {
    db: Database,
    /// The source's, where that is on another server.
    far: Option<Database>,
    scenario: &'a Scenario,
    verbose: bool,
}

fn timed(command: &mut Command) -> (f64, String) {
    let start = Instant::now();
    let output = command.output().unwrap();
    // pt-table-sync exits with 2 when it found differences.
    assert!(
        output.status.success() || command.get_program() == "pt-table-sync" && output.status.code() == Some(2),
        "{command:?}: {}{}",
        stdout(&output),
        stderr(&output)
    );
    (start.elapsed().as_secs_f64(), stderr(&output))
}

impl Bench<'_> {
    fn render(&self, template: &str) -> String {
        self.render_for(&self.db, template)
    }

    fn render_for(&self, db: &Database, template: &str) -> String {
        let render = |template: &str, extra: &[[String; 3]]| {
            let mut context = serde_json::json!(self.scenario);
            context["engine"] = db.engine.into();
            context["numbers"] = db.numbers(self.scenario.rows).into();
            context["extra"] = serde_json::json!(extra);
            let text = format!("{}{template}", include_str!("workload.sql"));
            minijinja::Environment::new()
                .render_str(&text, minijinja::value::Serde(context))
                .unwrap_or_else(|error| panic!("{error:#}"))
                .trim()
                .to_owned()
        };
        let filler = (0..self.scenario.filler).map(|at| [format!("c{at}"), "int".into(), format!("n + {at}")]);
        render(
            template,
            &self
                .scenario
                .extra
                .iter()
                .map(|column| column.each_ref().map(|part| render(part, &[])))
                .chain(filler)
                .collect_vec(),
        )
    }

    fn spec(&self, more: &str) -> String {
        let Scenario { source, target, mode, sync, spec, .. } = self.scenario;
        let far = self.far.iter().map(|far| format!("source_url: '{}'", far.url)).join("");
        let keys = [&format!("source: {source}, target: {target}, mode: {mode}"), &far, sync, more]
            .iter()
            .filter(|keys| !keys.is_empty())
            .join(", ");
        self.render(spec.as_ref().unwrap_or(&format!("syncs: [{{ {keys} }}]")))
    }

    fn by_client(&self, script: &str) -> f64 {
        timed(self.db.native_client(true).stdin(std::fs::File::open(self.db.file("script.sql", script)).unwrap())).0
    }

    /// The time, and the peak memory as a note.
    fn by_rowsync(&self, command: &str, more: &str, arguments: &[&str]) -> (f64, String) {
        let rowsync = self.db.rowsync(command, &self.spec(more));
        let (seconds, said) = timed(
            Command::new("time")
                .args(["-f", "%M"])
                .arg(rowsync.get_program())
                .args(rowsync.get_args())
                .args(arguments)
                .args(self.verbose.then_some("--verbose"))
                .env("DATABASE_URL", &self.db.url),
        );
        if self.verbose {
            eprintln!("-- {command} on {}\n{said}", self.db.engine);
        }
        (seconds, format!("{} MB", said.lines().last().unwrap().parse::<u64>().unwrap() / 1024))
    }

    /// Runs beside a writer that repeats `statement` on unchanged rows, and notes its 99th percentile.
    fn beside_a_writer(&self, statement: &str) -> (f64, String) {
        let (is_done, url, rows) = (AtomicBool::new(false), self.db.url.clone(), self.scenario.rows);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                let client = Client::connect(&url);
                let write = |_: u64| {
                    std::thread::sleep(Duration::from_millis(5));
                    let start = Instant::now();
                    let id = fastrand::u64(..rows / 400) * 400 + 7;
                    client.query(&statement.replace('?', &id.to_string()));
                    start.elapsed()
                };
                (0..).take_while(|_| !is_done.load(Ordering::Relaxed)).map(write).sorted().collect_vec()
            });
            let (seconds, _) = self.by_rowsync("run", "", &[]);
            is_done.store(true, Ordering::Relaxed);
            let waits = writer.join().unwrap();
            (seconds, format!("p99 {} ms", waits[waits.len() * 99 / 100].as_millis()))
        })
    }

    /// How much longer a write of one row takes on the source, which has triggers, than on the target, which has none.
    fn cost_of_triggers(&self) -> (f64, String) {
        let write = |table: &str, id: u64| {
            let start = Instant::now();
            self.db.client.query(&format!("UPDATE {table} SET qty = qty + 1 WHERE id = {id}"));
            start.elapsed().as_secs_f64()
        };
        let ids = (0..1000).map(|n| n * 400 + 7);
        let (with, without): (Vec<_>, Vec<_>) = ids.map(|id| (write("s", id), write("t", id))).unzip();
        let median = |times: Vec<f64>| times.into_iter().sorted_by(f64::total_cmp).nth(500).unwrap();
        (median(with) / median(without), String::new())
    }

    fn by_dbt(&self) -> f64 {
        let db = &self.db;
        let dbt = db.dbt_project();
        db.file(
            "models/t.sql",
            format!(
                "{{{{ config(materialized='incremental', unique_key='id', pre_hook='USE {{{{ this.schema }}}}', post_hook='{}') }}}} select * from s",
                self.render("{{ delete() }}").trim_end_matches(';')
            ),
        );
        timed(&mut dbt()).0
    }

    fn contend(&self, name: &str) -> (f64, String) {
        let db = &self.db;
        let seconds = match name {
            "run" | "plan" => return self.by_rowsync(name, "", &[]),
            "batched" => return self.by_rowsync("run", "commit_every: 50000", &[]),
            "saved plan" => {
                let file = db.folder.path().join("plan.json").display().to_string();
                let (saving, _) = self.by_rowsync("plan", "", &["--out", &file]);
                return (self.by_rowsync("run", "", &["--plan", &file]).0, format!("{saving:.3}"));
            }
            "writer" => return self.beside_a_writer("UPDATE t SET qty = qty WHERE id = ?"),
            "busy" => {
                let there_and_back =
                    "BEGIN; UPDATE s SET qty = qty + 1 WHERE id = ?; UPDATE s SET qty = qty - 1 WHERE id = ?; COMMIT";
                return self.beside_a_writer(there_and_back);
            }
            "offline" => {
                return self.by_rowsync(
                    "sql",
                    "",
                    &["--dialect", db.engine, "--schema", db.file("dump.sql", db.dump()).to_str().unwrap()],
                );
            }
            "script" => self.by_client(&stdout(&db.rowsync("sql", &self.spec("")).output().unwrap())),
            "refreshing script" => {
                db.execute("UPDATE rowsync_state SET mapping = NULL");
                return self.contend("script");
            }
            "triggers" => return self.cost_of_triggers(),
            "dbt" => self.by_dbt(),
            "dump and load" => return self.by_dump(),
            "wire" => return self.counting_bytes(|| self.contend("run").0),
            "loader" => self.by_loader(),
            "pt-table-sync" => {
                let table = |db: &Database, table| {
                    format!("h=127.0.0.1,P={},u=root,A=utf8mb4,D={},t={table}", db.value("SELECT @@port"), db.name)
                };
                let tables = [table(self.far.as_ref().unwrap_or(db), "s"), table(db, "t")];
                timed(Command::new(name).args(["--no-version-check", "--no-check-slave", "--execute"]).args(tables)).0
            }
            rival => {
                let patience = if db.engine == "oceanbase" {
                    "SET ob_query_timeout = 3600000000, ob_trx_timeout = 3600000000;"
                } else {
                    ""
                };
                let isolation =
                    if db.engine == "postgres" { "" } else { "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;" };
                self.by_client(&format!(
                    "{patience}{isolation}\nBEGIN;\n{}\nCOMMIT;",
                    self.render(&self.scenario.rivals[rival])
                ))
            }
        };
        (seconds, String::new())
    }

    fn analyze(&self, tables: &[String]) {
        let verb = if self.db.engine == "postgres" { "VACUUM ANALYZE" } else { "ANALYZE TABLE" };
        tables.iter().for_each(|table| drop(self.db.query(&format!("{verb} {table}"))));
    }

    /// A rival needs no more turns once it was far slower than another, or if it has the same SQL as another.
    fn is_outrun(&self, name: &str, timings: &IndexMap<&str, Vec<(f64, String)>>) -> bool {
        const FAR_SLOWER: f64 = 1.5;
        let rivals = &self.scenario.rivals;
        let Some((at, _, sql)) = rivals.get_full(name) else { return false };
        let best = |name: &str| timings.get(name).map(|all| all.iter().map(|own| own.0).fold(f64::MAX, f64::min));
        let is_beaten = |own: f64| rivals.keys().filter_map(|other| best(other)).any(|other| other * FAR_SLOWER < own);
        best(name).is_some_and(is_beaten)
            || rivals.values().take(at).any(|other| self.render(other) == self.render(sql))
    }

    fn measure(&self, arguments: &Arguments) -> IndexMap<&str, (f64, String)> {
        let (db, scenario) = (&self.db, self.scenario);
        db.execute(&self.render(&format!("{{{{ tables() }}}}{}", scenario.setup)));
        self.analyze(&db.tables());
        self.prepare_outside();
        if scenario.captured {
            rowsync::capture_install(&support::spec(&self.spec("")), &db.options(), &Default::default()).unwrap();
        }
        if scenario.primed {
            self.contend("run");
        }
        let digest = |rows: &str| db.value(&self.render(&format!("{{{{ digest({rows:?}) }}}}")));
        let is_tool = |name: &str| ["pt-table-sync", "dbt"].contains(&name);
        let contenders = ["run"].into_iter().chain(scenario.rivals.keys().chain(&scenario.also).map(String::as_str));
        let contenders = contenders
            .filter(|name| {
                (!is_tool(name) || db.engine == "mysql") && !arguments.without.iter().any(|left_out| left_out == name)
            })
            .collect_vec();
        let (mut timings, mut wanted) = (IndexMap::<_, Vec<(f64, String)>>::new(), digest("s"));
        // The tools take ten times as long, and rewrite the table, so they run once and last.
        let turns =
            itertools::iproduct!(0..arguments.rounds, &contenders).map(|(_, name)| *name).filter(|name| !is_tool(name));
        for name in turns.chain(contenders.iter().copied().filter(|name| is_tool(name))) {
            if self.is_outrun(name, &timings) {
                continue;
            }
            if scenario.captured {
                timed(&mut db.rowsync("run", &self.spec("")));
            }
            db.execute(&self.render(&scenario.reset));
            if db.engine == "postgres" {
                self.analyze(std::slice::from_ref(&scenario.target));
            }
            let timing = self.contend(name);
            if scenario.primed || name == "triggers" {
                wanted = digest("s");
            }
            assert!(
                ["plan", "offline", "triggers"].contains(&name) || digest(&scenario.result) == wanted,
                "{name} left the wrong rows on {}",
                db.engine
            );
            timings.entry(name).or_default().push(timing);
        }
        let median = |mut all: Vec<(f64, String)>| {
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            all.remove(all.len() / 2)
        };
        timings.into_iter().map(|(name, all)| (name, median(all))).collect()
    }
}

fn main() {
    let arguments = Arguments::parse();
    let mut scenarios: IndexMap<String, Scenario> =
        serde_yaml::from_str(&std::fs::read_to_string("benches/scenarios.yaml").unwrap()).unwrap();
    scenarios.values_mut().for_each(Scenario::add_joined_rivals);
    println!(
        "| Scenario | Engine | `run` (s) | Memory | Best usual SQL (s) | Ratio | Others (s, and their ratio to the usual SQL) |\n|---|---|---|---|---|---|---|"
    );
    for (name, scenario) in scenarios.iter().filter(|(name, scenario)| {
        arguments.scenarios.contains(name) || arguments.scenarios.is_empty() && !scenario.on_request
    }) {
        let is_chosen = |engine: &&str| {
            scenario.engines.iter().any(|own| own == engine)
                && (arguments.engines.is_empty() || arguments.engines.iter().any(|own| own == engine))
        };
        for engine in SERVERS.into_iter().filter(is_chosen) {
            let far = SERVERS.into_iter().chain(["second"]).find(|server| scenario.from.as_deref() == Some(server));
            let bench =
                Bench { db: Database::new(engine), far: far.map(Database::new), scenario, verbose: arguments.verbose };
            let times = bench.measure(&arguments);
            let usual = scenario
                .rivals
                .keys()
                .filter_map(|rival| times.get(rival.as_str()))
                .map(|(seconds, _)| *seconds)
                .fold(f64::NAN, f64::min);
            let (run, memory) = &times["run"];
            let others = times.iter().filter(|(name, _)| scenario.also.iter().any(|own| own == **name)).map(
                |(name, (seconds, note))| match *name {
                    "writer" => format!("writer's {note}"),
                    "busy" => format!("a busy source {seconds:.3} ({:.2}×, its writer's {note})", usual / seconds),
                    "saved plan" => format!("`plan --out` {note}, `run --plan` {seconds:.3} ({:.2}×)", usual / seconds),
                    "wire" => {
                        format!("{note} on the wire, of {}", times.get("dump and load").map_or("?", |dump| &dump.1))
                    }
                    "triggers" => format!("a write of one row takes {seconds:.2} times as long"),
                    "offline" => format!("offline `sql` {seconds:.3}"),
                    "pt-table-sync" | "dbt" => format!("{name} {seconds:.1} ({:.1}× `run`)", seconds / run),
                    _ => format!("{name} {seconds:.3} ({:.2}×)", usual / seconds),
                },
            );
            println!(
                "| {name} | {engine} | {run:.3} | {memory} | {usual:.3} | {:.2}× | {} |",
                usual / run,
                { others }.join(", ")
            );
        }
    }
}
