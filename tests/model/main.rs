//! Draws tables, rows and specs, and compares every engine and route with a model in memory, over two nights.
//! ROWSYNC_DRAWS sets how many are drawn, and ROWSYNC_SEED the first seed.

mod draw;
mod expected;
#[path = "../support/routes.rs"]
mod routes;
#[path = "../support/mod.rs"]
mod support;
mod tables;

use draw::{A, Draw, is_odd};
use expected::Counts;
use fastrand::Rng;
use itertools::Itertools;
use routes::{Failure, ROUTES, Route};
use rowsync::{Options, Report, SyncReport};
use support::{Database, ENGINES, Rows, chosen, spec};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Verdict {
    Synced,
    Refused,
    /// This format or this version of the server cannot do the job.
    Declined,
}

/// The target's rows, each of which must be in its shard, and the number of children.
fn contents(database: &Database, draw: &Draw) -> (Rows, usize) {
    let mut rows = Rows::new();
    for (position, table) in draw.target_tables().iter().enumerate() {
        let own = database.rows_of(table);
        assert!(!draw.has_target_shards || own.iter().all(|row| usize::from(is_odd(&row[A])) == position), "{own:?}");
        rows.extend(own);
    }
    rows.sort();
    (rows, draw.on_referenced.map_or(0, |_| database.rows_of("child").len()))
}

fn counts(draw: &Draw, report: &Report, expected: Counts) -> Counts {
    let SyncReport { inserted, updated, deleted, skipped, rejected, .. } = report.syncs[0];
    // What is skipped depends on how many rows are read again.
    Counts {
        inserted,
        updated,
        deleted,
        rejected,
        skipped: if draw.has_watermark || draw.has_capture { expected.skipped } else { skipped },
    }
}

/// Syncs once, and leaves in `draw` what the target then holds.
fn night(draw: &mut Draw, route: &Route, context: &str) -> Verdict {
    let (database, options) = (route.database, Options::default());
    let is_stateless = ["single", "plain"].contains(&route.name);
    let before = contents(database, draw);
    let planned = (!route.is_printed()).then(|| route.plan(&options));
    let (report, outcome) = match (route.sync(&options), draw.expected()) {
        (Err(Failure::Rowsync(error)), _)
            if is_stateless && error.kind.exit_code() == 2 || error.message.contains("needs MySQL 8.0") =>
        {
            return Verdict::Declined;
        }
        (Err(failure), expected) => {
            let sign = if route.is_printed() { "rowsync: " } else { "exit 3" };
            let is_refusal = expected.is_none() && (is_stateless || failure.to_string().contains(sign));
            assert!(is_refusal || is_stateless && draw.is_unique, "{context}: {failure}");
            assert_eq!(contents(database, draw), before, "{context}");
            return if is_refusal { Verdict::Refused } else { Verdict::Declined };
        }
        (Ok(_), None) => panic!("{context}: it should have been refused"),
        (Ok(report), Some(outcome)) => (report, outcome),
    };
    let after = (outcome.rows.iter().map(|row| row.to_vec()).collect_vec(), outcome.children.len());
    assert_eq!(contents(database, draw), after, "{context}");
    for report in report.into_iter().chain(planned.map(Result::unwrap)) {
        assert_eq!(counts(draw, &report, outcome.counts), outcome.counts, "{context}");
    }
    let sync = |route: &Route, when| route.sync(&options).unwrap_or_else(|error| panic!("{context}, {when}: {error}"));
    assert!(sync(route, "repeated").is_none_or(|report| !report.has_changes()), "{context}: the repeat counted");
    assert_eq!(contents(database, draw), after, "{context}: the repeat wrote");
    if draw.has_backup && before != after {
        sync(&Route { undo: true, ..*route }, "undone");
        assert_eq!(contents(database, draw), before, "{context}: undo");
        sync(route, "redone");
        assert_eq!(contents(database, draw), after, "{context}: after undo");
    }
    (draw.target, draw.children) = (outcome.rows, outcome.children);
    Verdict::Synced
}

fn play(seed: u64, engine: &'static str, name: &str) -> Verdict {
    let random = &mut Rng::with_seed(seed);
    let mut draw = Draw::new(random);
    // No tool dumps OceanBase's triggers.
    draw.has_trigger &= (engine, name) != ("oceanbase", "offline");
    let context = format!("seed {seed}, {engine}, {name}: {}", draw.spec());
    let (database, spec) = (&Database::with(engine, &draw.setup(engine)), &spec(&draw.spec()));
    let route = Route { name, database, spec, undo: false };
    if draw.has_capture {
        rowsync::capture_install(spec, &database.options(), &Default::default()).expect(&context);
    }
    let earlier = draw.source.clone();
    match night(&mut draw, &route, &context) {
        Verdict::Synced => draw.advance(random),
        verdict => return verdict,
    }
    database.execute(&draw.change_source(&earlier));
    night(&mut draw, &route, &format!("{context}, second night"))
}

/// Each seed goes by two routes, so that more shapes are tried in the same time.
fn routes_of(seed: u64, engine: &str) -> Vec<&'static str> {
    let (run, printed) = ROUTES.split_at(2);
    let printed = printed.iter().filter(|route| Route::exists(route, engine)).collect_vec();
    vec![run[seed as usize % 2], printed[seed as usize / 2 % printed.len()]]
}

#[test]
fn every_engine_and_route_agrees_with_the_model() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let seeds = setting("ROWSYNC_SEED", 1)..setting("ROWSYNC_SEED", 1) + setting("ROWSYNC_DRAWS", 20);
    let play_all = |engine| {
        let trials = seeds.clone().flat_map(|seed| routes_of(seed, engine).into_iter().map(move |route| (seed, route)));
        trials.map(|(seed, route)| std::panic::catch_unwind(|| play(seed, engine, route)).ok()).collect_vec()
    };
    let verdicts = std::thread::scope(|scope| {
        let threads = chosen(&ENGINES).into_iter().map(|engine| scope.spawn(move || play_all(engine))).collect_vec();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).counts()
    });
    println!("{verdicts:?}");
    assert_eq!(verdicts.get(&None), None, "trials that failed");
    assert!(verdicts.contains_key(&Some(Verdict::Synced)));
}
