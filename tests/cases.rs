//! Runs every case in tests/cases on every engine, by every route. tests/README.md describes a case.

#[path = "support/routes.rs"]
mod routes;
mod support;

use std::{collections::HashMap, path::Path};

use clap::Parser;
use indexmap::IndexMap;
use libtest_mimic::{Arguments, Completion, Trial};
use routes::{Failure, OUTSIDE_ROUTES, ROUTES, Route};
use rowsync::{ErrorKind, Options, Report, RunOptions, Spec};
use serde::Deserialize;
use serde_yaml::Value;
use support::{Database, ENGINES};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    example: Option<String>,
    #[serde(default)]
    setup: String,
    sync: Option<serde_yaml::Mapping>,
    spec: Option<Value>,
    engines: Option<Vec<String>>,
    routes: Option<Vec<String>>,
    /// The engines on which one statement must be able to do the job.
    #[serde(default)]
    single: Vec<String>,
    #[serde(default)]
    snapshot: bool,
    /// The case needs SQL that MySQL 5.7 lacks, in its own statements.
    #[serde(default)]
    modern: bool,
    /// It expects ids that the server gives, which a dry run would use up.
    #[serde(default)]
    numbers_rows: bool,
    /// It expects one transaction or one instant, which plain statements give up.
    #[serde(default)]
    transactional: bool,
    steps: Vec<Step>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    sql: Option<String>,
    /// Runs `capture install` before the step's `run`.
    #[serde(default)]
    install: bool,
    run: Option<Expected>,
    undo: Option<Expected>,
    #[serde(default)]
    rows: IndexMap<String, Vec<Vec<Value>>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Expected {
    args: Vec<String>,
    inserted: u64,
    updated: u64,
    deleted: u64,
    skipped: u64,
    rejected: u64,
    cascaded: u64,
    exit: Option<Value>,
    says: Option<String>,
    /// With `capture`: a pattern for why every row is compared. Without it, only the noted keys may be.
    full: Option<String>,
    plan: Option<bool>,
    repeat: Option<bool>,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct CommandLine {
    #[command(flatten)]
    options: Options,
}

fn totals(report: &Report) -> [u64; 6] {
    let counts = report
        .syncs
        .iter()
        .map(|sync| [sync.inserted, sync.updated, sync.deleted, sync.skipped, sync.rejected, sync.cascaded]);
    counts.fold([0; 6], |sum, counts| std::array::from_fn(|at| sum[at] + counts[at]))
}

fn is_same(got: Option<&str>, wanted: &Value) -> bool {
    let got_number = || got.map(|got| got.replace('t', "1").replace('f', "0")).and_then(|got| got.parse::<f64>().ok());
    match wanted {
        Value::Null => got.is_none(),
        Value::Bool(wanted) => got_number() == Some(f64::from(*wanted)),
        Value::Number(wanted) => got_number() == wanted.as_f64(),
        wanted => got == wanted.as_str(),
    }
}

struct Player<'a> {
    name: &'a str,
    case: &'a Case,
    route: Route<'a>,
    /// A script is printed once and then serves every later step, as an approved one would.
    printed: HashMap<(Vec<String>, bool), String>,
}

