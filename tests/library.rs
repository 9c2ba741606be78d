//! rowsync as a program embeds it.

mod support;

use rowsync::{Hazard, Mode, Offline, Phase, Plan, Spec, StepKind, SyncBuilder};
use support::{Database, ENGINES, chosen};

const TABLES: &str = "
    create table s (id int primary key, region varchar(9), net int);
    create table t (id int primary key, region varchar(9), gross int);
    insert into s values (1, 'e''u', 10), (2, 'us', 20);
    insert into t values (3, 'e''u', 0), (4, 'us', 0);
";

fn regional() -> Spec {
    let sync = SyncBuilder::new("s", "t", Mode::Mirror).key(["id"]).map("gross", "net * 2").set("max_deletes", 1);
    let sync = sync
        .source_where("region = :region")
        .target_where("region = :region")
        .set("post_sql", "update s set net = net");
    Spec::builder("regional").var("region", "e'u").sync(sync).build().unwrap()
}

#[test]
fn a_spec_built_in_code_runs() {
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLES);
        rowsync::run(&regional(), &db.options()).unwrap();
        let rows = db.rows_of("t").into_iter().map(|row| row.into_iter().flatten().collect::<Vec<_>>().join(" "));
        assert_eq!(rows.collect::<Vec<_>>(), ["1 e'u 20", "4 us 0"], "{engine}");
    }
}

#[test]
fn a_spec_built_in_code_is_checked_like_a_file() {
    let misspelt = SyncBuilder::from_query("select 1 as id", "t", Mode::Upsert).set("max_delete", 5);
    let error = Spec::builder("job").sync(misspelt).build().err().unwrap();
    assert_eq!(error.help.as_deref(), Some("did you mean `max_deletes`?"));
}

#[test]
fn a_plan_lists_its_steps_and_hazards_and_survives_json() {
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLES);
        let before = db.contents();
        let plan = rowsync::compile(&regional(), &db.options(), &Offline::default()).unwrap();
        assert_eq!(db.contents(), before);

        let hazards: Vec<_> = plan.hazards().map(|(step, hazard)| (step.phase, step.kind, hazard.clone())).collect();
        let deletes = (Phase::Transaction, StepKind::Write, Hazard::DeletesRows { table: "t".into() });
        assert_eq!(hazards, [deletes, (Phase::Transaction, StepKind::Hook, Hazard::RunsUserSql)], "{engine}");
        assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(&plan).unwrap()).unwrap(), plan);

        // The SQL of the steps is whole: sent by hand, it makes the same changes.
        for step in &plan.steps {
            db.client.query(&step.sql);
        }
        assert!(!rowsync::plan(&regional(), &db.options(), &Default::default()).unwrap().has_changes(), "{engine}");
    }
}