impl Player<'_> {
    fn sync(&mut self, args: &[String]) -> Result<Option<Report>, Failure> {
        let options = CommandLine::parse_from(args).options;
        if !self.route.is_printed() {
            return self.route.sync(&options);
        }
        let key = (args.to_vec(), self.route.undo);
        if !self.printed.contains_key(&key) {
            let printed = self.route.print(&options).map_err(Failure::Rowsync)?;
            let is_default_version = support::chosen(&ENGINES) == ENGINES;
            if self.case.snapshot
                && self.printed.is_empty()
                && is_default_version
                && (self.route.name == "script" || self.route.name == "staged-script" && self.case.example.is_none())
            {
                // The first line names the server's version.
                let snapshot =
                    format!("{}.{}.{}", self.name.replace('/', "."), self.route.name, self.route.database.engine);
                insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, { insta::assert_snapshot!(snapshot, printed.split_once('\n').unwrap().1) });
            }
            self.printed.insert(key.clone(), printed);
        }
        self.route.send(&self.printed[&key]).map(|()| None).map_err(Failure::Server)
    }

    /// Whether rowsync has rightly said that this format or this server version cannot do the job.
    fn is_declined(&self, failure: &Failure) -> bool {
        let (database, message) = (self.route.database, failure.to_string());
        let lacks = |(version, need): &(&str, &str)| message.contains(need) && database.version().starts_with(version);
        let is_old = [("5.7", "needs MySQL 8.0"), ("15.", "needs PostgreSQL 16")].iter().any(lacks);
        let may_decline = self.route.name == "plain"
            || self.route.name == "single" && !self.case.single.iter().any(|engine| engine == database.engine);
        let is_declined =
            may_decline && message.contains("--format procedure") || message.contains("a saved plan cannot");
        is_old || message.starts_with("exit 2") && is_declined
    }

    fn assert_nothing_is_left(&self, expected: &Expected) {
        if expected.repeat != Some(false) && expected.plan != Some(false) {
            let left = self.route.plan(&CommandLine::parse_from(&expected.args).options).unwrap();
            assert!(!left.has_changes(), "after the script, a plan still counts {:?}", totals(&left));
        }
    }

    fn assert_dry_run_counts(&self, expected: &Expected, counts: [u64; 6]) {
        let tables = self.route.database.tables();
        let options = self.route.options(&CommandLine::parse_from(&expected.args).options);
        match rowsync::run_with(self.route.spec, &options, &RunOptions { dry_run: true, ..RunOptions::default() }) {
            Ok(report) if report.syncs.iter().all(|sync| sync.exact) => {
                assert_eq!(totals(&report), counts, "the dry run")
            }
            Ok(report) => assert!(report.warnings[0].contains("left out"), "{:?}", report.warnings),
            Err(error) => {
                assert!(error.message.contains("dry run") || error.message.contains("needs"), "the dry run: {error}")
            }
        }
        let is_new = |table: &String| !tables.contains(table) && table != "rowsync_lock";
        assert_eq!(self.route.database.tables().into_iter().find(is_new), None, "the dry run left a table");
    }

    /// A saved plan always compares every row.
    fn assert_extent(&self, expected: &Expected, report: &Report) {
        let reason = report.syncs.iter().find_map(|sync| sync.full_comparison.as_deref());
        match (&expected.full, reason) {
            _ if self.route.name == "saved" => {}
            (Some(pattern), Some(reason)) => assert!(regex::Regex::new(pattern).unwrap().is_match(reason), "{reason}"),
            (Some(pattern), None) => assert!(pattern.is_empty(), "only noted keys were compared"),
            (None, reason) => assert_eq!(reason, None),
        }
    }

    /// Returns false if the route has declined the case.
    fn play(&mut self, expected: &Expected) -> bool {
        let database = self.route.database;
        let before = database.contents();
        let counts = [
            expected.inserted,
            expected.updated,
            expected.deleted,
            expected.skipped,
            expected.rejected,
            expected.cascaded,
        ];
        let planned = (!self.route.is_printed() && expected.plan != Some(false))
            .then(|| self.route.plan(&CommandLine::parse_from(&expected.args).options));
        if self.route.name == "saved" && !self.route.undo && expected.exit.is_none() && !self.case.numbers_rows {
            self.assert_dry_run_counts(expected, counts);
        }
        assert_eq!(database.contents(), before, "a plan or a dry run changed rows");
        match (self.sync(&expected.args), &expected.exit) {
            (Err(failure), _) if self.is_declined(&failure) => return false,
            // One statement refuses data that needs several, such as a swap.
            (Err(Failure::Server(message)), None)
                if self.route.name == "single"
                    && self.case.single.is_empty()
                    && regex::Regex::new("rowsync: |duplicate key value").unwrap().is_match(&message) =>
            {
                assert_eq!(database.contents(), before, "a refusal changed rows");
                return false;
            }
            (Err(Failure::Server(message)), None)
                if self.route.name == "plain"
                    && regex::Regex::new("(?i)duplicate (key|entry)|unique constraint|id (of )?0")
                        .unwrap()
                        .is_match(&message) =>
            {
                return false;
            }
            (Err(failure), None) => panic!("failed: {failure}"),
            (Ok(_), Some(_)) => panic!("succeeded, but should have failed"),
            (Err(failure), Some(exit)) => {
                let codes: Vec<u8> =
                    serde_yaml::from_value(exit.clone()).unwrap_or_else(|_| vec![exit.as_u64().unwrap() as u8]);
                match &failure {
                    Failure::Rowsync(error) => assert!(codes.contains(&error.kind.exit_code()), "{failure}"),
                    Failure::Server(_) => assert!(codes != [2], "rowsync should have refused the spec: {failure}"),
                }
                let says = expected.says.as_deref().unwrap_or_default();
                // MariaDB's error inside one statement quotes only the start of the guard's purpose.
                let is_mute = ["single", "plain"].contains(&self.route.name) && database.engine == "mariadb";
                assert!(
                    is_mute || regex::Regex::new(&format!("(?i){says}")).unwrap().is_match(&failure.to_string()),
                    "the message lacks {says:?}: {failure}"
                );
                if let (Some(script), true) =
                    (self.printed.get(&(expected.args.clone(), self.route.undo)), self.route.name.ends_with("script"))
                {
                    let _ = database.run_script(script, false);
                }
                assert!(
                    codes == [6] || database.contents() == before,
                    "a failure changed rows: {:?}",
                    database.contents()
                );
                if let (Some(planned), [3]) = (planned, &codes[..]) {
                    assert_eq!(
                        planned.and_then(|report| report.refusal.map_or(Ok(()), Err)).map_err(|error| error.kind),
                        Err(ErrorKind::Refused),
                        "the plan's verdict"
                    );
                }
            }
            (Ok(report), None) => {
                if let Some(planned) = planned {
                    let planned = planned.unwrap_or_else(|error| panic!("the plan failed: {error}"));
                    assert!(planned.refusal.is_none(), "the plan refused: {:?}", planned.refusal);
                    assert_eq!(totals(&planned), counts, "the plan's counts");
                }
                match report {
                    Some(report) => {
                        assert_eq!(totals(&report), counts, "the run's counts");
                        self.assert_extent(expected, &report);
                    }
                    // A script reports no counts. Its rows are held to those that the case lists, and to the plan.
                    None => self.assert_nothing_is_left(expected),
                }
                if expected.repeat != Some(false) {
                    let after = database.contents();
                    let repeated =
                        self.sync(&expected.args).unwrap_or_else(|failure| panic!("the repeat failed: {failure}"));
                    assert!(repeated.is_none_or(|report| !report.has_changes()), "the repeat counted changes");
                    assert_eq!(database.contents(), after, "the repeat changed rows");
                }
                assert_eq!(database.work_tables(), [""; 0], "work tables were left");
            }
        }
        true
    }
}

/// Whether its sources can be on another server: no hook writes them, no sync does, and no trigger watches them.
fn can_move_sources(spec: &str) -> bool {
    let spec: Value = serde_yaml::from_str(spec).unwrap();
    let syncs = spec["syncs"].as_sequence().cloned().unwrap_or_default();
    let words_of = |key| {
        let text = syncs.iter().map(|sync| serde_yaml::to_string(&sync[key]).unwrap()).collect::<String>();
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect::<Vec<_>>()
    };
    let targets = syncs.iter().filter_map(|sync| sync["target"].as_str().or(sync["target"]["table"].as_str()));
    let has_hooks = syncs.iter().chain([&spec]).any(|part| !part["pre_sql"].is_null() || !part["post_sql"].is_null());
    let has_capture = syncs.iter().chain([&spec["defaults"]]).any(|part| !part["capture"].is_null());
    !has_hooks
        && !has_capture
        && !targets.into_iter().any(|target| words_of("source").iter().any(|word| word == target))
}

fn run_case(name: &str, case: &Case, engine: &'static str, route: &str) -> Completion {
    if case.modern && support::is_mysql_5(engine) {
        return Completion::ignored_with("its own SQL needs MySQL 8");
    }
    let example = |file: &str| {
        case.example
            .as_ref()
            .map(|example| std::fs::read_to_string(Path::new("examples").join(example).join(file)).unwrap())
    };
    let setup = format!("{}\n{}", example("tables.sql").unwrap_or_default(), case.setup);
    let database = Database::with(engine, &setup);
    let one_sync = case.sync.clone().map(|own| {
        let mut sync: serde_yaml::Mapping = serde_yaml::from_str("{source: s, target: t}").unwrap();
        sync.extend(own);
        serde_yaml::to_string(&HashMap::from([("syncs", [sync])])).unwrap()
    });
    let text = example("spec.yaml").or(one_sync).unwrap_or_else(|| serde_yaml::to_string(&case.spec).unwrap());
    if OUTSIDE_ROUTES.contains(&route) && !can_move_sources(&text) {
        return Completion::ignored_with("its sources need its targets or its hooks");
    }
    let other =
        (route == "foreign").then(|| Database::with(if engine == "postgres" { "mysql" } else { "postgres" }, &setup));
    let text = match OUTSIDE_ROUTES.contains(&route) {
        true => format!("source_url: {}\n{text}", other.as_ref().unwrap_or(&database).url),
        false => text,
    };
    let undoes = case.steps.iter().any(|step| step.undo.is_some());
    if route == "plain" && (case.transactional || undoes || text.contains("watermark") || text.contains("capture")) {
        return Completion::ignored_with("this format has no transaction, undo, watermark or capture");
    }
    let spec = match Spec::parse("job.yaml", &text.replace("{db}", &database.name)) {
        Ok(spec) => spec,
        Err(error) => {
            let says =
                case.steps[0].run.as_ref().and_then(|run| run.says.as_ref()).unwrap_or_else(|| panic!("{error}"));
            let failure = Failure::Rowsync(error).to_string();
            assert!(regex::Regex::new(says).unwrap().is_match(&failure), "{failure}");
            return Completion::Completed;
        }
    };
    let mut player = Player {
        name,
        case,
        route: Route { name: route, database: &database, spec: &spec, undo: false },
        printed: HashMap::new(),
    };
    for (number, step) in case.steps.iter().enumerate() {
        step.sql.iter().for_each(|sql| database.execute(sql));
        // No run writes the targets there, so a statement about them may fail.
        for (other, sql) in other.iter().zip(&step.sql) {
            sql.split(";\n").for_each(|statement| drop(other.client.try_query(&other.adapt(statement))));
        }
        if step.install {
            rowsync::capture_install(&spec, &database.options(), &Default::default()).unwrap();
        }
        player.route.undo = step.undo.is_some();
        let undo = step.undo.clone().map(|expected| Expected { plan: Some(false), repeat: Some(false), ..expected });
        if step.run.as_ref().or(undo.as_ref()).is_some_and(|expected| !player.play(expected)) {
            return Completion::ignored_with("this format or this version of the server declines it");
        }
        for (query, wanted) in &step.rows {
            let got = database.query(query);
            let is_same_row = |(got, wanted): (&Vec<Option<String>>, &Vec<Value>)| {
                got.len() == wanted.len() && got.iter().zip(wanted).all(|(got, wanted)| is_same(got.as_deref(), wanted))
            };
            assert!(
                got.len() == wanted.len() && got.iter().zip(wanted).all(is_same_row),
                "step {}: {query} gave {got:?}",
                number + 1
            );
        }
    }
    Completion::Completed
}

/// To keep the tests short, a case goes by as many routes as its engine has time for, which its name picks. Its name
/// also picks where its sources go to another server.
fn is_sampled(name: &str, case: &Case, engine: &str, route: &str) -> bool {
    let (picks, outside_one_in) = match engine {
        _ if std::env::var_os("ROWSYNC_TEST_ALL_ROUTES").is_some() => return true,
        _ if support::is_short() => (0, 24),
        "oceanbase" => (0, 24),
        "mariadb" => (1, 8),
        "sqlite" => (4, 4),
        _ => (2, 6),
    };
    let turn = name.bytes().map(usize::from).sum::<usize>() + engine.len();
    if OUTSIDE_ROUTES.contains(&route) {
        return OUTSIDE_ROUTES.get(turn % outside_one_in) == Some(&route);
    }
    let is_allowed = |other: &&&str| case.routes.as_ref().is_none_or(|routes| routes.iter().any(|own| own == **other));
    let allowed: Vec<_> = ROUTES.iter().filter(is_allowed).collect();
    // The first is `run`, where that is allowed. With no further pick, every other case goes by another instead.
    let position = |pick: usize| if pick == 0 && (picks > 0 || turn.is_multiple_of(2)) { 0 } else { turn / 2 + pick };
    let is_picked = (0..=picks).any(|pick| allowed.get(position(pick) % allowed.len().max(1)) == Some(&&route));
    is_picked || case.snapshot && route.ends_with("script") && !support::is_short()
}

fn main() {
    let mut files: Vec<_> = std::fs::read_dir("tests/cases").unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut trials = Vec::new();
    for file in files {
        let cases: IndexMap<String, Case> = serde_yaml::from_str(&std::fs::read_to_string(&file).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        for (name, case) in cases {
            let name = format!("{}/{name}", file.file_stem().unwrap().display());
            let allows = |only: &Option<Vec<String>>, item: &str| {
                only.as_ref().is_none_or(|only| only.iter().any(|allowed| allowed == item))
            };
            for (engine, route) in
                itertools::iproduct!(support::chosen(&ENGINES), ROUTES.into_iter().chain(OUTSIDE_ROUTES))
            {
                let applies =
                    allows(&case.engines, engine) && allows(&case.routes, route) && Route::exists(route, engine);
                let is_portable = case.engines.is_none() && support::chosen(&ENGINES) == ENGINES;
                if applies && (route != "foreign" || is_portable) && is_sampled(&name, &case, engine, route) {
                    let (name, case) = (name.clone(), case.clone());
                    trials.push(Trial::ignorable_test(format!("{name}/{engine}/{route}"), move || {
                        Ok(run_case(&name, &case, engine, route))
                    }));
                }
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
